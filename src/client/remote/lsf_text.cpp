#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "client/remote/lsf.h"
#include "dialects/translate/translate.h"
#include "os/clock.h"

namespace berth::remote::lsf_text {
namespace {

// The name is last, since it may hold the delimiter.
Strings job_fields(bool with_gpus) {
    return items(formatted("jobid jobindex stat user queue proj_name exec_host nreq_slot "
                           "{}submit_time start_time finish_time "
                           "run_time runtimelimit exit_code exit_reason pend_reason sub_cwd "
                           "exec_cwd output_file error_file "
                           "job_description job_name",
                           with_gpus ? "gpu_num " : ""),
                 " ");
}

Record row_of(std::string_view line, const Strings& fields) {
    Record record;
    for (const auto& field : fields) {
        const auto [value, rest, found] = &field == &fields.back() ? Cut{line} : cut(line, '^');
        record[field] = trim(value) == "-" ? "" : trim(value);
        line = rest;
    }
    return record;
}

std::optional<Instant> minute_in(const Record& record, std::string_view field) {
    const std::string text = variable(record, field);
    for (const char* pattern : {"%b %d %H:%M:%S %Y", "%b %d %H:%M:%S", "%b %d %H:%M"}) {
        if (const auto at = utc_time_in(text, pattern)) return at;
    }
    return std::nullopt;
}

// "90.0", "90.0/host" or "90.0 min".
std::optional<Seconds> minutes_in(std::string_view text) {
    const auto minutes = to_decimal(text.substr(0, text.find_first_of("/ ")));
    return minutes ? std::optional(Seconds{std::llround(*minutes * 60)}) : std::nullopt;
}

JobState lsf_ending(const Record& record, bool has_started) {
    const std::string why = variable(record, "exit_reason");
    if (contains(why, "MEMLIMIT") || contains(why, "memory usage limit"))
        return JobState::out_of_memory;
    if (contains(why, "RUNLIMIT") || contains(why, "run time limit")) return JobState::timed_out;
    if (contains(why, "TERM_OWNER") || contains(why, "TERM_ADMIN") || contains(why, "killed by") ||
        !has_started)
        return JobState::cancelled;
    return variable(record, "stat") == "DONE" ? JobState::completed : JobState::failed;
}

void read_lsf_progress(const Record& record, Listed& listed) {
    const std::string state = variable(record, "stat");
    if (state == "PEND" || state == "PSUSP" || state == "WAIT" || state == "PROV") {
        const std::string reason(trim(variable(record, "pend_reason"), " ;"));
        if (contains(reason, "ependency"))
            listed.wait = contains(reason, "never") ? Wait::dependency_never : Wait::dependency;
        if (state == "PSUSP") listed.wait = Wait::held;
        listed.reason = reason.empty() ? "" : "LSF says " + reason;
        return;
    }

    for (const auto& slot : items(variable(record, "exec_host"), ":")) {
        const std::string host = slot.substr(slot.find('*') + 1);
        if (!is_among(host, listed.hosts)) listed.hosts.push_back(host);
    }
    // Times come to the minute, and the run time to the second.
    const Seconds ran{to_number(cut(variable(record, "run_time"), ' ').before).value_or(0)};
    const bool has_ended = state == "DONE" || state == "EXIT";
    if (!listed.hosts.empty())
        listed.job.attempt.started =
            has_ended ? minute_in(record, "start_time").value_or(now() - ran) : now() - ran;
    listed.job.state = JobState::running;
    if (state.ends_with("SUSP")) listed.job.attempt.suspension = Suspension::by_operator;
    if (!has_ended) return;
    listed.finish(lsf_ending(record, listed.job.attempt.started.has_value()),
                  {count_in(variable(record, "exit_code"))},
                  listed.job.attempt.started ? *listed.job.attempt.started + ran
                                             : minute_in(record, "finish_time"));
}

Listed lsf_job(const Record& record) {
    const JobId id = to_number(variable(record, "jobid")).value_or(0);
    const auto index = static_cast<int>(
        std::min<std::int64_t>(to_number(variable(record, "jobindex")).value_or(0), kMaxIndex));
    const IndexSet tasks = index > 0 ? IndexSet::of({index}) : IndexSet{};
    const std::string name = variable(record, "job_name");
    const std::string folder =
        variable(record, variable(record, "exec_cwd").empty() ? "sub_cwd" : "exec_cwd");
    JobSpec spec{
        .dialect = Dialect::lsf,
        .name = index > 0 ? name.substr(0, name.rfind('[')) : name,
        .queue = variable(record, "queue"),
        .account = variable(record, "proj_name") == "default" ? "" : variable(record, "proj_name"),
        .comment = variable(record, "job_description"),
        .time_limit = minutes_in(variable(record, "runtimelimit")),
        .array = tasks,
        .program = {.folder = folder},
        .streams = {.output = variable(record, "output_file"),
                    .error = variable(record, "error_file")},
        .submit_folder = folder};
    spec.streams = log_patterns(spec);
    Listed listed{.job = {.id = task_id(id, tasks), .submission = id, .tasks = tasks},
                  .submission = {.owner = {.name = variable(record, "user")},
                                 .submitted = minute_in(record, "submit_time").value_or(now()),
                                 .spec = std::move(spec)},
                  .cpus = std::max(count_in(variable(record, "nreq_slot")), 1),
                  .gpus = count_in(variable(record, "gpu_num"))};
    read_lsf_progress(record, listed);
    return listed;
}

// Reads rows under a line of headings. A row that is one cell short continues the host above it.
std::vector<Record> table_in(std::string_view listing) {
    const Strings lines = items(listing, "\n");
    if (lines.empty() || !lines[0].starts_with("HOST_NAME")) return {};
    const Strings headings = items(lines[0], " ");
    std::vector<Record> rows;
    for (std::size_t i = 1; i < lines.size(); ++i) {
        Strings cells = items(lines[i], " ");
        if (cells.size() + 1 == headings.size() && !rows.empty())
            cells.insert(cells.begin(), rows.back()["HOST_NAME"]);
        Record& row = rows.emplace_back();
        for (std::size_t k = 0; k < cells.size(); ++k) {
            std::string& cell = row[headings[std::min(k, headings.size() - 1)]];
            cell += (cell.empty() ? "" : " ") + cells[k];
        }
    }
    return rows;
}

// From bqueues -l, with the fields of kQueueFormat. A limit is on the line below its name, in the
// same column.
std::vector<Record> queues_in_full(std::string_view listing) {
    std::vector<Record> queues;
    std::string_view above;
    bool is_default = false;
    for (const auto line : split(listing, "\n")) {
        const auto [heading, rest, has_colon] = cut(line, ':');
        if (heading == "QUEUE") queues.push_back({{"name", std::string(trim(rest))}});
        if (queues.empty()) continue;

        if (has_colon) is_default = heading == "DEFAULT LIMITS";
        if (heading == "HOSTS") queues.back()["hosts"] = replaced(rest, "/", "");
        const std::size_t column = above.find("RUNLIMIT");
        if (column < line.size() && !trim(above).starts_with("--"))
            queues.back()[is_default ? "default" : "max"] = trim(line.substr(column));
        above = line;
    }
    return queues;
}

std::vector<Record> queues_in(std::string_view listing) {
    std::vector<Record> queues = queues_in_full(listing);
    if (!queues.empty()) return queues;

    for (const auto& line : items(listing, "\n")) {
        if (contains(line, "^"))
            queues.push_back(row_of(line, {"name", "max", "default", "hosts"}));
    }
    return queues;
}

void add_lsf_queues(std::string_view listing, ClusterView& cluster) {
    for (const Record& record : queues_in(listing)) {
        Queue& queue = cluster.queues.emplace_back(
            Queue{.name = variable(record, "name"),
                  .default_time = minutes_in(variable(record, "default")),
                  .max_time = minutes_in(variable(record, "max"))});
        for (const auto& host : items(variable(record, "hosts"), " "))
            queue.nodes.emplace_back(host.substr(0, host.find_first_of("+!")));
        if (is_among("all", queue.nodes)) queue.nodes.clear();
        for (NodeView& view : cluster.nodes) {
            if (queue.nodes.empty() || is_among(view.node.name, queue.nodes))
                view.queues.push_back(queue.name);
        }
    }
}

}  // namespace

std::string job_format(bool with_gpus) {
    return join(job_fields(with_gpus), " ") + " delimiter='^'";
}

bool is_about_no_job(std::string_view line) {
    return line.ends_with("job found") ||
           (line.starts_with("Job ") && line.ends_with("is not found"));
}

std::vector<JobView> jobs_in(std::string_view listing, bool with_gpus) {
    const Strings fields = job_fields(with_gpus);
    std::vector<JobView> views;
    struct WaitingTasks {
        Listed first;
        std::vector<int> indices;
    };
    std::map<std::pair<JobId, Wait>, WaitingTasks> waiting;
    bool has_other_lines = false;
    for (const auto& line : items(listing, "\n")) {
        const Listed listed = lsf_job(row_of(line, fields));
        const Job& job = listed.job;
        if (job.submission == 0) {
            has_other_lines = has_other_lines || !is_about_no_job(line);
            continue;
        }
        if (std::ranges::count(line, '^') < 2) fail(unreadable_answer("bjobs", line));
        if (job.state == JobState::pending && !job.tasks.empty()) {
            WaitingTasks& group = waiting[{job.submission, listed.wait}];
            if (group.indices.empty()) group.first = listed;
            group.indices.push_back(job.tasks.first());
        } else {
            views.push_back(listed.view());
        }
    }

    for (auto& [key, group] : waiting) {
        std::ranges::sort(group.indices);
        group.first.job.tasks = IndexSet::of(group.indices);
        views.push_back(group.first.view());
    }
    if (views.empty() && has_other_lines) fail(unreadable_answer("bjobs", listing));
    return views;
}

ClusterView cluster_in(const HostListings& listings) {
    ClusterView cluster;
    std::map<std::string, std::size_t> positions;
    for (const Record& row : table_in(listings.slots)) {
        const std::string state = variable(row, "STATUS");
        positions[variable(row, "HOST_NAME")] = cluster.nodes.size();
        NodeView& view = cluster.nodes.emplace_back(
            NodeView{.node = {.name = variable(row, "HOST_NAME"),
                              .hardware = {.cpus = count_in(variable(row, "MAX"))},
                              .online = !state.starts_with("un")},
                     .used_cpus = count_in(variable(row, "NJOBS"))});
        if (state == "closed_Adm" || state == "closed_Lock") view.node.drained = state;
    }

    if (cluster.nodes.empty()) fail(unreadable_answer("bhosts", listings.slots));

    const auto each_host = [&](const std::string& listing, const auto& visit) {
        for (const Record& row : table_in(listing)) {
            if (positions.contains(variable(row, "HOST_NAME")))
                visit(row, cluster.nodes[positions.at(variable(row, "HOST_NAME"))].node);
        }
    };
    each_host(listings.gpus, [](const Record& row, Node& node) {
        node.hardware.gpus.push_back(
            {.uuid = formatted("{}/{}", node.name, node.hardware.gpus.size()),
             .model = variable(row, "MODEL"),
             .index = -1,
             .occupied = count_in(variable(row, "NJOBS")) > 0});
    });
    each_host(listings.hardware, [](const Record& row, Node& node) {
        node.hardware.memory = size_in(variable(row, "maxmem"), SizeUnit::mib);
        node.features = items(variable(row, "RESOURCES"), "() ");
    });
    add_lsf_queues(listings.queues, cluster);
    return cluster;
}

}  // namespace berth::remote::lsf_text
