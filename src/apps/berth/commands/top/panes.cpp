#include "apps/berth/commands/top/panes.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "apps/berth/commands/top/screen.h"
#include "base/format.h"
#include "base/host_list.h"
#include "base/utf8.h"
#include "client/views/gpu_status.h"
#include "client/views/wording.h"

namespace berth::cli {
namespace {

const GpuHolder* holder_of(const NodeView& view, const Gpu& gpu) {
    const auto found = std::ranges::find(view.holders, gpu.uuid, &GpuHolder::uuid);
    return found == view.holders.end() ? nullptr : &*found;
}

// The state of a GPU that no job holds.
std::pair<std::string, Colour> unheld_state(const NodeView& view, const Gpu& gpu) {
    if (!gpu.fault.empty()) return {"fenced", Colour::red};
    if (gpu.occupied) return {"in use", Colour::yellow};
    if (!view.node.takes_jobs()) return {std::string(views::state_of(view.node)), Colour::red};
    if (view.reservation) return {"reserved", Colour::yellow};
    return {"free", Colour::green};
}

std::string bar(std::int64_t part, std::int64_t whole, int length, const Look& look) {
    const std::int64_t filled =
        whole <= 0 ? 0 : std::min<std::int64_t>(((part * length) + (whole / 2)) / whole, length);
    std::string text;
    for (int i = 0; i < length; ++i)
        text +=
            std::array{".", "#", "·", "█"}.at((look.is_unicode ? 2U : 0U) + (i < filled ? 1U : 0U));
    return text;
}

// One character for a level.
std::string_view level(std::int64_t part, std::int64_t whole, const Look& look) {
    constexpr std::array<std::string_view, 16> kLevels{"_", "1", "2", "4", "5", "6", "8", "9",
                                                       "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    return kLevels.at((look.is_unicode ? 8U : 0U) +
                      static_cast<std::size_t>(
                          whole <= 0 ? 0 : std::clamp<std::int64_t>(part * 8 / whole, 0, 7)));
}

std::string short_size(Mib size) {
    return size < 1024 ? formatted("{}M", size) : formatted("{}G", (size + 512) / 1024);
}

// The nodes that the filter names, or that run a job that passes it.
std::vector<const NodeView*> shown_nodes(const Snapshot& snapshot, const Look& look) {
    std::vector<const NodeView*> nodes;
    for (const NodeView& view : snapshot.cluster.nodes) {
        std::string text = view.node.name + " " + join(view.queues, " ");
        for (const Gpu& gpu : view.node.hardware.gpus)
            text += " " + gpu.model +
                    (holder_of(view, gpu) == nullptr ? " " + unheld_state(view, gpu).first : "");
        const auto is_in_text = [&](const std::string& word) { return mentions(text, word); };
        const bool is_named =
            !look.filter.only_own && std::ranges::all_of(look.filter.words, is_in_text);
        const bool runs_picked_job = snapshot.nodes_of_picked_jobs.contains(view.node.name);
        if (view.node.role == Role::compute && (is_named || runs_picked_job))
            nodes.push_back(&view);
    }
    return nodes;
}

std::size_t name_width(const std::vector<const NodeView*>& nodes) {
    std::size_t widest = 4;
    for (const NodeView* view : nodes) widest = std::max(widest, count_characters(view->node.name));
    return std::min<std::size_t>(widest, 14);
}

Colour colour_of_load(const Gpu& gpu, const views::GpuStatus& status) {
    if (!gpu.fault.empty()) return Colour::red;
    return status.is_idle || status.is_hung ? Colour::yellow : Colour::cyan;
}

std::string load_figure(const views::GpuStatus& status) {
    if (status.is_hung) return "hung";
    if (status.is_idle) return "idle";
    return status.busy ? formatted("{}%", *status.busy) : "?";
}

// What is said after the figures of a GPU that jobs hold.
void add_gpu_remarks(ScreenLine& line, const Gpu& gpu, const views::GpuStatus& status) {
    if (!gpu.fault.empty()) line.add(" fenced", Colour::red);
    if (status.shared > 0)
        line.add(formatted(" {} shared", short_size(status.shared)), Colour::dim);
}

// A slice is known by its profile, which comes last in its model's name.
std::string short_model(const Gpu& gpu) {
    return gpu.slice ? gpu.model.substr(gpu.model.rfind(' ') + 1)
                     : replaced(gpu.model, "NVIDIA ", "");
}

ScreenLine gpu_line(const NodeView& view, const Gpu& gpu, std::size_t names, const Look& look) {
    ScreenLine line;
    line.cell(
        &gpu == view.node.hardware.gpus.data() || !look.filter.words.empty() ? view.node.name : "",
        names, Colour::bold);
    line.figure(gpu.index < 0 ? "-" : std::to_string(gpu.index), 3)
        .cell(short_model(gpu), 9, Colour::dim);
    const views::GpuStatus status = views::status_of(view, gpu);
    if (status.first == nullptr)
        return line.add(unheld_state(view, gpu).first, unheld_state(view, gpu).second);
    line.cell(status.jobs > 1 ? counted(status.jobs, "job") : status.first->job.text(), 8)
        .cell(status.first->user, 9);

    if (status.memory) {
        const Mib memory = *status.memory;
        const Colour colour = colour_of_load(gpu, status);
        line.cell(status.busy ? bar(*status.busy, 100, 10, look) : "", 10, colour)
            .figure(load_figure(status), 4, colour)
            .add(" ")
            .cell(bar(memory, gpu.memory, 5, look), 5, Colour::dim)
            .add(short_size(memory) + (gpu.memory > 0 ? "/" + short_size(gpu.memory) : ""));
    } else {
        line.add("not measured", Colour::dim);
    }
    add_gpu_remarks(line, gpu, status);
    return line;
}

ScreenLine node_line(const NodeView& view, std::size_t names, std::size_t each, const Look& look) {
    const Hardware& hardware = view.node.hardware;
    ScreenLine line;
    line.cell(view.node.name, names, view.node.takes_jobs() ? Colour::bold : Colour::red);
    line.figure(formatted("{}%", 100 * std::int64_t{view.used_cpus} / std::max(hardware.cpus, 1)),
                4, Colour::dim);
    if (hardware.gpus.empty())
        return line.add(view.node.takes_jobs() ? "no GPUs" : views::state_of(view.node),
                        Colour::dim);
    for (const Gpu& gpu : hardware.gpus) {
        const views::GpuStatus status = views::status_of(view, gpu);
        if (status.first == nullptr) {
            line.cell(first_characters(unheld_state(view, gpu).first, each), each,
                      unheld_state(view, gpu).second);
            continue;
        }
        const Colour colour = colour_of_load(gpu, status);
        if (status.memory) {
            line.add(status.busy ? level(*status.busy, 100, look) : "?", colour);
            line.add(level(*status.memory, gpu.memory, look), Colour::dim);
        }
        const std::size_t room = each - (status.memory ? 2 : 0);
        line.cell(first_characters(status.first->user, room), room,
                  colour == Colour::cyan ? Colour::plain : colour);
    }
    return line;
}

std::string brief_status(const JobView& view, Instant at) {
    if (view.job.on_node()) {
        const auto load = views::present_gpu_load(view.job);
        return (load ? formatted("{}% busy ", *load) : "") + views::describe_status(view);
    }
    if (!view.forecast && !view.likely_start) return explain_wait(view);
    const Instant start = view.likely_start ? *view.likely_start : view.forecast->start;
    const bool is_worst_case = view.forecast && view.forecast->start == start;
    const std::string when =
        start <= at + Seconds{1}
            ? "now"
            : "in " + format_duration(std::chrono::ceil<std::chrono::minutes>(start - at));
    return formatted("{}starts {}; {}", is_worst_case ? "" : "likely ", when, explain_wait(view));
}

std::vector<ScreenLine> reservation_lines(const ClusterView& cluster) {
    constexpr std::size_t kMostShown = 2;
    std::map<std::string, Strings> nodes_by_text;
    for (const NodeView& view : cluster.nodes) {
        if (view.reservation)
            nodes_by_text[views::describe_reservation(*view.reservation)].push_back(view.node.name);
    }

    std::vector<ScreenLine> lines;
    for (const auto& [text, nodes] : nodes_by_text) {
        if (lines.size() == kMostShown) break;
        lines.emplace_back().add(formatted("{} {}", compress_hosts(nodes), text), Colour::yellow);
    }
    return lines;
}

}  // namespace

std::vector<ScreenLine> summary_lines(const Snapshot& snapshot) {
    std::int64_t gpus = 0;
    std::int64_t free = 0;
    std::int64_t idle = 0;
    for (const NodeView& view : snapshot.cluster.nodes) {
        gpus += std::ssize(view.node.hardware.gpus);
        free += std::ranges::count_if(view.node.hardware.gpus,
                                      [&](const Gpu& gpu) { return views::is_free(view, gpu); });
        idle += std::ranges::count_if(view.node.hardware.gpus, [&](const Gpu& gpu) {
            return views::status_of(view, gpu).is_idle;
        });
    }

    ScreenLine line;
    line.add(snapshot.cluster.name + "  ", Colour::bold);
    if (gpus > 0)
        line.add(formatted("{} of {} free  ", free, counted(gpus, "GPU")),
                 free > 0 ? Colour::green : Colour::yellow);
    if (idle > 0) line.add(formatted("{} held idle  ", idle), Colour::yellow);
    if (snapshot.hung > 0) line.add(formatted("{} hung  ", snapshot.hung), Colour::yellow);
    line.add(formatted("{} running  {} waiting  ", snapshot.running, snapshot.waiting));
    for (const LicenseUse& license : snapshot.cluster.licenses)
        line.add(formatted("{} {}/{}  ", license.name, license.used, license.total));
    line.add(format_time(snapshot.cluster.clock, "%H:%M:%S"), Colour::dim);

    std::vector<ScreenLine> lines{line};
    std::ranges::move(reservation_lines(snapshot.cluster), std::back_inserter(lines));
    return lines;
}

Pane gpu_pane(const Snapshot& snapshot, const Look& look) {
    const auto nodes = shown_nodes(snapshot, look);
    const std::size_t names = name_width(nodes);
    Pane pane;
    pane.heading.add(formatted("{} GPU MODEL     JOB      USER      UTILISATION      MEMORY",
                               left_aligned("NODE", names)),
                     Colour::dim);
    std::vector<std::pair<const NodeView*, const Gpu*>> rows;
    for (const NodeView* view : nodes) {
        for (const Gpu& gpu : view->node.hardware.gpus) {
            const GpuHolder* holder = holder_of(*view, gpu);
            rows.emplace_back(view, &gpu);
            pane.jobs.push_back(holder == nullptr ? std::nullopt : std::optional(holder->job));
        }
    }
    pane.line = [=](std::size_t row) {
        return gpu_line(*rows.at(row).first, *rows.at(row).second, names, look);
    };
    pane.total = rows.size();
    return pane;
}

Pane node_pane(const Snapshot& snapshot, const Look& look) {
    const auto nodes = shown_nodes(snapshot, look);
    const std::size_t names = name_width(nodes);
    std::size_t most = 1;
    for (const NodeView* view : nodes) most = std::max(most, view->node.hardware.gpus.size());
    const std::size_t each =
        std::clamp<std::size_t>((std::max(look.columns, names + 6) - names - 5) / most, 3, 13) - 1;
    Pane pane{.jobs = std::vector<std::optional<JobRef>>(nodes.size()), .total = nodes.size()};
    pane.heading.add(
        formatted("{} CPUS GPUS: utilisation, memory, user", left_aligned("NODE", names)),
        Colour::dim);
    pane.line = [=](std::size_t row) { return node_line(*nodes.at(row), names, each, look); };
    return pane;
}

Pane job_pane(const Snapshot& snapshot, const Look& look) {
    Pane pane{.first = snapshot.first, .total = snapshot.total};
    std::size_t ids = 3;
    for (const JobView& view : snapshot.jobs) {
        pane.jobs.emplace_back(view.job.ref());
        ids = std::max(ids, std::min<std::size_t>(view.job.ref().text().size(), 11));
    }
    const std::size_t names = std::clamp<std::size_t>(look.columns / 6, 6, 30);
    pane.heading.add(formatted("{} {} USER     STATE   GPUS   TIME DETAIL",
                               left_aligned("JOB", ids), left_aligned("NAME", names)),
                     Colour::dim);
    pane.line = [=, &snapshot, at = snapshot.cluster.clock](std::size_t row) {
        const JobView& view = snapshot.jobs.at(row);
        ScreenLine line;
        line.cell(view.job.ref().text(), ids)
            .cell(view.spec().name, names)
            .cell(view.submission->owner.name, 8);
        line.cell(state_word(view.job), 7, views::colour_of(view.job.state))
            .figure(views::gpus_cell(view), 4);
        line.figure(view.job.attempt.started ? format_duration(view.job.elapsed(at)) : "-", 6);
        const Attempt& attempt = view.job.attempt;
        const bool needs_a_look = attempt.idleness != Idleness::none || attempt.hung_since;
        return line.add(brief_status(view, at), needs_a_look ? Colour::yellow : Colour::plain);
    };
    return pane;
}

}  // namespace berth::cli
