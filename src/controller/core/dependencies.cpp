#include "controller/core/dependencies.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"

namespace berth::controller {
namespace {

constexpr std::size_t kMostConditions = 10'000;
// How far back a name is looked up among finished jobs.
constexpr std::chrono::hours kNameMemory{24};

[[noreturn]] void refuse_unknown(const std::string& target) {
    fail(
        {.code = Code::bad_dependency,
         .message = formatted("the job depends on {}, but there is no such job", in_quotes(target)),
         .fix = "'berth queue --all' lists recent jobs",
         .subject = target});
}

Dependency resolve_id(State& state, Condition condition) {
    if (condition.job.tasks.empty() && state.entries().contains(condition.job.id))
        return Dependency::of(condition);
    for (const JobView& view : state.ledger().family(condition.job.id)) {
        if (!view.job.matches(condition.job)) continue;
        if (view.job.submission != condition.job.id) condition.job = view.job.ref();
        return Dependency::of(condition);
    }
    refuse_unknown(condition.job.text());
}

Dependency resolve_name(State& state, Condition condition, uid_t owner, Instant now) {
    const std::string name = std::exchange(condition.name, {});
    Dependency all;
    for (const JobId id : state.ledger().named(owner, name, now - kNameMemory)) {
        condition.job.id = id;
        all.operands.push_back(resolve_id(state, condition));
    }
    if (all.empty()) refuse_unknown(name);
    return all;
}

// A delay and a pairwise condition hold a job back by themselves, whatever the rest of the
// dependency says. So neither can be one of several alternatives.
void refuse_optional_waits(const Dependency& dependency, bool is_optional) {
    const Condition& leaf = dependency.leaf;
    if (is_optional && dependency.junction == Junction::leaf &&
        (leaf.pairwise || leaf.delay > Seconds{0})) {
        fail(Code::bad_dependency,
             "a delay, or a wait task by task, cannot be one of several alternatives",
             "make it a condition that must hold");
    }
    const bool offers_choice =
        dependency.junction == Junction::negation ||
        (dependency.junction == Junction::any && dependency.operands.size() > 1);
    for (const Dependency& operand : dependency.operands)
        refuse_optional_waits(operand, is_optional || offers_choice);
}

}  // namespace

Dependency resolve(State& state, const JobSpec& spec, uid_t owner, Instant now) {
    refuse_optional_waits(spec.dependency, false);
    std::size_t conditions = 0;
    return substitute(spec.dependency, [&](Condition condition) {
        constexpr std::chrono::hours kLongestDelay{24 * 365};
        condition.delay = std::clamp<Seconds>(condition.delay, Seconds{0}, kLongestDelay);
        condition.pairwise = condition.pairwise && !spec.array.empty();
        if (!has_target(condition))
            return Dependency::of(
                {.milestone = condition.milestone, .at_least = condition.at_least});

        Dependency resolved = condition.name.empty() ? resolve_id(state, condition)
                                                     : resolve_name(state, condition, owner, now);
        conditions += std::max<std::size_t>(resolved.operands.size(), 1);
        if (conditions > kMostConditions) {
            fail(Code::too_large,
                 formatted("the job depends on more than {} jobs", kMostConditions),
                 "submit those as an array, and depend on that");
        }
        return resolved;
    });
}

void refuse_circle(const State& state, JobId job, const Dependency& dependency) {
    std::set<JobId> seen;
    for (std::vector<const Dependency*> open{&dependency}; !open.empty();) {
        const Dependency& next = *open.back();
        open.pop_back();
        each_leaf(next, [&](const Condition& condition) {
            if (condition.job.id == job) {
                fail(Code::bad_dependency, formatted("job {} would wait for itself", job),
                     "leave out the job that leads back to it");
            }
            const auto entry = state.entries().find(condition.job.id);
            if (entry == state.entries().end()) return;
            const bool is_new = seen.insert(condition.job.id).second;
            if (is_new) open.push_back(&entry->second.spec().dependency);
        });
    }
}

}  // namespace berth::controller
