// Jobs, findings and errors.
#include <algorithm>

#include "client/views/job_table.h"
#include "client/views/json/arrays.h"
#include "client/views/json/values.h"
#include "client/views/wording.h"
#include "model/efficiency.h"
#include "model/runs.h"

namespace berth::json {
namespace {

Json findings_json(const Findings& findings) {
    return list_of(findings, [](const Finding& finding) {
        Json json;
        json["rule"] = finding.rule;
        json["severity"] = name_of(finding.severity);
        json["line"] = or_null(finding.line);
        json["message"] = finding.message;
        json["fix"] = or_null(finding.fix);
        return json;
    });
}

// What one node must have, where the request gives memory by node or by chunk.
Mib memory_per_node(const Resources& resources) {
    Mib largest = 0;
    Mib all = 0;
    for (const Chunk& chunk : resources.chunks) {
        largest = std::max(largest, chunk.memory);
        all += chunk.memory * chunk.count;
    }
    return resources.memory_per_host + (resources.spread == Spread::pack ? all : largest);
}

// The same for the nodes' countable resources.
Counts counts_per_node(const Resources& resources) {
    Counts counts;
    for (const Chunk& chunk : resources.chunks) {
        for (const auto& [name, amount] : chunk.counts) {
            std::int64_t& most = counts[name];
            most = resources.spread == Spread::pack ? most + (amount * chunk.count)
                                                    : std::max(most, amount);
        }
    }
    for (const auto& [name, amount] : resources.counts_per_host) counts[name] += amount;
    return counts;
}

Json request_json(const JobSpec& spec) {
    const Resources& resources = spec.resources;
    Json json;
    json["dialect"] = name_of(spec.dialect);
    json["name"] = spec.name;
    json["queue"] = or_null(spec.queue);
    json["account"] = or_null(spec.account);
    json["qos"] = or_null(spec.qos);
    json["nodes"] = or_null(resources.hosts().value_or(0));
    json["tasks"] = resources.tasks();
    json["cpus"] = resources.cpus();
    json["cpus_per_task"] = or_null(resources.phrasing.cpus_per_task.value_or(0));
    json["gpus"] = resources.gpus();
    json["gpu_model"] = or_null(resources.gpu_model());
    json["gpu_share"] = share_json(resources.gpu_share);
    json["licenses"] = resources.licenses;
    json["resources_per_node"] = counts_per_node(resources);
    json["memory_per_node_mib"] =
        resources.all_memory ? Json(0) : or_null(memory_per_node(resources));
    json["memory_per_cpu_mib"] = or_null(resources.memory_per_cpu);
    json["memory_per_gpu_mib"] = or_null(resources.memory_per_gpu);
    json["walltime_s"] = or_null(spec.time_limit.value_or(Seconds{0}).count());
    json["exclusive"] = resources.exclusive;
    return json;
}

Json allocation_json(const NodeAllocation& node_allocation) {
    Json json;
    json["node"] = node_allocation.node;
    json["cpus"] = node_allocation.cpus;
    json["memory_mib"] = node_allocation.memory;
    json["gpus"] = list_of(node_allocation.gpus, [](const Gpu& gpu) { return index_json(gpu); });
    json["gpu_uuids"] =
        list_of(node_allocation.gpus, [](const Gpu& gpu) { return or_null(gpu.uuid); });
    json["gpu_share"] = share_json(node_allocation.gpu_share);
    json["resources"] = node_allocation.counts;
    return json;
}

Json efficiency_json(const Efficiency& efficiency) {
    const auto request = [](const Efficiency::Request& one) {
        return Json{{"cpus", one.cpus},
                    {"gpus", one.gpus},
                    {"gpu_share_mib", or_null(one.gpu_share)},
                    {"memory_per_node_mib", or_null(one.memory)},
                    {"walltime_s", or_null(one.time.value_or(Seconds{0}).count())}};
    };
    return {{"asked", request(efficiency.asked)},
            {"fitted", request(efficiency.fitted)},
            {"has_worked", efficiency.has_worked},
            {"cpus_busy", efficiency.cpus_busy},
            {"gpus", list_of(efficiency.gpus, [](const GpuUse& gpu) {
                 return Json{{"busy_percent", gpu.samples > 0 ? Json(gpu.busy) : Json()},
                             {"peak_memory_mib", gpu.peak_memory}};
             })}};
}

// The mean of a running job's latest samples.
Json busy_json(const Job& job) {
    const auto busy = views::present_gpu_load(job);
    return busy ? Json(*busy) : Json();
}

Json end_reason_json(EndReason reason) {
    switch (reason) {
    case EndReason::cpu_time_limit: return "cpu_time_limit";
    case EndReason::virtual_memory_limit: return "virtual_memory_limit";
    case EndReason::process_limit: return "process_limit";
    case EndReason::thread_limit: return "thread_limit";
    case EndReason::pre_command: return "pre_command";
    case EndReason::requested_signal: return "requested_signal";
    case EndReason::gpu_fault: return "gpu_fault";
    case EndReason::gpu_memory_limit: return "gpu_memory_limit";
    case EndReason::hung: return "hung";
    case EndReason::none: break;
    }
    return {};
}

Json run_json(const Job& job, std::string_view state, Instant now) {
    const bool has_exited =
        job.outcome && job.state != JobState::node_failed && job.outcome->cause != Cause::requeued;
    return {{"state", state},
            {"started", timestamp(job.attempt.started)},
            {"ended", job.outcome ? timestamp(job.outcome->at) : Json()},
            {"elapsed_s", job.elapsed(now).count()},
            {"exit_code", has_exited ? Json(job.outcome->status.shell_code()) : Json()},
            {"end_reason", job.outcome ? end_reason_json(job.outcome->reason) : Json()},
            {"allocation", list_of(job.attempt.allocation, allocation_json)}};
}

Json runs_json(const JobView& view, Instant now) {
    Json runs = list_of(view.job.earlier_runs, [&](const Run& run) {
        return run_json(view_of_run(view, run).job, ending_of(run), now);
    });
    if (view.job.attempt.started) runs.push_back(run_json(view.job, name_of(view.job.state), now));
    return runs;
}

Json snapshot_json(const Snapshot& snapshot) {
    return {{"project", snapshot.project},
            {"commit", or_null(snapshot.commit)},
            {"differs_from_commit", snapshot.differs_from_commit},
            {"files", snapshot.files},
            {"bytes", snapshot.bytes}};
}

Json repeats_json(const JobView& view) {
    const JobSpec& spec = view.spec();
    return {{"retries", spec.repeats.retries},
            {"retries_used", view.job.retries},
            {"retry_on", spec.repeats.retry_codes},
            {"continuations", spec.repeats.continuations},
            {"continuations_used", view.job.continuations},
            {"service", spec.repeats.is_service},
            {"health_check", spec.health_check ? Json(spec.health_check->command) : Json()},
            {"pause_until", timestamp(view.job.pause_until)}};
}

// What a finished job used, also in the words of `berth show`.
Json use_json(const JobView& view) {
    const Job& job = view.job;
    const auto efficiency = efficiency_of(view);
    Json json;
    json["efficiency"] = efficiency ? efficiency_json(*efficiency) : Json();
    json["used"] = efficiency ? Json(describe_use(*efficiency)) : Json();
    json["would_fit"] = efficiency ? or_null(fitting_options(*efficiency)) : Json();
    json["ran_on"] =
        job.finished() ? or_null(views::describe_allocation(job.attempt.allocation)) : Json();
    return json;
}

Json job_json(const JobView& view, Instant now) {
    const Job& job = view.job;
    const Logs logs = job.attempt.logs.value_or(Logs{});
    const bool ran = job.outcome && job.attempt.started && job.state != JobState::node_failed;
    const Outcome outcome = job.outcome.value_or(Outcome{});
    Json json;
    json["id"] = job.submission;
    json["array_tasks"] = or_null(job.tasks.text());
    json["state"] = name_of(job.state);
    json["reason"] = view.wait == Wait::none ? Json() : Json(name_of(view.wait));
    json["status"] = views::describe_status(view);
    json["user"] = view.submission->owner.name;
    json.update(request_json(view.spec()));
    json["allocation"] = list_of(job.attempt.allocation, allocation_json);
    json["submitted"] = timestamp(view.submission->submitted);
    json["started"] = timestamp(job.attempt.started);
    json["ended"] = job.outcome ? timestamp(outcome.at) : Json();
    json["elapsed_s"] = job.elapsed(now).count();
    json["exit_code"] = ran ? Json(outcome.status.shell_code()) : Json();
    json["restarts"] = job.restarts;
    json["launch_failed"] = job.outcome && outcome.cause == Cause::launch_failed;
    json["suspended"] = job.is_suspended();
    json["signal"] = or_null(outcome.status.signal);
    json["cpu_time_ms"] = (ran || job.on_node()) && job.attempt.number > 0
                              ? Json(job.usage().cpu_time.count())
                              : Json();
    json["peak_memory_mib"] = or_null(job.usage().peak_memory);
    json["command"] = or_null(view.spec().program.command);
    json["folder"] = or_null(view.spec().program.folder);
    json["stdout"] = or_null(logs.output.path);
    json["stderr"] = or_null(logs.error.path.empty() ? logs.output.path : logs.error.path);
    json["other_queues"] = list_of(view.submission->alternatives,
                                   [](const Alternative& other) { return other.queue; });
    json["priority"] = view.priority ? Json(view.priority->total()) : Json();
    json["place"] = or_null(view.place);
    json["estimated_start"] = view.forecast ? timestamp(view.forecast->start) : Json();
    json["likely_start"] = timestamp(view.likely_start);
    json["guest"] = job.attempt.is_guest;
    json["preemptions"] = job.preemptions;
    json["idle"] = or_null(
        std::string(name_of(job.finished() ? job.attempt.worst_idleness : job.attempt.idleness)));
    json["hung_since"] = job.on_node() ? timestamp(job.attempt.hung_since) : Json();
    json["hang_evidence"] = or_null(views::hang_evidence(job));
    json["gpu_fault"] = or_null(job.attempt.gpu_fault);
    json["end_reason"] = end_reason_json(outcome.reason);
    json["gpu_busy_percent"] = busy_json(job);
    json.update(use_json(view));
    json["findings"] = findings_json(view.submission->findings);
    json["runs"] = runs_json(view, now);
    json["run"] = job.run_number();
    json["repeats"] = view.spec().repeats.is_wanted() ? repeats_json(view) : Json();
    const std::optional<Snapshot>& snapshot = view.spec().snapshot;
    json["snapshot"] = snapshot ? snapshot_json(*snapshot) : Json();
    return json;
}

// An array's state is that of one of its tasks, so the counts go beside it.
Json whole_json(const TaskSummary& summary, Instant now) {
    Json json = job_json(views::whole_of(summary), now);
    if (!summary.leader.job.tasks.empty()) json["task_counts"] = task_counts_json(summary);
    return json;
}

}  // namespace

Json job_value(const JobView& view, Instant now) { return job_json(view, now); }

std::string inspection(const Draft& draft) {
    const JobSpec& spec = draft.spec;
    Json json = request_json(spec);
    json["array"] = spec.array.empty() ? Json() : Json(spec.array.list());
    json["array_limit"] = or_null(spec.array_limit);
    json["stdout"] = or_null(spec.streams.output);
    json["stderr"] = or_null(spec.streams.error);
    json["join_output"] = spec.streams.joined;
    json["hold"] = spec.hold;
    json["findings"] = findings_json(draft.findings);
    return dump(json);
}

std::string findings(const Findings& findings) {
    return dump({{"findings", findings_json(findings)}});
}

std::string check_report(const Findings& findings, const Findings& unchecked) {
    return dump({{"findings", findings_json(findings)}, {"unchecked", findings_json(unchecked)}});
}

std::string site_changes(const Strings& changes, const Findings& findings) {
    return dump({{"changes", changes}, {"findings", findings_json(findings)}});
}

std::optional<Findings> findings_in(std::string_view text) {
    const Json json = Json::parse(text, nullptr, false);
    if (!json.is_object() || !json.contains("findings") || !json["findings"].is_array())
        return std::nullopt;
    Findings found;
    for (const Json& one : json["findings"]) {
        const auto text_of = [&](const char* key) {
            return one.contains(key) && one[key].is_string() ? one[key].get<std::string>() : "";
        };
        Severity severity = text_of("severity") == "error" ? Severity::error : Severity::warning;
        if (text_of("severity") == "note") severity = Severity::note;
        found.push_back(
            {text_of("rule"), severity,
             one.contains("line") && one["line"].is_number_integer() ? one["line"].get<int>() : 0,
             text_of("message"), text_of("fix")});
    }
    return found;
}

std::string sites(const std::vector<views::SiteJobs>& sites, Instant now) {
    Json json{{"jobs", Json::array()}, {"sites", Json::array()}};
    for (const views::SiteJobs& site : sites) {
        json["sites"].push_back({{"name", site.site}, {"error", or_null(site.problem)}});
        for (const JobView& view : site.jobs)
            json["jobs"].emplace_back(job_json(view, now))["site"] = site.site;
    }
    return dump(json);
}

std::string receipt(const Receipt& receipt) {
    Json json;
    json["id"] = receipt.id;
    json["queue"] = receipt.queue;
    json["findings"] = findings_json(receipt.findings);
    return dump(json);
}

std::string queue(const std::vector<JobView>& jobs, Instant now) {
    Json json;
    json["jobs"] = list_of(jobs, [&](const JobView& view) { return job_json(view, now); });
    return dump(json);
}

std::string page(const std::vector<JobView>& jobs, std::size_t total, std::int64_t tasks,
                 Instant now) {
    return dump(
        {{"total", total},
         {"tasks", tasks},
         {"now", timestamp(now)},
         {"jobs", list_of(jobs, [&](const JobView& view) { return job_json(view, now); })}});
}

std::string job(const std::vector<JobView>& tasks, Instant now) {
    if (tasks.front().job.tasks.empty()) return dump(job_json(tasks.front(), now));
    TaskCounter counter;
    for (const JobView& task : tasks) counter.add(task);

    Writer writer = Writer::for_array(counter.summary().value_or(TaskSummary{}), now);
    std::string text;
    for (const JobView& task : tasks) text += writer.add(task, now);
    return text + writer.finish();
}

std::string job_without_tasks(const TaskSummary& summary, Instant now) {
    return dump(whole_json(summary, now));
}

Writer Writer::for_queue() { return from_empty(queue({}, {})); }

Writer Writer::for_array(const TaskSummary& summary, Instant now) {
    Json json = whole_json(summary, now);
    json["array_jobs"] = Json::array();
    return from_empty(dump(json));
}

std::string Writer::add(const JobView& view, Instant now) {
    return add_item(dump(job_json(view, now)));
}

std::string results(const std::vector<ActResult>& results) {
    Json json;
    json["results"] = list_of(results, [](const ActResult& result) {
        Json one;
        one["job"] = result.job.text();
        one["error"] = result.error ? Json(result.error->message) : Json();
        return one;
    });
    return dump(json);
}

std::string variables(const Environment& variables) {
    Json json = Json::object();
    for (const auto& [name, value] : variables) json[name] = value;
    return dump(json);
}

std::string with_changed(const std::string& object, bool has_changed) {
    Json json = Json::parse(object);
    json["changed"] = has_changed;
    return dump(json);
}

std::string error(const Error& error) {
    Json json;
    json["error"] = error.message;
    json["file"] = or_null(error.file);
    json["line"] = or_null(error.place.line);
    json["text"] = or_null(error.source);
    json["fix"] = or_null(error.fix);
    json["unreachable"] = error.code == Code::unreachable;
    return dump(json);
}

}  // namespace berth::json
