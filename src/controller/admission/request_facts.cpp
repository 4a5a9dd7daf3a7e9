#include "controller/admission/request_facts.h"

#include <algorithm>
#include <limits>

#include "base/format.h"
#include "controller/admission/gpu_shares.h"
#include "model/policy.h"

namespace berth::admission {

RequestFacts::RequestFacts(const JobSpec& spec, const Allocation& whole)
    : spec_(spec), nodes_(std::ssize(whole)) {
    for (const NodeAllocation& node_allocation : whole) {
        cpus_ += node_allocation.cpus;
        gpus_ += std::ssize(node_allocation.gpus);
        memory_ += node_allocation.memory;
        if (!node_allocation.gpus.empty())
            part_of_gpus_ = part_of_card(node_allocation.gpus.front(), spec.resources.gpu_share);
    }

    const Resources& asked = spec.resources;
    cpus_ = std::max<std::int64_t>(cpus_, asked.cpus());
    gpus_ = std::max<std::int64_t>(gpus_, asked.gpus());
    memory_ = std::max(memory_, asked.memory());
    nodes_ = std::max<std::int64_t>(nodes_, asked.hosts().value_or(1));
}

std::int64_t RequestFacts::value(Fact fact) const {
    const auto flag = [](bool is_set) { return is_set ? 1 : 0; };
    const auto named = [&](DefaultedField field) { return flag(!spec_.is_defaulted(field)); };
    switch (fact) {
    case Fact::time: return spec_.time_limit.value_or(Seconds::max()).count();
    case Fact::gpus: return gpus_;
    case Fact::nodes: return nodes_;
    case Fact::cpus: return cpus_;
    case Fact::memory: return memory_;
    case Fact::cpus_per_gpu: return gpus_ == 0 ? 0 : cpus_for_whole_gpu();
    case Fact::gpu_memory:
        return std::max(spec_.resources.chunks.front().gpu_kind.least_memory,
                        spec_.resources.gpu_share.value_or(GpuShare{}).memory);
    case Fact::array_size: return spec_.array.size();
    case Fact::interactive: return flag(spec_.session.has_value());
    case Fact::exclusive: return flag(spec_.resources.exclusive);
    case Fact::build: return flag(spec_.purpose == Purpose::build);
    case Fact::compiles: return flag(spec_.purpose != Purpose::work);
    case Fact::container: return flag(!spec_.program.container.empty());
    case Fact::has_time: return named(DefaultedField::time);
    case Fact::has_cpus: return named(DefaultedField::cpus);
    case Fact::has_memory: return named(DefaultedField::memory);
    case Fact::has_gpus: return flag(gpus_ > 0);
    case Fact::has_account: return named(DefaultedField::account);
    case Fact::has_queue: return named(DefaultedField::queue);
    case Fact::account:
    case Fact::qos: break;
    }
    return 0;
}

// A quarter of a card with 2 CPUs has 8 for each GPU.
std::int64_t RequestFacts::cpus_for_whole_gpu() const {
    const double cards = static_cast<double>(gpus_) * std::max(part_of_gpus_, 0.001);
    return static_cast<std::int64_t>((static_cast<double>(cpus_) / cards) + 1e-6);
}

std::string RequestFacts::qos() const { return spec_.qos.empty() ? kUsualQos : spec_.qos; }

bool RequestFacts::meet(const Test& test) const {
    // However small its share, a job cannot have less than one CPU.
    const bool has_fewest_cpus = part_of_gpus_ < 1 && cpus_ <= gpus_;
    if (test.fact == Fact::cpus_per_gpu && test.sign.starts_with('>') && has_fewest_cpus)
        return false;

    auto order = value(test.fact) <=> test.number;
    if (test.fact == Fact::account) order = spec_.account <=> test.text;
    if (test.fact == Fact::qos) order = qos() <=> test.text;
    if (test.sign == "!=") return std::is_neq(order);
    if (std::is_eq(order)) return test.sign.ends_with('=');
    return test.sign.starts_with(std::is_lt(order) ? '<' : '>');
}

bool RequestFacts::meet(const Expression<Test>& condition) const {
    return evaluate(condition, [&](const Test& test) {
               return meet(test) ? Truth::yes : Truth::no;
           }) == Truth::yes;
}

std::string RequestFacts::describe_default(Fact fact) const {
    if (fact == Fact::has_time) return spec_.time_limit ? format_duration(*spec_.time_limit) : "";
    if (fact == Fact::has_cpus) return std::to_string(cpus_);
    if (fact == Fact::has_memory) return memory_ > 0 ? format_size(memory_) : "";
    if (fact == Fact::has_account) return spec_.account;
    return fact == Fact::has_queue ? spec_.queue : "";
}

std::string RequestFacts::describe(Fact fact, bool in_hours) const {
    const FactWords& words = words_for(fact);
    const std::int64_t amount = value(fact);
    if (fact == Fact::account)
        return spec_.account.empty() ? "the job names no account"
                                     : "the job's account is " + in_quotes(spec_.account);
    if (fact == Fact::qos) return "the job's QOS is " + in_quotes(qos());
    if (fact == Fact::has_queue && amount == 1) return "the job is in queue " + spec_.queue;

    if (fact >= Fact::has_time) {
        if (amount == 1) return formatted("the job names its {}", words.noun);
        const std::string usual = describe_default(fact);
        return formatted("the job names no {}{}", words.noun,
                         usual.empty() ? "" : ", so it gets " + usual);
    }
    if (words.type == FactWords::Type::flag)
        return formatted("the job is {}{}", amount == 1 ? "" : "not ", words.noun);
    if (fact == Fact::time && !spec_.time_limit) return "the job has no time limit";
    if (fact == Fact::array_size) return "the array has " + amount_of(fact, amount);

    const bool is_defaulted = (fact == Fact::time && spec_.is_defaulted(DefaultedField::time)) ||
                              (fact == Fact::cpus && spec_.is_defaulted(DefaultedField::cpus)) ||
                              (fact == Fact::memory && spec_.is_defaulted(DefaultedField::memory));
    return formatted("the job {} {}", is_defaulted ? "gets" : "asks for",
                     amount_of(fact, amount, in_hours));
}

}  // namespace berth::admission
