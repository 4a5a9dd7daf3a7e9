#include <algorithm>
#include <set>

#include "base/format.h"
#include "client/remote/pbs.h"
#include "client/remote/pbs_json.h"
#include "os/clock.h"

namespace berth::remote::pbs_text {
namespace {

constexpr int kSignalBase = 256;
constexpr std::string_view kTerminatedSubstate = "91";

// From qstat -f, qstat -Qf or pbsnodes -a. Each block starts with a line that starts with
// `heading`, and the rest of that line is under the empty key. Any other line that is not indented
// belongs to a value with a newline in it.
std::vector<Record> blocks_in(std::string_view listing, std::string_view heading) {
    std::vector<Record> blocks;
    // A long value goes on after a tab.
    const std::string unwrapped = replaced(listing, "\n\t", "");
    for (const auto line : split(unwrapped, "\n")) {
        const auto [key, value, has_value] = cut(line, '=');
        if (line.starts_with(' ')) {
            if (has_value && !blocks.empty()) blocks.back().emplace(trim(key), trim(value));
        } else if (!line.empty() && line.starts_with(heading)) {
            blocks.push_back({{"", std::string(trim(line.substr(heading.size())))}});
        }
    }
    return blocks;
}

std::optional<Instant> stamp_in(const Record& record, std::string_view key) {
    return utc_time_in(variable(record, key), "%a %b %d %H:%M:%S %Y");
}

std::optional<Seconds> clock_in(const Record& record, std::string_view key) {
    return to_clock(variable(record, key), Seconds{1}, 3);
}

std::string path_in(const Record& record, std::string_view key) {
    const std::string place = variable(record, key);
    return replaced(replaced(cut(place, ':').after, "%", "%%"), "^array_index^", "%a");
}

// `letter` is o or e. With qsub -k, but without its d, a stream stays in the job's own folder.
std::string stream_path(const Record& record, const JobRef& ref, char letter) {
    const std::string kept = variable(record, "Keep_Files");
    if (!contains(kept, {&letter, 1}) || contains(kept, "d") || !record.contains("jobdir"))
        return path_in(record, letter == 'o' ? "Output_Path" : "Error_Path");

    const std::string start = variable(record, "jobdir") + "/" + variable(record, "Job_Name");
    return formatted("{}.{}%A{}", replaced(start, "%", "%%"), letter,
                     ref.tasks.empty() ? "" : ".%a");
}

std::string work_folder(const Record& record) {
    if (record.contains("Variable_List.PBS_O_WORKDIR"))
        return variable(record, "Variable_List.PBS_O_WORKDIR");

    constexpr std::string_view kName = "PBS_O_WORKDIR=";
    const std::string list = replaced(variable(record, "Variable_List"), "\\,", "\n");
    const std::size_t at = list.find(kName);
    return at == std::string::npos
               ? ""
               : replaced(cut(list.substr(at + kName.size()), ',').before, "\n", ",");
}

void read_ending(const Record& record, Listed& listed) {
    const std::string text = variable(record, "Exit_status");
    const auto at = stamp_in(record, record.contains("obittime") ? "obittime" : "mtime");
    const int number = count_in(trim(text, "-"));
    const bool was_deleted = variable(record, "substate") == kTerminatedSubstate ||
                             variable(record, "comment").ends_with("terminated");
    // Without job history, a finished subjob is listed with neither its host nor its status.
    const bool may_have_run = listed.job.attempt.started || variable(record, "job_state") == "X";

    if (text.empty() && may_have_run && !was_deleted) {
        listed.finish(JobState::ended, {}, at);
    } else if (text.empty() || !listed.job.attempt.started) {
        listed.finish(JobState::cancelled, {}, at);
    } else if (text == "-29" || text == "-28") {
        listed.finish(JobState::timed_out, {}, at);
    } else if (text == "-27" || text == "-26") {
        listed.finish(JobState::out_of_memory, {}, at);
    } else if (text.starts_with('-')) {
        listed.finish(JobState::failed, {1}, at);
    } else if (was_deleted || number == kSignalBase + SIGTERM) {
        listed.finish(JobState::cancelled, {0, SIGTERM}, at);
    } else {
        listed.finish(
            number == 0 ? JobState::completed : JobState::failed,
            number > kSignalBase ? ExitStatus{0, number - kSignalBase} : ExitStatus{number}, at);
    }
}

void read_progress(const Record& record, char state, Listed& listed) {
    if (contains("RESUFX", {&state, 1})) {
        for (const auto& slot : items(variable(record, "exec_host"), "+")) {
            if (!is_among(cut(slot, '/').before, listed.hosts))
                listed.hosts.emplace_back(cut(slot, '/').before);
        }
        if (!listed.hosts.empty())
            listed.job.attempt.started =
                stamp_in(record, "stime").value_or(listed.submission.submitted);
        listed.job.state = JobState::running;
        if (state == 'S' || state == 'U') listed.job.attempt.suspension = Suspension::by_operator;
        if (state == 'F' || state == 'X') read_ending(record, listed);
        return;
    }

    const std::string holds = variable(record, "Hold_Types");
    const std::string comment = state == 'B' ? "" : variable(record, "comment");
    if (state == 'W') listed.wait = Wait::start_time;
    if (state == 'H')
        listed.wait = record.contains("depend") ? Wait::dependency : Wait::held_by_operator;
    if (contains(holds, "u")) listed.wait = Wait::held;
    if (contains(comment, "Insufficient amount")) listed.wait = Wait::resources;
    listed.reason = comment.empty() ? "" : "PBS says " + comment;
    listed.start = stamp_in(record, "estimated.start_time");
}

Listed listed_job(const Record& record, const JobRef& ref, char state) {
    const std::string folder = work_folder(record);
    const std::string join = variable(record, "Join_Path");
    const std::string project = replaced(variable(record, "project"), "_pbs_project_default", "");
    Listed listed{
        .job = {.id = task_id(ref.id, ref.tasks), .submission = ref.id, .tasks = ref.tasks},
        .submission =
            {.owner = {.name = std::string(cut(variable(record, "Job_Owner"), '@').before)},
             .submitted = stamp_in(record, "ctime").value_or(now()),
             .spec = {.dialect = Dialect::pbs,
                      .name = variable(record, "Job_Name"),
                      .queue = variable(record, "queue"),
                      .account = record.contains("Account_Name") ? variable(record, "Account_Name")
                                                                 : project,
                      .time_limit = clock_in(record, "Resource_List.walltime"),
                      .program = {.command = variable(record, "Submit_arguments"),
                                  .folder = folder},
                      .streams = {.output = stream_path(record, ref, join == "eo" ? 'e' : 'o'),
                                  .error = join == "oe" || join == "eo"
                                               ? ""
                                               : stream_path(record, ref, 'e')},
                      .submit_folder = folder}},
        .nodes = contains(variable(record, "Resource_List.place"), "scatter")
                     ? count_in(variable(record, "Resource_List.nodect"))
                     : 1,
        .cpus = count_in(variable(record, "Resource_List.ncpus")),
        .gpus = count_in(variable(record, "Resource_List.ngpus")),
        .memory = size_in(variable(record, "Resource_List.mem"), SizeUnit::bytes)};
    read_progress(record, state, listed);
    return listed;
}

NodeView pbs_node(const Record& record) {
    const auto has = [&](std::string_view name) {
        return variable(record, formatted("resources_available.{}", name));
    };
    const auto gave = [&](std::string_view name) {
        return variable(record, formatted("resources_assigned.{}", name));
    };
    const std::string name = variable(record, "");
    const std::string state = variable(record, "state");
    NodeView view{
        .node = {.name = name,
                 .hardware = {.cpus = count_in(has("ncpus")),
                              .memory = size_in(has("mem"), SizeUnit::bytes),
                              .gpus = unnumbered_gpus(
                                  name,
                                  has("gpu_model").empty() ? has("gpu_type") : has("gpu_model"),
                                  count_in(has("ngpus")), count_in(gave("ngpus")))},
                 .online = !contains(state, "down") && !contains(state, "unknown")},
        .queues = items(variable(record, "queue") + "," + has("Qlist")),
        .used_cpus = count_in(gave("ncpus")),
        .used_memory = size_in(gave("mem"), SizeUnit::bytes)};
    if (contains(state, "offline")) view.node.drained = variable(record, "comment");
    for (const auto& [key, value] : record) {
        if (key.starts_with("resources_available.") && value == "True")
            view.node.features.emplace_back(cut(key, '.').after);
    }
    return view;
}

void add_pbs_queue(const Record& record, const ClusterView& cluster, Import& import) {
    const std::string name = variable(record, "");
    if (lower(variable(record, "queue_type")).starts_with("route")) {
        import.left.push_back(
            formatted("queue {}: it routes to {}, so it is written as a queue of every node", name,
                      variable(record, "route_destinations")));
    }
    Queue queue{.name = name,
                .default_time = clock_in(record, "resources_default.walltime"),
                .max_time = clock_in(record, "resources_max.walltime")};
    for (const NodeView& view : cluster.nodes) {
        if (is_among(name, view.queues)) queue.nodes.push_back(view.node.name);
    }

    People allowed = items(variable(record, "acl_users"));
    for (const auto& group : items(variable(record, "acl_groups"))) allowed.push_back("@" + group);
    if (!allowed.empty()) queue.allow = allowed;
    import.queues.push_back(std::move(queue));
    for (const auto& [key, value] : record) {
        if (key == "resources_max.ngpus" || key == "resources_max.ncpus") {
            import.add_limit(name, key == "resources_max.ngpus" ? "max_gpus" : "max_cpus",
                             count_in(value));
        } else if (!key.ends_with(".walltime") &&
                   (key.starts_with("resources_m") || key.starts_with("resources_default") ||
                    key.starts_with("max_") || key.starts_with("default_chunk") ||
                    key == "Priority")) {
            import.left.push_back(formatted("queue {}: {} = {}", name, key, value));
        }
    }
}

}  // namespace

std::vector<JobView> jobs_of(const std::vector<Record>& records) {
    std::vector<JobView> views;
    std::set<std::string> seen;
    for (const Record& record : records) {
        const std::string id = variable(record, "");
        const std::string state = variable(record, "job_state");
        auto ref = JobRef::parse(id);
        if (!ref || state.empty() || seen.contains(id)) continue;
        seen.insert(id);

        const bool is_array = contains(id, "[]");
        // The array's own block stands for the tasks that wait.
        if (!ref->tasks.empty() && contains("QHW", state)) continue;
        if (is_array) {
            const std::string waiting = variable(record, "array_indices_remaining");
            if (waiting.empty() || !is_digit(waiting[0])) continue;
            ref->tasks = IndexSet::parse(waiting);
        }
        Listed listed =
            listed_job(record, *ref, is_array && contains("RE", state) ? 'B' : state[0]);
        if (is_array) listed.job.id = ref->id;
        views.push_back(listed.view());
    }
    return views;
}

std::vector<JobView> jobs_in(std::string_view listing) {
    if (const auto records = json_jobs_in(listing)) return jobs_of(*records);

    const std::vector<Record> blocks = blocks_in(listing, "Job Id:");
    const auto has_state = [](const Record& block) { return block.contains("job_state"); };
    const bool is_whole =
        blocks.empty() ? trim(listing, " \n").empty() : std::ranges::all_of(blocks, has_state);
    if (!is_whole) fail(unreadable_answer("qstat", listing));
    return jobs_of(blocks);
}

ClusterView cluster_in(std::string_view nodes) {
    ClusterView cluster;
    for (const Record& record : blocks_in(nodes, "")) {
        if (!record.contains("state")) continue;
        for (const auto& queue : cluster.nodes.emplace_back(pbs_node(record)).queues) {
            if (cluster.find_queue(queue) == nullptr) cluster.queues.push_back({queue});
        }
    }
    if (cluster.nodes.empty()) fail(unreadable_answer("pbsnodes", nodes));
    return cluster;
}

Import import_from(std::string_view server, std::string_view queues, std::string_view nodes) {
    const ClusterView cluster = cluster_in(nodes);
    Import import{.kind = Dialect::pbs};
    import.add_nodes(cluster);
    for (const Record& record : blocks_in(server, "Server:")) {
        import.name = cut(variable(record, ""), '.').before;
        import.default_queue = variable(record, "default_queue");
        for (const auto& [key, value] : record) {
            if (key.starts_with("resources_m") || key.starts_with("resources_default") ||
                key.starts_with("max_run") || key.starts_with("max_queued"))
                import.left.push_back(formatted("the server's {} = {}", key, value));
        }
    }
    if (import.name.empty()) fail(unreadable_answer("qstat -Bf", server));

    for (const Record& record : blocks_in(queues, "Queue:")) add_pbs_queue(record, cluster, import);
    if (import.queues.empty()) fail(unreadable_answer("qstat -Qf", queues));

    import.left.emplace_back(
        "projects, fair share and hooks, which PBS shows only to its managers");
    return import;
}

}  // namespace berth::remote::pbs_text
