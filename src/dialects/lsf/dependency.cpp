// bsub's -w expressions.
#include "base/format.h"
#include "base/suggest.h"
#include "dialects/lsf/lsf.h"
#include "model/boolean.h"

namespace berth::lsf {
namespace {

// "12", "12[3]", "name", "name*" or "name[*]".
Condition condition_on(std::string_view typed, Milestone milestone) {
    const std::string_view target = trim(typed, " \t'\"");
    const bool pairwise = target.ends_with("[*]");
    if (const auto job = JobRef::parse(target);
        job && !contains(target, ".") && !contains(target, "_")) {
        return {.milestone = milestone, .job = *job, .pairwise = pairwise};
    }
    const auto [name, tasks, has_tasks] = cut(target, '[');
    if (name.empty()) fail(Code::bad_value, "a condition names no job", "write it like done(12)");
    Condition condition{.milestone = milestone, .name = std::string(name), .pairwise = pairwise};
    if (has_tasks && tasks != "*]") condition.job.tasks = IndexSet::parse(trim(tasks, "]"));
    return condition;
}

struct Comparison {
    std::string sign;
    int number = 0;
};

Comparison parse_comparison(std::string_view text) {
    const std::string_view number = trim(text, "=!<> \t");
    const std::string sign(trim(text.substr(0, text.find(number))));
    if (!sign.empty()) require_one_of(sign, {"==", "!=", "<", "<=", ">", ">="}, "a comparison");
    return {sign.empty() ? "==" : sign, parse_count(number)};
}

Dependency exit_with(Condition condition, const Comparison& code) {
    if (code.sign == "!=") {
        return {.junction = Junction::any,
                .operands = {exit_with(condition, {"<", code.number}),
                             exit_with(condition, {">", code.number})}};
    }
    if (!code.sign.starts_with('<'))
        condition.least_code = code.number + (code.sign == ">" ? 1 : 0);
    if (!code.sign.starts_with('>')) condition.most_code = code.number - (code.sign == "<" ? 1 : 0);
    return Dependency::of(std::move(condition));
}

// numdone(ID, >= 3) and the other counts. For a count that only grows, "==" is met on reaching the
// number.
Dependency count_of(Condition condition, std::string_view amount) {
    condition.pairwise = false;
    if (trim(amount) == "*") return Dependency::of(std::move(condition));
    const auto [sign, number] = parse_comparison(amount);
    if (sign == "!=") {
        return {.junction = Junction::any,
                .operands = {count_of(condition, formatted("<{}", number)),
                             count_of(condition, formatted(">{}", number))}};
    }
    condition.at_least = sign.starts_with('<') ? 0 : number + (sign == ">" ? 1 : 0);
    if (sign.starts_with('<') || (sign == "==" && condition.milestone >= Milestone::running))
        condition.at_most = number - (sign == "<" ? 1 : 0);
    return Dependency::of(std::move(condition));
}

Dependency parse_condition(const std::string& text) {
    const auto [head, rest, is_call] = cut(text, '(');
    if (!is_call) return Dependency::of(condition_on(text, Milestone::succeeded));
    if (!rest.ends_with(')'))
        fail(Code::bad_value, in_quotes(text) + " is not one condition",
             "join conditions with && or ||");
    const std::string function = lower(trim(head));
    require_one_of(function,
                   {"done", "ended", "exit", "started", "post_done", "numdone", "numended",
                    "numexit", "numstart", "numrun", "numpend", "numhold"},
                   "a supported condition");

    Milestone milestone = Milestone::succeeded;
    if (contains(function, "ended")) milestone = Milestone::ended;
    if (contains(function, "exit")) milestone = Milestone::failed;
    if (contains(function, "start")) milestone = Milestone::started;
    if (function == "numrun") milestone = Milestone::running;
    if (function == "numpend") milestone = Milestone::pending;
    if (function == "numhold") milestone = Milestone::held;

    const auto [target, amount, has_amount] = cut(rest.substr(0, rest.size() - 1), ',');
    const Condition condition = condition_on(target, milestone);
    if (function.starts_with("num")) return count_of(condition, amount);
    if (function == "exit" && has_amount) return exit_with(condition, parse_comparison(amount));
    if (has_amount) fail(Code::bad_value, function + "() takes one job", "join conditions with &&");
    return Dependency::of(condition);
}

}  // namespace

Dependency parse_dependency(std::string_view text) {
    return substitute(parse_boolean(text), parse_condition);
}

}  // namespace berth::lsf
