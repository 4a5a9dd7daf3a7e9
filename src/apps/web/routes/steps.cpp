// The steps of a job's latest run.
#include <algorithm>

#include "apps/web/routes/routes.h"
#include "base/format.h"
#include "client/views/json/values.h"
#include "os/clock.h"

namespace berth::web {
namespace {

using json::Json;

Json step_json(const Job& job, const StepRecord& step, Instant now) {
    constexpr std::int64_t kKibInMib = 1024;
    std::optional<Instant> ended;
    if (job.outcome) ended = std::max(job.outcome->at, step.started);
    if (step.outcome) ended = step.outcome->at;
    const Millis elapsed = std::max(ended.value_or(now) - step.started, Millis{0});
    const std::int64_t peak_kib = step.outcome ? step.outcome->largest_peak_kib : 0;

    Json one;
    one["number"] = step.number;
    one["name"] = step.name;
    one["nodes"] = step.nodes;
    one["tasks"] = step.tasks;
    one["cpus"] = step.cpus;
    one["gpus"] = step.gpus;
    one["state"] = name_of(state_of_step(job, step));
    one["exit_code"] = step.outcome ? Json(step.outcome->status.shell_code()) : Json();
    one["started"] = json::timestamp(step.started);
    one["ended"] = json::timestamp(ended);
    one["elapsed_s"] = std::chrono::floor<Seconds>(elapsed).count();
    one["peak_memory_mib"] = json::or_null((peak_kib + kKibInMib - 1) / kKibInMib);
    return one;
}

WebResponse list_steps(const Call& call) {
    const auto first = static_cast<int>(call.request.number("first", 0, 0, kMostRecordedSteps));
    const TaskSummary summary = call.cluster->summarise_tasks({.job = call.job()});
    const Job& job = summary.leader.job;
    if (summary.total() > 1) {
        fail(error_about(
            call.job(), Code::usage, "is an array",
            formatted("name one of its tasks, like {}_{}", job.submission, job.tasks.first())));
    }

    StepPage page;
    if (job.attempt.steps.has_steps)
        page = call.cluster->steps({.job = job.id, .attempt = job.attempt.number, .first = first});
    const Instant at = now();
    const Json steps =
        json::list_of(page.steps, [&](const StepRecord& step) { return step_json(job, step, at); });
    return {.body = json::dump({{"steps", steps}, {"more", page.more}})};
}

}  // namespace

Endpoints step_endpoints() { return {{"GET", "jobs/*/steps", list_steps}}; }

}  // namespace berth::web
