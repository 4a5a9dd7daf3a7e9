// A job's attributes, for qstat -f.
#include <algorithm>

#include "base/format.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"
#include "model/wording.h"

namespace berth::pbs {
namespace {

std::string stamp(Instant at) { return format_time(at, "%a %b %e %H:%M:%S %Y"); }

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

// One chunk, on the node that it was given.
struct PlacedChunk {
    std::string node;
    int position = 0;  // among the job's chunks on that node
    int cpus = 0;
    std::int64_t gpus = 0;
    Mib memory = 0;
};

// An allocation has only each node's totals. The chunks are dealt out to the nodes again, in order.
// Empty if they do not come out even, as after a site has changed the request.
std::vector<PlacedChunk> chunks_dealt_out(const JobView& view) {
    const Allocation& allocation = view.job.attempt.allocation;
    std::vector<PlacedChunk> placed;
    std::vector<int> tasks_left;
    for (const NodeAllocation& held : allocation) tasks_left.push_back(held.tasks);
    std::vector<int> chunks_given(allocation.size());

    for (const Chunk& chunk : view.spec().resources.chunks) {
        std::size_t node = 0;
        for (int piece = 0; piece < chunk.count; ++piece) {
            while (node < allocation.size() &&
                   (tasks_left[node] < chunk.tasks ||
                    (!chunk.host.empty() && chunk.host != allocation[node].node)))
                ++node;
            if (node == allocation.size() || chunk.tasks == 0) return {};
            tasks_left[node] -= chunk.tasks;
            placed.push_back({allocation[node].node, chunks_given[node]++, chunk.cpus, chunk.gpus,
                              chunk.memory});
        }
    }
    return placed;
}

std::vector<PlacedChunk> placed_chunks(const JobView& view) {
    std::vector<PlacedChunk> placed;
    if (view.spec().dialect == Dialect::pbs) placed = chunks_dealt_out(view);
    if (!placed.empty()) return placed;

    for (const NodeAllocation& held : view.job.attempt.allocation)
        placed.push_back({held.node, 0, held.cpus, std::ssize(held.gpus), held.memory});
    return placed;
}

std::string exec_vnode(const JobView& view) {
    Strings vnodes;
    for (const PlacedChunk& chunk : placed_chunks(view)) {
        vnodes.push_back(
            formatted("({}:ncpus={}{}{})", chunk.node, chunk.cpus,
                      chunk.gpus > 0 ? formatted(":ngpus={}", chunk.gpus) : "",
                      chunk.memory > 0 ? formatted(":mem={}kb", chunk.memory * 1024) : ""));
    }
    return join(vnodes, "+");
}

void add_run(Block& block, const JobView& view, const Viewpoint& from) {
    const Job& job = view.job;
    if (!job.attempt.started) return;

    const Seconds elapsed = job.elapsed(from.now);
    block.add("exec_host", exec_host(view));
    block.add("exec_vnode", exec_vnode(view));
    block.add("resources_used.cpupercent",
              100 * job.usage().cpu_time / std::max(elapsed, Seconds{1}));
    block.add("resources_used.cput", cpu_time(job));
    block.add("resources_used.mem", formatted("{}kb", job.usage().peak_memory * 1024));
    block.add("resources_used.ncpus", view.cpus());
    block.add("resources_used.walltime", format_clock(elapsed));
    block.add("stime", stamp(*job.attempt.started));
    if (job.outcome) block.add("obittime", stamp(job.outcome->at));
    if (job.outcome) block.add("Exit_status", exit_status(view));
    if (job.attempt.script_pid != 0) block.add("session_id", job.attempt.script_pid);
    if (!view.restricted) block.add("jobdir", start_folder(view, from.cluster));
}

int substate_of(const Row& row) {
    const JobState state = row.view.job.state;
    switch (row.state) {
    case 'Q': return 10;
    case 'H': return 20;
    case 'W': return 30;
    case 'R': return 42;
    case 'S': return 43;
    case 'B': return 70;
    default: break;
    }
    if (state == JobState::cancelled) return 91;
    return state == JobState::completed || !row.tasks.empty() ? 92 : 93;
}

std::string label_or(const JobSpec& spec, std::string_view attribute, std::string_view otherwise) {
    const auto found = spec.labels.find(attribute);
    return found == spec.labels.end() ? std::string(otherwise) : found->second;
}

std::string mail_points(const JobSpec& spec) {
    const MailSettings& mail = spec.mail;
    const std::string asked = formatted("{}{}{}", mail.on_failure ? "a" : "",
                                        mail.on_begin ? "b" : "", mail.on_end ? "e" : "");
    return label_or(spec, "Mail_Points", asked.empty() ? "a" : asked);
}

// -P alone names the account that berth charges, but PBS shows only the project.
std::string account_name(const JobSpec& spec) {
    const bool is_project = variable(spec.labels, "project") == spec.account;
    return is_project && !spec.labels.contains("Account_Name") ? "" : spec.account;
}

void add_staging(Block& block, const JobSpec& spec) {
    for (const bool is_in : {true, false}) {
        Strings files;
        for (const FileTransfer& transfer : spec.staging.transfers) {
            if (is_in != (transfer.direction == FileTransfer::Direction::in)) continue;
            const std::string& host = transfer.storage_host;
            files.push_back(formatted("{}@{}:{}", transfer.job_path,
                                      host.empty() ? spec.submit_host : host,
                                      transfer.storage_path));
        }
        if (!files.empty()) block.add(is_in ? "stagein" : "stageout", join(files, ","));
    }
    if (spec.staging.uses_sandbox) block.add("sandbox", "PRIVATE");
    if (!spec.program.group.empty()) block.add("group_list", spec.program.group);
}

std::string_view ending_words(const Job& job) {
    if (!job.finished()) return "";
    if (job.state == JobState::completed) return " and finished";
    if (job.state == JobState::cancelled) return " and terminated";
    return job.state == JobState::timed_out ? " and exceeded resource walltime" : " and failed";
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
              formatted("Queued:{} Running:{} Exiting:{} Expired:{}", counts['Q'],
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

std::string hold_types(const JobView& view) {
    std::string types;
    if (view.job.held) types = view.job.operator_hold.empty() ? "u" : "o";
    if (view.wait == Wait::approval || view.wait == Wait::dependency ||
        view.wait == Wait::dependency_never)
        types += 's';
    return types.empty() ? "n" : types;
}

std::string project_of(const JobSpec& spec) {
    return label_or(spec, "project", spec.account.empty() ? kDefaultProject : spec.account);
}

std::int64_t priority_of(const JobSpec& spec) {
    const std::string text = variable(spec.labels, "Priority");
    return to_number(trim(text, "-")).value_or(0) * (text.starts_with('-') ? -1 : 1);
}

Instant changed_at(const JobView& view) {
    const Job& job = view.job;
    return job.outcome ? job.outcome->at : job.attempt.started.value_or(view.submission->submitted);
}

std::optional<Instant> eligible_at(const Row& row) {
    if (row.state == 'H' || row.state == 'W') return std::nullopt;
    return row.view.submission->eligible.value_or(row.view.submission->submitted);
}

std::string exec_host(const JobView& view) {
    Strings hosts;
    for (const PlacedChunk& chunk : placed_chunks(view)) {
        hosts.push_back(formatted("{}/{}{}", chunk.node, chunk.position,
                                  chunk.cpus > 1 ? formatted("*{}", chunk.cpus) : ""));
    }
    return join(hosts, "+");
}

std::string comment(const Row& row) {
    const Job& job = row.view.job;
    if (row.state == 'B') return "Job Array Began";
    if (row.state == 'F' && !row.tasks.empty()) return "Job Array Finished";
    if (job.attempt.started)
        return formatted("{}{}{}",
                         format_time(*job.attempt.started, "Job run at %a %b %d at %H:%M on "),
                         exec_vnode(row.view), ending_words(job));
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
    add_given("Account_Name", account_name(spec));
    block.add("Checkpoint", label_or(spec, "Checkpoint", "u"));
    block.add("ctime", stamp(view.submission->submitted));
    block.add("qtime", stamp(view.submission->submitted));
    add_given("depend", depend_text(view, from.cluster));
    if (spec.not_before) block.add("Execution_Time", stamp(*spec.not_before));
    block.add("Hold_Types", hold_types(view));
    add_streams(block, view, from);
    block.add("Keep_Files", label_or(spec, "Keep_Files", "n"));
    add_given("Remove_Files", variable(spec.labels, "Remove_Files"));
    block.add("Mail_Points", mail_points(spec));
    block.add("mtime", stamp(changed_at(view)));
    add_given("Mail_Users", join(spec.mail.addresses, ","));
    add_given("Submit_arguments", spec.program.command);
    block.add("Priority", priority_of(spec));
    block.add("Rerunable", spec.requeue.value_or(true) ? "True" : "False");

    std::ranges::move(resource_list(view).attributes, std::back_inserter(block.attributes));
    add_run(block, view, from);
    add_staging(block, spec);
    block.add("substate", substate_of(row));
    const Attribute::Variables variables{{"PBS_O_WORKDIR", spec.submit_folder},
                                         {"PBS_O_QUEUE", spec.queue},
                                         {"PBS_O_HOST", spec.submit_host}};
    block.attributes.push_back({"Variable_List", variables});
    block.add("comment", comment(row));
    if (const auto eligible = eligible_at(row)) block.add("etime", stamp(*eligible));
    block.add("run_count", view.job.restarts + (view.job.attempt.started ? 1 : 0));
    if (view.forecast) block.add("estimated.start_time", stamp(view.forecast->start));
    if (!row.tasks.empty()) add_array(block, row);
    if (!view.job.tasks.empty()) {
        block.add("array_id", job_id({.id = view.job.submission}, true, from.cluster));
        block.add("array_index", view.job.tasks.first());
    }
    block.add("project", project_of(spec));
    block.add("Submit_Host", spec.submit_host);
    return block;
}

}  // namespace berth::pbs
