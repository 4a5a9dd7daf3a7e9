// The routes that describe one job or array.
#include <algorithm>

#include "apps/web/routes/routes.h"
#include "client/operations/array_report.h"
#include "client/operations/explain.h"
#include "client/views/json.h"
#include "client/views/json/values.h"
#include "os/clock.h"

namespace berth::web {
namespace {

using json::Json;
using json::list_of;
using json::timestamp;

// For a flag that is on unless the request says otherwise.
bool is_switched_off(const WebRequest& request, std::string_view name) {
    return !request.text(name).empty() && !request.flag(name);
}

Json gpu_sample_json(const GpuSample& gpu) {
    // Of a MIG slice, only the memory can be read.
    const bool was_read = gpu.busy >= 0 || gpu.memory > 0;
    Json one;
    one["busy_percent"] = gpu.busy >= 0 ? Json(gpu.busy) : Json();
    one["memory_mib"] = was_read ? Json(gpu.memory) : Json();
    return one;
}

std::string history_json(const History& history) {
    // CPU time is sampled less often than GPUs are, so each rate is spread over the moments that it
    // covers.
    const auto& moments = history.moments;
    std::vector<std::optional<double>> cpus(moments.size());
    for (std::size_t from = 0, to = 1; to < moments.size(); ++to) {
        const Millis span = moments[to].at - moments[from].at;
        if (moments[to].cpu_time == moments[from].cpu_time && span < Seconds{60}) continue;
        const double rate = in_hours(moments[to].cpu_time - moments[from].cpu_time) /
                            in_hours(std::max(span, Millis{1}));
        for (; from < to; ++from) cpus[from + 1] = std::max(rate, 0.0);
    }

    Json samples = Json::array();
    for (std::size_t i = 0; i < moments.size(); ++i) {
        Json& sample = samples.emplace_back();
        sample["at"] = timestamp(moments[i].at);
        sample["cpus_busy"] = json::or_null(cpus[i]);
        sample["memory_mib"] = moments[i].memory;
        sample["gpus"] = list_of(moments[i].gpus, gpu_sample_json);
    }
    return json::dump({{"samples", samples}});
}

WebResponse show_job_without_tasks(const Call& call) {
    TaskSummary summary = call.cluster->summarise_tasks({.job = call.job()});
    // Only a listing says when a job will start.
    if (summary.leader.job.state == JobState::pending) {
        const auto listed =
            call.cluster->list({.jobs = {summary.leader.job.ref()}, .forecast = true}).jobs;
        if (listed.size() == 1) summary.leader = listed.front();
    }
    return {.body = json::job_without_tasks(summary, now())};
}

WebResponse show_job(const Call& call) {
    if (is_switched_off(call.request, "tasks")) return show_job_without_tasks(call);
    const auto tasks = call.cluster->list({.jobs = {call.job()}, .forecast = true}).jobs;
    if (tasks.empty()) fail(no_such_job(call.job()));
    return {.body = json::job(tasks, now())};
}

int failed_tasks_in(const TaskSummary& summary) {
    if (summary.leader.job.tasks.empty()) return 0;
    int failed = 0;
    for (const TaskCount& count : summary.counts) {
        if (std::ranges::count(kFailedStates, count.state) > 0) failed += count.tasks;
    }
    return failed;
}

WebResponse report_on_tasks(const Call& call) {
    BerthCluster& cluster = *call.cluster;
    const bool with_causes = !is_switched_off(call.request, "causes");
    const TaskSummary summary =
        cluster.summarise_tasks({.job = call.job(), .with_failures = with_causes});
    if (!with_causes)
        return {.body =
                    json::array_report({.summary = summary, .unread = failed_tasks_in(summary)})};

    const operations::LogReader read_log = operations::delegated_log_reader(cluster);
    return {.body = json::array_report(operations::report_on_array(cluster, summary, read_log))};
}

WebResponse explain_job(const Call& call) {
    const operations::Why why = operations::explain(
        *call.cluster, call.job(), operations::delegated_log_reader(*call.cluster));
    return {.body = json::why(why.explanation, why.cause)};
}

WebResponse show_history(const Call& call) {
    return {.body = history_json(call.cluster->history(call.job()))};
}

}  // namespace

Endpoints job_endpoints() {
    return {{"GET", "jobs/*", show_job},
            {"GET", "jobs/*/tasks", report_on_tasks},
            {"GET", "jobs/*/why", explain_job},
            {"GET", "jobs/*/history", show_history}};
}

}  // namespace berth::web
