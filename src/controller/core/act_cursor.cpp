#include "controller/core/act_cursor.h"

#include <algorithm>
#include <span>

#include "controller/core/action.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"

namespace berth::controller {
namespace {

constexpr std::size_t kJobsInStretch = 100;
constexpr std::size_t kChecksInStretch = 1000;
// Each stretch stores the array's record anew. So past this many stretches for one array, the
// stretches get longer.
constexpr std::size_t kMostStretchesForArray = 50;

// Jobs may start between stretches, and one that is about to be cancelled must not take the place
// of another, or be freed by its end. So a long cancellation takes waiting jobs before running
// ones, and the newest of each kind first.
bool needs_cancelling_in_order(Verb verb, std::size_t count) {
    return verb == Verb::cancel && count > kJobsInStretch;
}

enum class Running : std::uint8_t { no, some_tasks, yes };

Running is_running(const State& state, JobId id) {
    if (state.on_nodes().contains(id)) return Running::yes;
    const auto entry = state.entries().find(id);
    const bool has_running_tasks =
        entry != state.entries().end() && entry->second.tally.running > 0;
    return has_running_tasks ? Running::some_tasks : Running::no;
}

// `groups` holds positions in `results`, and those of each group have the same id.
void order_for_cancelling(const State& state, const std::vector<ActResult>& results,
                          std::vector<std::vector<std::size_t>>& groups) {
    const auto id_of = [&](const auto& group) { return results[group.front()].job.id; };
    std::ranges::sort(groups, std::greater(), id_of);
    const auto running = std::ranges::stable_partition(
        groups, [&](const auto& group) { return is_running(state, id_of(group)) == Running::no; });
    std::ranges::stable_partition(running, [&](const auto& group) {
        return is_running(state, id_of(group)) != Running::yes;
    });

    // An array's tasks start in the order of their indices.
    const auto first_task = [&](std::size_t position) {
        const IndexSet& tasks = results[position].job.tasks;
        return tasks.empty() ? -1 : tasks.first();
    };
    for (std::vector<std::size_t>& group : groups) {
        if (group.size() > 1) std::ranges::stable_sort(group, std::greater(), first_task);
    }
}

}  // namespace

void abandon_session(State& state, JobId id, Instant now) {
    const Job* job = state.jobs().find(id);
    if (job == nullptr || job->state != JobState::pending) return;
    cancel_pending(state, *job, "its client had gone", now);
}

ActCursor::ActCursor(State& state, Caller caller, ActRequest request)
    : caller_(std::move(caller)), request_(std::move(request)) {
    if (request_.verb == Verb::approve) {
        reply_ = approve(state, caller_, request_);
        return;
    }
    if (!is_known(request_.verb))
        fail(Code::unsupported, "this controller does not know that action");

    reply_.cluster = state.site().name;
    if (request_.filter.jobs.empty()) {
        search_.emplace(state, request_.filter);
    } else {
        group_named_jobs(state);
    }
}

void ActCursor::group_named_jobs(const State& state) {
    std::vector<std::vector<std::size_t>> groups;
    std::map<JobId, std::size_t> group_of;
    reply_.results.reserve(request_.filter.jobs.size());
    for (const JobRef& ref : request_.filter.jobs) {
        const auto [group, is_new] = group_of.try_emplace(ref.id, groups.size());
        if (is_new) groups.emplace_back();
        groups[group->second].push_back(reply_.results.size());
        reply_.results.push_back({.job = ref});
    }
    if (needs_cancelling_in_order(request_.verb, reply_.results.size()))
        order_for_cancelling(state, reply_.results, groups);

    for (const std::vector<std::size_t>& group : groups) {
        const std::size_t length = std::max(kJobsInStretch, group.size() / kMostStretchesForArray);
        for (std::span rest(group); !rest.empty();) {
            const auto piece = rest.first(std::min(length, rest.size()));
            groups_.emplace_back(piece.begin(), piece.end());
            rest = rest.subspan(piece.size());
        }
    }
}

bool ActCursor::go_on(State& state, Instant now) {
    if (search_) search(state, *search_);
    if (search_) return true;

    Action action(state, caller_, request_, now, allowance_);
    if (!array_.jobs.empty() && !array_.is_checked) {
        check_array(state, action);
    } else if (!array_.jobs.empty()) {
        act_on_array(action, kJobsInStretch);
    } else if (done_ < found_.size()) {
        act_on_found(state, action);
    } else {
        act_on_groups(state, action);
    }
    return !array_.jobs.empty() || !groups_.empty() || done_ < found_.size();
}

ActReply ActCursor::take_reply() {
    if (request_.filter.jobs.empty()) std::erase_if(reply_.results, has_finished_meanwhile);
    return std::move(reply_);
}

void ActCursor::search(State& state, JobCursor& cursor) {
    const Action action(state, caller_, request_, {}, allowance_);
    const bool has_more = cursor.go_on(state, [&](const JobView& view) {
        const bool is_known = !found_.empty() && found_.back() == view.job.submission;
        if (!is_known && action.is_target(view)) found_.push_back(view.job.submission);
    });
    if (has_more) return;

    search_.reset();
    reply_.results.reserve(found_.size());
}

// Returns about how many jobs it has dealt with.
std::size_t ActCursor::act_on(State& state, Action& action, const Group& group) {
    std::size_t work = group.size();
    if (group.size() == 1) {
        const JobRef& ref = reply_.results[group.front()].job;
        std::vector<JobId> named = state.jobs_named(ref);
        work = std::max(work, named.size());
        const auto applies = [&](JobId id) { return action.applies(state.job(id)); };
        if (work > kJobsInStretch && !action.also_means_finished(ref) &&
            std::ranges::any_of(named, applies)) {
            array_ = {.result = group.front(), .jobs = std::move(named)};
            return work;
        }
    }

    std::vector<ActResult*> results;
    for (const std::size_t position : group) results.push_back(&reply_.results[position]);
    action.act_on(results);
    return work;
}

void ActCursor::check_array(const State& state, Action& action) {
    const auto rest = std::span(array_.jobs).subspan(array_.done);
    const auto some = rest.first(std::min(kChecksInStretch, rest.size()));
    ActResult& result = reply_.results[array_.result];
    result.error = action.obstacle_among(result.job, some);
    array_.done += some.size();
    if (result.error) array_ = {};
    if (result.error || array_.done < array_.jobs.size()) return;

    // Tasks that start get new ids. So the jobs are listed again, and those that have several tasks
    // are dealt with at once. The other waiting jobs come next, so that a cancellation starts none.
    array_ = {.result = array_.result, .jobs = state.jobs_named(result.job), .is_checked = true};
    std::erase_if(array_.jobs, [&](JobId id) { return !action.applies(state.job(id)); });
    const auto singles = std::ranges::stable_partition(
        array_.jobs, [&](JobId id) { return state.job(id).size() > 1; });
    std::ranges::stable_partition(singles,
                                  [&](JobId id) { return !state.on_nodes().contains(id); });
    act_on_array(action, std::max(array_.jobs.size() - singles.size(), kJobsInStretch));
}

void ActCursor::act_on_array(Action& action, std::size_t most) {
    const auto rest = std::span(array_.jobs).subspan(array_.done);
    Action::Portion portion{.jobs = rest.first(std::min(most, rest.size())),
                            .is_audited = array_.is_audited};
    ActResult& result = reply_.results[array_.result];
    result.error = action.act_on(result.job, portion);

    array_.is_audited = portion.is_audited;
    array_.done += portion.jobs.size();
    if (result.error || array_.done == array_.jobs.size()) array_ = {};
}

void ActCursor::act_on_groups(State& state, Action& action) {
    for (std::size_t work = 0; work < kJobsInStretch && !groups_.empty(); groups_.pop_front())
        work += act_on(state, action, groups_.front());
}

void ActCursor::act_on_found(State& state, Action& action) {
    // The results of a hundred thousand jobs take too long to set up in one piece.
    constexpr std::size_t kResultsInStretch = 10'000;
    const std::size_t results = std::min(found_.size(), reply_.results.size() + kResultsInStretch);
    while (reply_.results.size() < results)
        reply_.results.push_back({.job = {.id = found_[reply_.results.size()]}});
    if (results < found_.size()) return;

    const bool is_in_order = needs_cancelling_in_order(request_.verb, found_.size());
    for (std::size_t work = 0; work < kJobsInStretch && done_ < results; ++done_) {
        const std::size_t position = is_in_order ? results - 1 - done_ : done_;
        if (is_in_order && is_running(state, found_[position]) != Running::no) {
            groups_.push_back({position});
            ++work;
        } else {
            work += act_on(state, action, {position});
        }
    }
}

ActReply act(State& state, const Caller& caller, const ActRequest& request, Instant now) {
    ActCursor cursor(state, caller, request);
    while (cursor.go_on(state, now)) {
    }
    return cursor.take_reply();
}

}  // namespace berth::controller
