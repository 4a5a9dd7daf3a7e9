#include "model/rule.h"

#include <array>

#include "base/format.h"
#include "base/units.h"

namespace berth {
namespace {

using Type = FactWords::Type;

constexpr auto kFacts = std::to_array<FactWords>({
    {"time", Type::duration, "", Code::over_time_limit},
    {"gpus", Type::count, "GPU", Code::short_of_gpus},
    {"nodes", Type::count, "node", Code::short_of_nodes},
    {"cpus", Type::count, "CPU", Code::short_of_cpus},
    {"memory", Type::size, "memory", Code::short_of_memory},
    {"cpus_per_gpu", Type::count, "CPU", Code::short_of_cpus},
    {"gpu_memory", Type::size, "GPU memory", Code::short_of_gpus},
    {"array_size", Type::count, "task", Code::too_large},
    {"account", Type::text, "account", Code::unknown_account},
    {"interactive", Type::flag, "interactive", Code::unknown_queue},
    {"exclusive", Type::flag, "on whole nodes", Code::short_of_nodes},
    {"build", Type::flag, "a build", Code::unknown_queue},
    {"compiles", Type::flag, "one that compiles", Code::unknown_queue},
    {"container", Type::flag, "in a container", Code::unknown_queue},
    {"has_time", Type::flag, "time limit", Code::over_time_limit},
    {"has_cpus", Type::flag, "number of CPUs", Code::internal},
    {"has_memory", Type::flag, "memory", Code::short_of_memory},
    {"has_gpus", Type::flag, "GPU", Code::short_of_gpus},
    {"has_account", Type::flag, "account", Code::unknown_account},
    {"has_queue", Type::flag, "queue", Code::unknown_queue},
    {"qos", Type::text, "QOS", Code::bad_qos},
});

std::string test_text(const Test& test) {
    const FactWords& words = words_for(test.fact);
    if (words.type == FactWords::Type::text)
        return formatted("{} {} {}", words.name, test.sign, test.text);
    if (words.type == FactWords::Type::flag) return std::string(words.name);
    return formatted(
        "{} {} {}", words.name, test.sign,
        test.number == 0
            ? "0"
            : std::string(
                  cut(amount_of(test.fact, test.number, is_in_hours(test.text)), ' ').before));
}

}  // namespace

std::string condition_text(const Expression<Test>& condition, bool is_inner) {
    if (condition.junction == Junction::leaf) return test_text(condition.leaf);
    Strings parts;
    for (const auto& operand : condition.operands) parts.push_back(condition_text(operand, true));
    if (condition.junction == Junction::negation) return "not " + join(parts, "");
    const std::string text = join(parts, condition.junction == Junction::any ? " or " : " and ");
    return is_inner ? "(" + text + ")" : text;
}

std::span<const FactWords> all_facts() { return kFacts; }

bool is_in_hours(std::string_view duration) {
    return duration.find_first_of("hH:") != std::string_view::npos &&
           duration.find_first_of("dD") == std::string_view::npos;
}

std::string amount_of(Fact fact, std::int64_t number, bool in_hours) {
    const FactWords& words = words_for(fact);
    if (words.type == Type::duration) return format_limit(Seconds{number}, in_hours);
    if (words.type == Type::size) return format_size(number) + " of " + std::string(words.noun);
    return counted(number, words.noun) + (fact == Fact::cpus_per_gpu ? " for each GPU" : "");
}

std::string limits_text(const Rule& rule) {
    constexpr std::array kHolders{"user", "account", "queue", "QOS"};
    Strings parts;
    for (const Test& limit : rule.limits) {
        if (limit.is_upper_limit())
            parts.push_back("at most " +
                            amount_of(limit.fact, limit.number, is_in_hours(limit.text)));
        if (limit.fact == Fact::interactive)
            parts.emplace_back(limit.number == 0 ? "batch jobs only" : "interactive jobs only");
        if (limit.fact >= Fact::has_time)
            parts.push_back(formatted("must name its {}", words_for(limit.fact).noun));
    }

    const char* holder = kHolders.at(static_cast<std::size_t>(rule.per));
    if (rule.most_running_jobs)
        parts.push_back(
            formatted("{} at a time for each {}", counted(*rule.most_running_jobs, "job"), holder));
    if (rule.most_running_gpus)
        parts.push_back(
            formatted("{} at a time for each {}", counted(*rule.most_running_gpus, "GPU"), holder));
    return join(parts, "; ");
}

}  // namespace berth
