// Finds the running jobs that leave their GPUs idle, warns them, and ends them if the site says so.
#include <algorithm>

#include "base/format.h"
#include "controller/core/attempts.h"
#include "controller/core/give_way.h"
#include "controller/core/notifications.h"
#include "controller/scheduler/pass.h"

namespace berth::controller {
namespace {

bool is_exempt(const State& state, const Job& job) {
    const IdleRule& rule = state.site().idle;
    const JobSpec& spec = state.spec_of(job);
    return job.is_idle_exempt || job.attempt.suspension == Suspension::by_operator ||
           state.entry(job.submission).submission->is_from(rule.except) ||
           is_among(spec.queue, rule.except_queues) || is_among(spec.account, rule.except_accounts);
}

Idleness idleness_of(const State& state, const Job& job, Instant now) {
    const IdleTest& test = state.site().rules.idle;
    if (!job.is_open() || is_exempt(state, job) ||
        now - job.attempt.started.value_or(now) < test.warm_up + test.window)
        return Idleness::none;

    std::int64_t idle_gpus = 0;
    bool cpus_are_idle = true;
    for (const Part& part : job.attempt.parts) {
        if (now - part.heard > test.longest_gap() || !part.activity.terminal_is_quiet)
            return Idleness::none;
        idle_gpus += std::ranges::count(part.activity.gpus, true, &GpuUse::is_idle);
        cpus_are_idle = cpus_are_idle && part.activity.cpus_are_idle;
    }

    if (idle_gpus == 0) return Idleness::none;
    if (idle_gpus < gpus_in(job.attempt.allocation)) return Idleness::some_gpus;
    // The ranks of a deadlocked job spin while they wait for each other.
    return cpus_are_idle || job.attempt.parts.size() > 1 ? Idleness::whole : Idleness::only_gpus;
}

std::string idle_finding(const State& state, const Job& job) {
    std::int64_t idle = 0;
    for (const Part& part : job.attempt.parts)
        idle += std::ranges::count(part.activity.gpus, true, &GpuUse::is_idle);
    const int all = gpus_in(job.attempt.allocation);
    return formatted("job {} has not used {}its {} for {}", job.ref().text(),
                     idle < all ? formatted("{} of ", idle) : "",
                     all == 1 ? "GPU" : counted(all, "GPU"),
                     format_duration(state.site().rules.idle.window));
}

// A job is warned once for each degree of idleness, but every time if it may be ended for it.
void warn(State& state, Job& job, Instant now) {
    const IdleRule& rule = state.site().idle;
    const bool may_end =
        rule.action == IdleRule::Action::end && job.attempt.idleness == Idleness::whole;
    const bool is_news = job.attempt.idleness > job.attempt.worst_idleness;
    if (is_news) job.attempt.worst_idleness = job.attempt.idleness;
    if (!is_news && !may_end) return;

    std::string text = idle_finding(state, job);
    state.audit(formatted("berth: {}, and is {}'s", text, state.owner_of(job).name));
    if (may_end) {
        job.attempt.idle_deadline = now + rule.notice;
        text += formatted(
            "; unless that changes, it will be ended in {}{}", format_duration(rule.notice),
            rule.only_if_wanted ? ", or later when another job is waiting for them" : "");
    }
    if (is_news) notify_of_idleness(state, job, text, now);
    if (rule.action == IdleRule::Action::report) return;

    job.attempt.notice = {.serial = job.attempt.notice.serial + 1, .text = text};
    state.mail({Mail::Occasion::idle, state.view(job)});
}

// The first idle job that is in the way of a waiting job, and the job that would then start.
std::optional<scheduler::Eviction> wanted_among(State& state, const std::vector<JobId>& idle,
                                                Instant now) {
    Schedule& schedule = state.schedule();
    scheduler::Calendar calendar = schedule.calendar();
    for (const JobId id : idle) calendar.release(id);
    // The jobs that are leaving already may make enough room.
    scheduler::Calendar without_leavers = schedule.calendar();
    for (const auto& [id, counted_job] : schedule.counted_jobs()) {
        if (counted_job.tier != scheduler::kLeavingTier) continue;
        calendar.release(id);
        without_leavers.release(id);
    }

    const auto starts_on = [&](const scheduler::Calendar& nodes) {
        return schedule.try_pass(schedule.backlog().candidates(), nodes, schedule.situation(now), 1)
            .starts;
    };
    const auto starts = starts_on(calendar);
    if (starts.empty() || !starts_on(without_leavers).empty()) return std::nullopt;

    const auto is_in_the_way = [&](JobId id, bool by_its_gpus) {
        return std::ranges::any_of(
            state.job(id).attempt.allocation, [&](const NodeAllocation& held) {
                const auto wanted =
                    std::ranges::find(starts[0].allocation, held.node, &NodeAllocation::node);
                return wanted != starts[0].allocation.end() &&
                       (!by_its_gpus ||
                        std::ranges::find_first_of(held.gpus, wanted->gpus, {}, &Gpu::uuid,
                                                   &Gpu::uuid) != held.gpus.end());
            });
    };
    for (const bool by_its_gpus : {true, false}) {
        const auto found =
            std::ranges::find_if(idle, [&](JobId id) { return is_in_the_way(id, by_its_gpus); });
        if (found != idle.end())
            return scheduler::Eviction{*found, std::abs(starts[0].candidate.job)};
    }
    return std::nullopt;
}

}  // namespace

void judge_idleness(State& state, JobId id, Instant now) {
    const Job& known = state.job(id);
    const Idleness idleness = idleness_of(state, known, now);
    const bool lacks_warning = idleness == Idleness::whole &&
                               state.site().idle.action == IdleRule::Action::end &&
                               !known.attempt.idle_deadline;
    if (known.attempt.idle_deadline) state.set_idle_news(true);
    if ((idleness == known.attempt.idleness && !lacks_warning) || known.attempt.give_way_at) return;

    Job job = known;
    job.attempt.idleness = idleness;
    job.attempt.idle_deadline.reset();
    const int serial = job.attempt.notice.serial;
    if (idleness != Idleness::none) warn(state, job, now);
    if (job.attempt.notice.serial == serial) {
        state.save(job);
    } else {
        adjust(state, job);
    }
}

void reclaim_idle_gpus(State& state, Instant now) {
    const IdleRule& rule = state.site().idle;
    std::vector<JobId> due;
    std::ranges::copy_if(state.idle_jobs(), std::back_inserter(due), [&](JobId id) {
        const Job& job = state.job(id);
        return job.attempt.idle_deadline <= now && idleness_of(state, job, now) == Idleness::whole;
    });
    if (due.empty() || rule.action != IdleRule::Action::end) return;

    const auto eviction =
        rule.only_if_wanted ? wanted_among(state, due, now) : scheduler::Eviction{due[0]};
    if (!eviction) return;

    Job job = state.job(eviction->victim);
    job.attempt.why_ended =
        "its GPUs were idle" +
        (rule.only_if_wanted ? formatted(" while job {} waited", eviction->for_job) : "");
    job.attempt.notice = {.serial = job.attempt.notice.serial + 1,
                          .text = formatted("job {} is being ended, since {}", job.ref().text(),
                                            job.attempt.why_ended)};
    state.audit("berth: " + job.attempt.notice.text);
    state.mail({Mail::Occasion::idle, state.view(job)});
    adjust(state, job);

    job.state = JobState::stopping;
    advance(state, job, now);
    state.set_idle_news(true);
}

}  // namespace berth::controller
