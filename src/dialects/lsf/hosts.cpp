// bqueues, bhosts and nodestat. They count slots, not jobs.
#include <algorithm>

#include "base/format.h"
#include "base/utf8.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"

namespace berth::lsf {
namespace {

std::string host_status(const NodeView& view, bool in_detail) {
    if (!view.node.online) return "unavail";
    const bool is_full = view.used_cpus + view.fenced_cpus >= view.node.hardware.cpus;
    if (view.node.takes_jobs() && !is_full) return "ok";
    if (!in_detail) return "closed";
    return view.node.takes_jobs() ? "closed_Full" : "closed_Adm";
}

Strings chosen_values(const Format& format, const Strings& row) {
    Strings values;
    for (const std::size_t at : format.chosen()) values.push_back(row.at(at));
    return values;
}

std::string details(const Sheet& sheet) {
    Strings blocks;
    for (const Strings& row : sheet.rows) {
        std::string& block = blocks.emplace_back(
            formatted("\n{}: {}\n", upper(cut(sheet.fields[0], '_').before), row[0]));
        for (std::size_t i = 1; i < row.size(); ++i) {
            if (!row[i].empty())
                block += formatted(" {:<15} {}\n", upper(sheet.fields[i]), printable(row[i]));
        }
    }
    return join(blocks, "");
}

// The CPUs that a node's jobs have kept busy, on average since each job started.
double mean_load(const std::vector<JobOnNode>& jobs_on_node, Instant now) {
    double load = 0;
    for (const auto& [view, node_allocation] : jobs_on_node) {
        const auto part =
            static_cast<std::size_t>(node_allocation - view->job.attempt.allocation.data());
        load += static_cast<double>(view->job.attempt.parts.at(part).cpu_time.count()) / 1000 /
                static_cast<double>(std::max(view->job.elapsed(now), Seconds{1}).count());
    }
    return load;
}

std::string_view nodestat_state(const NodeView& view) {
    if (!view.node.online) return "Down";
    if (!view.node.takes_jobs()) return view.used_cpus > 0 ? "Draining" : "Drained";
    if (view.used_cpus == 0) return "Idle";
    return view.used_cpus < view.node.hardware.cpus ? "Running" : "Busy";
}

std::string queue_status(const Queue& queue) {
    return formatted("{}:{}", queue.takes_jobs() ? "Open" : "Closed",
                     queue.starts_jobs() ? "Active" : "Inact");
}

}  // namespace

std::vector<const NodeView*> hosts_named(const ClusterView& cluster, const Strings& names,
                                         Sheet& sheet) {
    sheet.unknown = names;
    std::erase(sheet.unknown, cluster.name);
    const bool all = names.empty() || is_among(cluster.name, names);

    std::vector<const NodeView*> hosts;
    for (const NodeView& view : cluster.nodes) {
        const bool is_named = is_among(view.node.name, sheet.unknown);
        if (is_named || (all && view.node.role == Role::compute)) hosts.push_back(&view);
        std::erase(sheet.unknown, view.node.name);
    }
    return hosts;
}

Sheet queue_sheet(const ClusterView& cluster, const std::vector<JobView>& jobs,
                  const Strings& names) {
    Sheet sheet{.usual_format =
                    "queue_name:15 prio:-4 status:14 max:-4 jl/u:-4 jl/p:-4 jl/h:-4 njobs:-5 "
                    "pend:-5 run:-5 susp:-5",
                .fields = items("queue_name prio status max jl/u jl/p jl/h njobs pend run susp "
                                "max_runlimit default_runlimit users hosts description",
                                " "),
                .unknown = names};
    for (const Queue& queue : cluster.queues) {
        if (!names.empty() && !is_among(queue.name, names)) continue;
        std::erase(sheet.unknown, queue.name);

        std::int64_t pending = 0;
        std::int64_t running = 0;
        std::int64_t suspended = 0;
        for (const JobView& view : jobs) {
            if (view.spec().queue != queue.name) continue;
            const std::int64_t slots = std::int64_t{view.cpus()} * view.job.size();
            if (!view.job.on_node()) {
                pending += slots;
            } else if (view.job.is_suspended()) {
                suspended += slots;
            } else {
                running += slots;
            }
        }

        Strings hosts;
        for (const NodeView& view : cluster.nodes) {
            if (is_among(queue.name, view.queues)) hosts.push_back(view.node.name);
        }
        const auto minutes = [](std::optional<Seconds> time) {
            return time ? formatted("{}.0 min", time->count() / 60) : "";
        };
        sheet.rows.push_back(
            {queue.name, "30", queue_status(queue), "", "", "", "",
             std::to_string(pending + running + suspended), std::to_string(pending),
             std::to_string(running), std::to_string(suspended), minutes(queue.max_time),
             minutes(queue.default_time), join(queue.allow.value_or(People{"all"}), " "),
             join(hosts, " "), queue.summary});
    }
    return sheet;
}

Sheet host_sheet(const ClusterView& cluster, const std::vector<JobView>& jobs, const Strings& names,
                 bool in_detail) {
    Sheet sheet{
        .usual_format =
            in_detail
                ? "host_name:18 status:15 jl/u:-4 max:-6 njobs:-6 run:-6 ssusp:-6 ususp:-6 rsv:-6"
                : "host_name:18 status:12 jl/u:-4 max:-6 njobs:-6 run:-6 ssusp:-6 ususp:-6 rsv:-6",
        .fields = items(
            "host_name status jl/u max njobs run ssusp ususp rsv ngpus ngpus_alloc comments", " ")};
    auto jobs_on_node = jobs_by_node(jobs);
    for (const NodeView* view : hosts_named(cluster, names, sheet)) {
        const Hardware& hardware = view->node.hardware;
        int suspended = 0;
        for (const JobOnNode& job_on_node : jobs_on_node[view->node.name])
            suspended +=
                job_on_node.view->job.is_suspended() ? job_on_node.node_allocation->cpus : 0;
        sheet.rows.push_back(
            {view->node.name, host_status(*view, in_detail), "", std::to_string(hardware.cpus),
             std::to_string(view->used_cpus), std::to_string(view->used_cpus - suspended), "0",
             std::to_string(suspended), "0", std::to_string(hardware.gpus.size()),
             std::to_string(std::ssize(hardware.gpus) - free_gpus(*view)), trouble_of(view->node)});
    }
    return sheet;
}

Sheet gpu_sheet(const ClusterView& cluster, const Strings& names) {
    Sheet sheet{.usual_format = "host_name:18 gpu_id:-6 model:-24 njobs:-6",
                .fields = {"host_name", "gpu_id", "model", "njobs"}};
    for (const NodeView* view : hosts_named(cluster, names, sheet)) {
        for (const Gpu& gpu : view->node.hardware.gpus)
            sheet.rows.push_back({view->node.name, std::to_string(gpu.index),
                                  replaced(gpu.model, " ", ""),
                                  std::to_string(view->jobs_on(gpu).size())});
    }
    return sheet;
}

std::string sheet_text(const Sheet& sheet, const Settings& settings) {
    if (settings.has("l")) {
        if (is_among("prio", sheet.fields)) return queue_details(sheet);
        return is_among("rsv", sheet.fields) ? host_details(sheet) : details(sheet);
    }

    // A name or a count that is cut short would mislead, so the usual columns grow.
    Strings columns = items(sheet.usual_format, " ");
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto [name, layout, has_layout] = cut(columns[i], ':');
        auto widest = static_cast<std::size_t>(to_number(trim(layout, "-")).value_or(0));
        for (const Strings& row : sheet.rows) widest = std::max(widest, count_characters(row[i]));
        columns[i] = formatted("{}:{}{}", name, layout.starts_with('-') ? "-" : "", widest);
    }

    const Format format(settings.text("o").value_or(join(columns, " ")), sheet.fields);
    std::string text = settings.has("noheader") || sheet.rows.empty() ? "" : format.header();
    for (Strings row : sheet.rows) {
        // The usual table has a queue's priority in the middle of its column.
        if (sheet.fields[1] == "prio" && !settings.has("o")) row[1] += ' ';
        text += format.line(chosen_values(format, row));
    }
    return text;
}

std::vector<Record> sheet_records(const Sheet& sheet, const Settings& settings) {
    const Format format(settings.text("o").value_or(std::string(sheet.usual_format)), sheet.fields);
    std::vector<Record> records;
    records.reserve(sheet.rows.size());
    for (const Strings& row : sheet.rows)
        records.push_back(format.record(chosen_values(format, row)));
    return records;
}

std::string nodestat_listing(const ClusterView& cluster, const std::vector<JobView>& jobs,
                             const CommandLine& line, Instant now) {
    const bool with_features = line.settings.has("F");
    const bool with_gpus = line.settings.last_of({"g", "G"}) != nullptr;
    const std::string queue = line.operands.empty() ? cluster.default_queue : line.operands.front();
    if (cluster.find_queue(queue) == nullptr) fail({.code = Code::unknown_queue, .subject = queue});

    std::string text;
    const auto add = [&](const Strings& cells) {
        std::string row =
            formatted("{:<16} {:<9} {:>9} {:>7}", cells[0], cells[1], cells[2], cells[3]);
        if (with_gpus) row += formatted(" {:>5}  {:<22}", cells[4], cells[5]);
        if (with_features) row += formatted("  {:<8} {:>7}  {}", cells[6], cells[7], cells[8]);
        text += printable(trim_end(row, " ")) + "\n";
    };
    add({"Node", "State", "Procs", "Load", "GPUs", "GPU-Model", "Model", "Memory", "Feature"});
    auto jobs_on_node = jobs_by_node(jobs);
    for (const NodeView& view : cluster.nodes) {
        const Hardware& hardware = view.node.hardware;
        if (!is_among(queue, view.queues)) continue;
        add({view.node.name, std::string(nodestat_state(view)),
             formatted("{}:{}", hardware.cpus - view.used_cpus, hardware.cpus),
             formatted("{:.2f}", mean_load(jobs_on_node[view.node.name], now)),
             formatted("{}:{}", free_gpus(view), hardware.gpus.size()),
             hardware.gpus.empty() ? "-" : join(gpu_models(view.node), ","), hardware.architecture,
             format_size(hardware.memory), join(view.node.features, ",")});
    }
    return text;
}

}  // namespace berth::lsf
