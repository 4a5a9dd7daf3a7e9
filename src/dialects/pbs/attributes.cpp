// A job's attributes, for qstat -f.
#include <algorithm>

#include "base/format.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"
#include "model/wording.h"

namespace berth::pbs {
namespace {

std::string stamp(Instant at) { return format_time(at, "%a %b %e %H:%M:%S %Y"); }

std::string amounts(int cpus, std::int64_t gpus, Mib memory) {
    return formatted("ncpus={}{}{}", cpus, gpus > 0 ? formatted(":ngpus={}", gpus) : "",
                     memory > 0 ? ":mem=" + size_text(memory) : "");
}

// What another dialect gave for each host is shown with each chunk, where that is the same thing.
std::string select_text(const Resources& resources) {
    const bool by_host = resources.hosts() == resources.pieces();
    Strings chunks;
    for (const Chunk& chunk : resources.chunks) {
        const int gpus = chunk.gpus + (by_host ? resources.gpus_per_host : 0);
        const Mib memory = chunk.memory + (by_host ? resources.memory_per_host : 0) +
                           (resources.memory_per_cpu * chunk.cpus);
        chunks.push_back(formatted("{}:{}{}{}", chunk.count, amounts(chunk.cpus, gpus, memory),
                                   chunk.tasks == 1 ? "" : formatted(":mpiprocs={}", chunk.tasks),
                                   chunk.host.empty() ? "" : ":host=" + chunk.host));
    }
    return join(chunks, "+");
}

std::string place_text(const Resources& resources) {
    std::string place = resources.spread == Spread::scatter ? "scatter" : "free";
    if (resources.spread == Spread::pack) place = "pack";
    return resources.exclusive ? place + ":excl" : place;
}

std::string depend_text(const JobView& view, std::string_view server) {
    Strings terms;
    each_leaf(view.spec().dependency, [&](const Condition& condition) {
        if (condition.milestone == Milestone::appointed)
            terms.push_back(formatted("on:{}", condition.at_least.value_or(1)));
        if (condition.job.id == 0) return;
        std::string_view type = condition.milestone == Milestone::started ? "after" : "afterany";
        if (condition.milestone == Milestone::succeeded) type = "afterok";
        if (condition.milestone == Milestone::failed) type = "afternotok";
        terms.push_back(formatted("{}:{}", type, job_id(condition.job, false, server)));
    });
    return join(terms, ",");
}

std::string hold_types(const JobView& view) {
    std::string types;
    if (view.job.held) types = view.job.operator_hold.empty() ? "u" : "o";
    if (view.wait == Wait::approval || view.wait == Wait::dependency ||
        view.wait == Wait::dependency_never)
        types += 's';
    return types.empty() ? "n" : types;
}

void add_streams(Block& block, const JobView& view, const Viewpoint& from) {
    const JobSpec& spec = view.spec();
    const Logs logs = from.logs_of(view);
    if (logs.output.path.empty()) return;
    block.add("Error_Path",
              spec.submit_host + ":" + (logs.error.path.empty() ? logs.output : logs.error).path);
    const char* joined = spec.streams.joined_into_error ? "eo" : "oe";
    block.add("Join_Path", spec.streams.joined ? joined : "n");
    block.add("Output_Path", spec.submit_host + ":" + logs.output.path);
}

void add_request(Block& block, const JobView& view) {
    const Resources& resources = view.spec().resources;
    if (resources.memory() > 0) block.add("Resource_List.mem", size_text(resources.memory()));
    block.add("Resource_List.ncpus", view.cpus());
    if (view.gpus() > 0) block.add("Resource_List.ngpus", view.gpus());
    block.add("Resource_List.nodect", resources.pieces());
    block.add("Resource_List.place", place_text(resources));
    block.add("Resource_List.select", select_text(resources));
    if (const auto& limit = view.spec().time_limit)
        block.add("Resource_List.walltime", format_clock(*limit));
}

void add_run(Block& block, const Job& job, Instant now) {
    if (!job.attempt.started) return;
    Strings vnodes;
    for (const NodeAllocation& node_allocation : job.attempt.allocation)
        vnodes.push_back(formatted("({}:{})", node_allocation.node,
                                   amounts(node_allocation.cpus, std::ssize(node_allocation.gpus),
                                           node_allocation.memory)));
    block.add("exec_host", exec_host(job));
    block.add("exec_vnode", join(vnodes, "+"));
    block.add("resources_used.cput", cpu_time(job));
    block.add("resources_used.mem", formatted("{}kb", job.usage().peak_memory * 1024));
    block.add("resources_used.walltime", format_clock(job.elapsed(now)));
    block.add("stime", stamp(*job.attempt.started));
    if (job.outcome) block.add("obittime", stamp(job.outcome->at));
    if (job.outcome) block.add("Exit_status", exit_status(job));
}

void add_array(Block& block, const Row& row) {
    std::map<char, int> counts;
    Strings remaining;
    bool failed = false;
    for (const JobView* task : row.tasks) {
        const bool waits = task->job.state == JobState::pending;
        counts[waits ? 'Q' : state_of(*task)] += task->job.size();
        if (waits) remaining.push_back(task->job.tasks.text());
        failed = failed || task->job.state != JobState::completed;
    }

    block.add("array", "True");
    block.add("array_state_count",
              formatted("Queued:{} Running:{} Exiting:{} Expired:{} ", counts['Q'],
                        counts['R'] + counts['S'], counts['E'], counts['X']));
    block.add("array_indices_submitted", row.view.spec().array.text());
    block.add("array_indices_remaining", remaining.empty() ? "-" : join(remaining, ","));
    if (row.view.spec().array_limit > 0) block.add("max_run_subjobs", row.view.spec().array_limit);
    if (row.state == 'F') block.add("Exit_status", failed ? 1 : 0);
}

}  // namespace

std::string cpu_time(const Job& job) {
    return format_clock(std::chrono::floor<Seconds>(job.usage().cpu_time));
}

std::string exec_host(const Job& job) {
    Strings hosts;
    for (const NodeAllocation& node_allocation : job.attempt.allocation)
        hosts.push_back(
            formatted("{}/0{}", node_allocation.node,
                      node_allocation.cpus > 1 ? formatted("*{}", node_allocation.cpus) : ""));
    return join(hosts, "+");
}

std::string comment(const Row& row) {
    const Job& job = row.view.job;
    if (row.state == 'B') return "Job Array Began";
    if (row.state == 'F' && !row.tasks.empty()) return "Job Array Finished";
    if (job.attempt.started)
        return format_time(*job.attempt.started, "Job run at %a %b %d at %H:%M on ") +
               exec_host(job);
    if (job.finished()) return "Job deleted";
    return formatted("{}: {}",
                     row.view.wait == Wait::dependency_never ? "Can Never Run" : "Not Running",
                     explain_wait(row.view));
}

Block job_block(const Row& row, const Viewpoint& from) {
    const JobView& view = row.view;
    const JobSpec& spec = view.spec();
    Block block{row.id};
    const auto add_given = [&](const char* key, const std::string& value) {
        if (!value.empty()) block.add(key, value);
    };
    block.add("Job_Name", spec.name);
    block.add("Job_Owner", view.submission->owner.name + "@" + spec.submit_host);
    block.add("job_state", std::string(1, row.state));
    block.add("queue", spec.queue);
    block.add("server", from.cluster);
    add_given("Account_Name", spec.account);
    block.add("ctime", stamp(view.submission->submitted));
    block.add("qtime", stamp(view.submission->submitted));
    add_given("depend", depend_text(view, from.cluster));
    if (spec.not_before) block.add("Execution_Time", stamp(*spec.not_before));
    block.add("Hold_Types", hold_types(view));
    add_streams(block, view, from);
    add_given("Mail_Users", join(spec.mail.addresses, ","));
    add_given("Submit_arguments", spec.program.command);
    block.add("Priority", 0);
    block.add("Rerunable", spec.requeue.value_or(true) ? "True" : "False");

    add_request(block, view);
    add_run(block, view.job, from.now);
    const Attribute::Variables variables{{"PBS_O_WORKDIR", spec.submit_folder},
                                         {"PBS_O_QUEUE", spec.queue},
                                         {"PBS_O_HOST", spec.submit_host}};
    block.attributes.push_back({"Variable_List", variables});
    block.add("comment", comment(row));
    block.add("run_count", view.job.restarts + (view.job.attempt.started ? 1 : 0));
    if (view.forecast) block.add("estimated.start_time", stamp(view.forecast->start));
    if (!row.tasks.empty()) add_array(block, row);
    if (!view.job.tasks.empty()) {
        block.add("array_id", job_id({.id = view.job.submission}, true, from.cluster));
        block.add("array_index", view.job.tasks.first());
    }
    block.add("project", spec.account.empty() ? "_pbs_project_default" : spec.account);
    return block;
}

}  // namespace berth::pbs
