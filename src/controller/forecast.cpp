// Plays the queue forward in order, with every job running to its time limit.
#include "controller/attempts.h"
#include "controller/controller.h"

namespace berth {
namespace {

// This runs on every request for it, so it looks only so far ahead.
constexpr int kMostForecastTasks = 200;

// Calls visit(entry, forecast) for the next task of each ready entry, as far as there is any
// telling. Returns whether it saw the whole queue.
template <class Visit>
bool play_queue(const State& state, Pass& pass, const Visit& visit) {
    int budget = kMostForecastTasks;
    for (const auto& [rank, id] : state.ready) {
        const Entry& entry = state.entries.at(id);
        const Queue* queue = state.site.find_queue(entry.spec().queue);
        if (queue == nullptr || entry.at_array_limit() || entry.verdict == Wait::over_limit)
            continue;
        const int waiting =
            entry.tally.total - entry.tally.running - entry.tally.ended - entry.tally.held;
        const int limit = entry.spec().array_limit;
        const int tasks = limit > 0 ? std::min(waiting, limit - entry.tally.running) : waiting;
        for (int task = 0; task < tasks; ++task) {
            if (budget-- == 0) return false;
            const auto forecast = pass.forecast(entry.spec(), *queue);
            if (!forecast) break;
            if (task == 0) visit(entry, *forecast);
        }
    }
    return true;
}

// Whether it could go around the first job that waits.
std::optional<Forecast> immediate_start(const State& state, const JobSpec& spec, const Queue& queue,
                                        Instant now) {
    Pass pass(state.nodes, holdings(state, now), now);
    for (auto next = state.ready.begin(); next != state.ready.end() && !pass.has_reservation();
         ++next) {
        const Entry& entry = state.entries.at(next->second);
        const Queue* theirs = state.site.find_queue(entry.spec().queue);
        if (theirs != nullptr && !entry.at_array_limit() && entry.verdict != Wait::over_limit)
            pass.offer(entry.spec(), *theirs);
    }
    const auto answer = pass.offer(spec, queue);
    const auto* allocation = std::get_if<Allocation>(&answer);
    return allocation == nullptr ? std::nullopt
                                 : std::optional(Forecast{now, nodes_of(*allocation)});
}

}  // namespace

void add_forecasts(const State& state, std::vector<JobView>& views, Instant now) {
    std::map<JobId, Forecast> forecasts;
    Pass pass(state.nodes, holdings(state, now), now);
    play_queue(state, pass, [&](const Entry& entry, const Forecast& forecast) {
        forecasts[entry.submission->id] = forecast;
    });
    for (JobView& view : views) {
        const auto found = forecasts.find(view.job.submission);
        if (view.wait == Wait::start_time) {
            view.forecast = {state.entries.at(view.job.submission).opens_at.value_or(now)};
        } else if (found != forecasts.end() &&
                   (view.wait == Wait::resources || view.wait == Wait::priority)) {
            view.forecast = found->second;
        }
    }
}

std::optional<Forecast> forecast_for(const State& state, const JobSpec& spec, Instant now) {
    const Queue& queue = *state.site.find_queue(spec.queue);
    auto forecast = immediate_start(state, spec, queue, now);
    if (!forecast) {
        Pass pass(state.nodes, holdings(state, now), now);
        if (play_queue(state, pass, [](const Entry&, const Forecast&) {}))
            forecast = pass.forecast(spec, queue);
    }
    if (forecast) forecast->start = std::max(forecast->start, spec.not_before.value_or(now));
    return forecast;
}

}  // namespace berth
