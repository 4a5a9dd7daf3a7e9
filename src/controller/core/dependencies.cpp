#include "controller/core/dependencies.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"

namespace berth::controller {
namespace {

constexpr std::int64_t kMostConditions = 10'000;
// How far back a name is looked up among finished jobs.
constexpr std::chrono::hours kNameMemory{24};

[[noreturn]] void refuse_unknown(const std::string& target) {
    fail(
        {.code = Code::bad_dependency,
         .message = formatted("the job depends on {}, but there is no such job", in_quotes(target)),
         .fix = "'berth queue --all' lists recent jobs",
         .subject = target});
}

// Turns the conditions of one dependency into references to submissions.
class Resolver {
public:
    Resolver(State& state, uid_t owner, Instant now) : state_(state), owner_(owner), now_(now) {}

    Dependency resolve(Condition condition) {
        if (!has_target(condition)) {
            // Each job that is appointed becomes a condition.
            const bool is_appointed = condition.milestone == Milestone::appointed;
            add_conditions(is_appointed ? std::max(condition.at_least.value_or(1), 1) : 1);
            return Dependency::of(
                {.milestone = condition.milestone, .at_least = condition.at_least});
        }
        if (!condition.name.empty()) return by_name(std::move(condition));
        add_conditions(1);
        return by_id(std::move(condition));
    }

private:
    void add_conditions(std::int64_t count) {
        conditions_ += count;
        if (conditions_ <= kMostConditions) return;
        fail(Code::too_large, formatted("the job depends on more than {} jobs", kMostConditions),
             "submit those as an array, and depend on that");
    }

    Dependency by_id(Condition condition) {
        JobRef& target = condition.job;
        if (target.tasks.empty() && state_.entries().contains(target.id))
            return Dependency::of(std::move(condition));

        const auto [known, is_new] = submissions_.try_emplace(target.id);
        if (is_new) known->second = state_.find_submission(target.id);
        if (const auto& submission = known->second) {
            if (!target.tasks.empty() && submission->spec.array.shared_with(target.tasks).empty())
                refuse_unknown(target.text());
            return Dependency::of(std::move(condition));
        }

        // The target's id may be the one that a task has of its own.
        const std::optional<JobView> task = state_.ledger().job(target.id);
        if (!task || !target.tasks.empty()) refuse_unknown(target.text());
        target = task->job.ref();
        return Dependency::of(std::move(condition));
    }

    Dependency by_name(Condition condition) {
        const std::string name = std::exchange(condition.name, {});
        const std::vector<JobId> ids = state_.ledger().named(owner_, name, now_ - kNameMemory);
        if (ids.empty()) refuse_unknown(name);
        add_conditions(std::ssize(ids));

        Dependency all;
        for (const JobId id : ids) {
            condition.job.id = id;
            all.operands.push_back(condition.job.tasks.empty() ? Dependency::of(condition)
                                                               : by_id(condition));
        }
        return all;
    }

    State& state_;
    uid_t owner_;
    Instant now_;
    std::int64_t conditions_ = 0;
    std::map<JobId, std::shared_ptr<const Submission>> submissions_;  // so each is read only once
};

// Walks from a submission to all that it would wait for, directly or not.
//
// A circle needs an entry that waits for a later one, which is rare. No walk can return from below
// the lowest such entry, so the walk stops there.
class CircleSearch {
public:
    CircleSearch(const State& state, const Submission& start, const std::set<JobId>& followers)
        : state_(state), start_(start), followers_(followers) {
        lowest_ = std::min(start.id, state.first_to_wait_for_a_later_job().value_or(start.id));
        if (!followers.empty()) lowest_ = std::min(lowest_, *followers.begin());
    }

    bool comes_back() {
        const IdSet& same_name = state_.namesakes(start_.owner.uid, start_.spec.name);
        const bool has_later_namesake = !same_name.empty() && same_name.last() > start_.id;
        if (!state_.is_depended_on(start_.id) && followers_.empty() && !has_later_namesake) {
            bool names_itself = false;
            each_leaf(start_.spec.dependency, [&](const Condition& condition) {
                names_itself = names_itself || condition.job.id == start_.id;
            });
            return names_itself;
        }

        follow(start_);
        while (!open_.empty() && !has_come_back_) {
            const Entry& entry = state_.entry(open_.back());
            open_.pop_back();
            follow(*entry.submission);
        }
        return has_come_back_;
    }

private:
    void follow(const Submission& waiting) {
        each_leaf(waiting.spec.dependency, [&](const Condition& condition) {
            if (has_target(condition)) reach(condition.job.id);
            if (condition.milestone == Milestone::namesakes_ended) reach_namesakes(waiting);
        });
    }

    void reach_namesakes(const Submission& waiting) {
        const std::pair name(waiting.owner.uid, waiting.spec.name);
        if (start_.id < waiting.id && name == std::pair(start_.owner.uid, start_.spec.name))
            has_come_back_ = true;

        JobId& reached_below = namesakes_reached_.try_emplace(name, lowest_).first->second;
        const IdSet& same_name = state_.namesakes(name.first, name.second);
        for (auto next = same_name.lower_bound(reached_below);
             next != same_name.end() && *next < waiting.id; ++next) {
            // The start may be listed under a name that it is giving up.
            if (*next != start_.id) reach(*next);
        }
        reached_below = std::max(reached_below, waiting.id);
    }

    void reach(JobId id) {
        if (id == start_.id || followers_.contains(id)) has_come_back_ = true;
        const auto entry = state_.entries().find(id);
        if (id < lowest_ || entry == state_.entries().end()) return;
        if (!entry->second.progress || entry->second.pending_tasks() == 0) return;
        const bool is_new = seen_.insert(id).second;
        if (is_new) open_.push_back(id);
    }

    const State& state_;
    const Submission& start_;
    const std::set<JobId>& followers_;
    JobId lowest_ = 0;
    std::vector<JobId> open_;
    std::set<JobId> seen_;
    std::map<std::pair<uid_t, std::string>, JobId> namesakes_reached_;  // those below this id
    bool has_come_back_ = false;
};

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
    Resolver resolver(state, owner, now);
    Dependency resolved = substitute(spec.dependency, [&](Condition condition) {
        constexpr std::chrono::hours kLongestDelay{24 * 365};
        condition.delay = std::clamp<Seconds>(condition.delay, Seconds{0}, kLongestDelay);
        condition.pairwise = condition.pairwise && !spec.array.empty();
        return resolver.resolve(std::move(condition));
    });
    if (depth_of(resolved) > kDeepestExpression)
        fail(Code::too_large, "the job's dependency nests too deeply", "use fewer brackets");
    return resolved;
}

void refuse_circle(const State& state, const Submission& submission,
                   const std::set<JobId>& followers) {
    if (submission.spec.dependency.empty()) return;
    if (!CircleSearch(state, submission, followers).comes_back()) return;
    fail(Code::bad_dependency,
         formatted("job {} would wait for itself",
                   followers.size() == 1 ? *followers.begin() : submission.id),
         "change the dependency that leads back to it; a singleton waits for each earlier job of "
         "its name");
}

}  // namespace berth::controller
