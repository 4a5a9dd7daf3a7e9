#include "controller/dependencies.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"

namespace berth {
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
    if (condition.job.tasks.empty() && state.entries.contains(condition.job.id))
        return Dependency::of(condition);
    for (const JobView& view : state.ledger.family(condition.job.id)) {
        if (!view.job.matches(condition.job)) continue;
        if (view.job.submission != condition.job.id) condition.job = view.job.ref();
        return Dependency::of(condition);
    }
    refuse_unknown(condition.job.text());
}

Dependency resolve_name(State& state, Condition condition, uid_t owner, Instant now) {
    const std::string name = std::exchange(condition.name, {});
    Dependency all;
    for (const JobId id : state.ledger.named(owner, name, now - kNameMemory)) {
        condition.job.id = id;
        all.operands.push_back(resolve_id(state, condition));
    }
    if (all.empty()) refuse_unknown(name);
    return all;
}

void count_towards(Progress& progress, const Job& job, int sign) {
    const Condition& condition = *progress.condition;
    const JobRef& target = condition.job;
    if (target.id != job.submission) return;
    const int tasks =
        target.tasks.empty() ? job.size() : job.tasks.shared_with(target.tasks).size();
    const int failed_before = progress.tally.failed;
    progress.tally.count(job, sign * tasks);
    const int code = job.outcome ? job.outcome->status.shell_code() : 0;
    if (code < condition.least_code || code > condition.most_code) {
        progress.tally.failed = failed_before;
    }
}

Progress progress_so_far(State& state, const Condition& condition) {
    Progress progress{.condition = &condition};
    const bool any_code = condition.least_code == Condition{}.least_code &&
                          condition.most_code == Condition{}.most_code;
    const auto target = state.entries.find(condition.job.id);
    if (target != state.entries.end() && condition.job.tasks.empty() && any_code) {
        progress.tally = target->second.tally;
    } else {
        for (const JobView& view : state.ledger.family(condition.job.id)) {
            count_towards(progress, view.job, 1);
        }
    }
    return progress;
}

template <class Visit>
void each_dependent(State& state, const Job& job, const Visit& visit) {
    for (auto link = state.dependents.lower_bound({job.submission, 0});
         link != state.dependents.end() && link->first == job.submission; ++link) {
        visit(state.entries.at(link->second));
    }
}

Truth judge(State& state, const Entry& entry, const Progress& progress) {
    const Condition& condition = *progress.condition;
    if (condition.milestone == Milestone::namesakes_ended) {
        const auto& same_name =
            state.namesakes.at({entry.submission->owner.uid, entry.spec().name});
        return *same_name.begin() == entry.submission->id ? Truth::yes : Truth::undecided;
    }
    const Tally& tally = progress.tally;
    int reached = tally.ended;
    if (condition.milestone == Milestone::succeeded) reached = tally.succeeded;
    if (condition.milestone == Milestone::failed) reached = tally.failed;
    if (condition.milestone == Milestone::started) reached = tally.started;
    const int needed =
        condition.at_least.value_or(condition.milestone == Milestone::failed ? 1 : tally.total);
    if (reached >= needed) return Truth::yes;
    return reached + (tally.total - tally.ended) < needed ? Truth::no : Truth::undecided;
}

}  // namespace

Dependency resolve(State& state, const Dependency& dependency, uid_t owner, Instant now) {
    std::size_t conditions = 0;
    return substitute(dependency, [&](const Condition& condition) {
        if (condition.milestone == Milestone::namesakes_ended) return Dependency::of(condition);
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

void start_waiting(State& state, Entry& entry) {
    each_leaf(entry.spec().dependency, [&](const Condition& condition) {
        entry.progress.push_back(progress_so_far(state, condition));
        state.dependents.emplace(condition.job.id, entry.submission->id);
    });
    reconsider(state, entry);
}

void stop_waiting(State& state, const Entry& entry) {
    each_leaf(entry.spec().dependency, [&](const Condition& condition) {
        state.dependents.erase({condition.job.id, entry.submission->id});
    });
}

void tell_dependents(State& state, const Job& changed) {
    each_dependent(state, changed, [&](Entry& entry) { reconsider(state, entry); });
}

void count_for_dependents(State& state, const Job& job, int sign) {
    each_dependent(state, job, [&](Entry& entry) {
        for (Progress& progress : entry.progress) count_towards(progress, job, sign);
    });
}

void reconsider(State& state, Entry& entry) {
    auto next = entry.progress.begin();
    entry.dependency = evaluate(entry.spec().dependency, [&](const Condition&) {
        Progress& progress = *next++;
        if (progress.verdict == Truth::undecided) progress.verdict = judge(state, entry, progress);
        return progress.verdict;
    });
    state.update_readiness(entry);
}

}  // namespace berth
