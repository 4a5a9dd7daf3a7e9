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

bool has_target(const Condition& condition) {
    return condition.milestone != Milestone::namesakes_ended &&
           condition.milestone != Milestone::appointed;
}

// These two hold a job back by themselves, so nothing may stand in for them.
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

int tasks_at(Milestone milestone, const Tally& tally) {
    switch (milestone) {
    case Milestone::started: return tally.started;
    case Milestone::succeeded: return tally.succeeded;
    case Milestone::failed: return tally.failed;
    case Milestone::running: return tally.running;
    case Milestone::pending: return tally.total - tally.running - tally.ended - tally.held;
    case Milestone::held: return tally.held;
    default: return tally.ended;
    }
}

void count_towards(Progress& progress, const Job& job, int sign) {
    const Condition& condition = *progress.condition;
    const JobRef& target = condition.job;
    if (target.id != job.submission) return;
    const int tasks =
        target.tasks.empty() ? job.size() : job.tasks.shared_with(target.tasks).size();
    const int failed_before = progress.tally.failed;
    const int reached_before = tasks_at(condition.milestone, progress.tally);
    progress.tally.count(job, sign * tasks);
    const int code = job.outcome ? job.outcome->status.shell_code() : 0;
    if (code < condition.least_code || code > condition.most_code) {
        progress.tally.failed = failed_before;
    }
    if (tasks_at(condition.milestone, progress.tally) == reached_before) return;
    if (const IndexSet* own = progress.own_tasks; own != nullptr) {
        progress.unpaired = sign > 0
                                ? progress.unpaired.without(job.tasks)
                                : own->without(own->without(progress.unpaired).without(job.tasks));
    }
    if (sign > 0)
        progress.latest_start = std::max(
            progress.latest_start, job.first_started.value_or(job.outcome.value_or(Outcome{}).at));
}

// Each read from the ledger once, however many conditions name it.
using Families = std::map<JobId, std::vector<JobView>>;

Progress progress_so_far(State& state, const Condition& condition, const IndexSet& own_tasks,
                         Families& families) {
    Progress progress{.condition = &condition};
    if (condition.pairwise) {
        progress.own_tasks = &own_tasks;
        progress.unpaired = own_tasks;
    }
    if (!has_target(condition)) return progress;
    const bool any_code = condition.least_code == Condition{}.least_code &&
                          condition.most_code == Condition{}.most_code;
    const auto target = state.entries.find(condition.job.id);
    if (target != state.entries.end() && condition.job.tasks.empty() && any_code &&
        !condition.pairwise && condition.delay == Seconds{0}) {
        progress.tally = target->second.tally;
    } else {
        const auto [family, is_new] = families.try_emplace(condition.job.id);
        if (is_new) family->second = state.ledger.family(condition.job.id);
        for (const JobView& view : family->second) {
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
        // A newer one may be running, if this one was requeued or renamed.
        const auto is_namesake = [&](JobId job) {
            const JobId other = state.jobs.at(job).submission;
            return other != entry.id() && same_name.contains(other);
        };
        const bool is_next =
            *same_name.begin() == entry.id() && std::ranges::none_of(state.on_nodes, is_namesake);
        return is_next ? Truth::yes : Truth::undecided;
    }
    if (condition.milestone == Milestone::appointed) return Truth::undecided;
    const Tally& tally = progress.tally;
    const int reached = tasks_at(condition.milestone, tally);
    const int usual =
        condition.milestone == Milestone::failed && !condition.pairwise ? 1 : tally.total;
    const int needed = condition.at_least.value_or(usual);
    if (reached >= needed && reached <= condition.at_most.value_or(reached)) return Truth::yes;
    const int open = tally.total - tally.ended;
    // Other tasks' partners may still come through.
    if (condition.pairwise) return open > 0 ? Truth::undecided : Truth::no;
    const bool may_fall = condition.milestone >= Milestone::running;
    if (reached >= needed) return may_fall ? Truth::undecided : Truth::no;
    return (may_fall ? 0 : reached) + open < needed ? Truth::no : Truth::undecided;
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
            const auto entry = state.entries.find(condition.job.id);
            if (entry != state.entries.end() && seen.insert(condition.job.id).second)
                open.push_back(&entry->second.spec().dependency);
        });
    }
}

void start_waiting(State& state, Entry& entry) {
    entry.progress_of = entry.spec().dependency.empty() ? nullptr : entry.submission.whole();
    Families families;
    each_leaf(entry.spec().dependency, [&](const Condition& condition) {
        entry.progress.push_back(progress_so_far(state, condition, entry.spec().array, families));
        state.dependents.emplace(condition.job.id, entry.id());
    });
    reconsider(state, entry);
}

void stop_waiting(State& state, Entry& entry) {
    entry.progress.clear();
    state.hopeless.erase(entry.id());
    each_leaf(entry.spec().dependency, [&](const Condition& condition) {
        state.dependents.erase({condition.job.id, entry.id()});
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
    const JobSpec& spec = entry.spec();
    // While the state is being read back, its turn may not have come.
    if (entry.progress.empty() && !spec.dependency.empty()) return;
    std::optional<Instant> opening = spec.not_before;
    auto next = entry.progress.begin();
    entry.dependency = evaluate(spec.dependency, [&](const Condition& condition) {
        Progress& progress = *next++;
        progress.verdict = judge(state, entry, progress);
        if (progress.verdict == Truth::yes && condition.delay > Seconds{0})
            opening = std::max(opening, std::optional(progress.latest_start + condition.delay));
        return condition.pairwise ? Truth::yes : progress.verdict;
    });
    const JobId id = entry.id();
    const bool is_hopeless = entry.dependency == Truth::no && spec.cancel_if_hopeless;
    is_hopeless ? (void)state.hopeless.insert(id) : (void)state.hopeless.erase(id);
    state.set_opening(entry, opening);
    state.update_readiness(entry);
}

}  // namespace berth::controller
