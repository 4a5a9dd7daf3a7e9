// berth replay. berthd does the work, since it has the controller.
#include <array>
#include <cmath>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/operations/berthd.h"
#include "client/views/json.h"
#include "client/views/table.h"

namespace berth::cli {
namespace {

constexpr auto kReplayOptions = std::to_array<Option>({
    {"policy", 0, "LIST", "any of fcfs, easy, site and site files (default: the first three)"},
    {"site", 0, "NAME|FILE", "the policy 'site', and the nodes if it declares any"},
    {"history", 0, "", "replay this cluster's own history"},
    {"cluster", 0, "NAME", "only the jobs with this in the trace's cluster column"},
    {"nodes", 0, "N", "the machine's nodes; without GPUs, its processors"},
    {"capacity", 0, "X", "size the machine at X times the mean demand (default: 1.3)"},
    {"gpus-per-node", 0, "N", "(default: 8)"},
});

std::string replay_table(const ReplayReport& report) {
    views::Table table;
    const auto add = [&](std::string name, const auto& text_of) {
        std::vector<views::Table::Cell> cells{{std::move(name), Colour::dim}};
        for (const PolicyResult& result : report.results) cells.push_back({text_of(result)});
        table.add(cells);
    };
    const auto wait = [](double PolicyResult::* field) {
        return [field](const PolicyResult& result) {
            return format_duration(Seconds{std::llround(result.*field)});
        };
    };
    add("policy", [](const auto& result) { return result.policy; });
    add("jobs run", [](const auto& result) { return std::to_string(result.jobs); });
    add("mean bounded slowdown",
        [](const auto& result) { return formatted("{:.1f}", result.mean_bounded_slowdown); });
    add("mean wait", wait(&PolicyResult::mean_wait));
    add("median wait", wait(&PolicyResult::median_wait));
    add("95% wait at most", wait(&PolicyResult::wait_of_95_percent));
    add("longest wait", wait(&PolicyResult::longest_wait));
    add("utilisation",
        [](const auto& result) { return formatted("{:.1f}%", 100 * result.utilisation); });
    add("fairness among users",
        [](const auto& result) { return formatted("{:.2f}", result.fairness); });
    add("start by limits, off by", wait(&PolicyResult::worst_case_error));
    add("likely start, off by", wait(&PolicyResult::likely_error));
    add("preemptions", [](const auto& result) { return std::to_string(result.preemptions); });
    std::string text = formatted("On {}:\n\n{}", report.machine, table.render(output_palette()));
    for (const auto& note : report.notes) text += formatted("note: {}\n", printable(note));
    return text;
}

int replay_command(const CommandLine& line) {
    const std::size_t files = line.settings.has("history") ? 0 : 1;
    require_operands(line, files, files);
    auto report = std::get<ReplayReport>(operations::ask_daemon(
        Home::from_environment(), "replay", line.settings,
        {"policy", "site", "cluster", "nodes", "capacity", "gpus-per-node"}, line.operands));
    for (const PolicyResult& result : report.results) {
        if (result.refused == 0) continue;
        report.notes.push_back(formatted(
            "under {}, {} never ran{}", result.policy, counted(result.refused, "job"),
            result.first_refusal.empty() ? ""
                                         : "; the first was refused: " + result.first_refusal));
    }
    print(line.settings.has("json") ? json::replay(report) : replay_table(report));
    return 0;
}

}  // namespace

const Command kReplayCommand{
    "replay",
    {.command = "berth replay",
     .operands = "TRACE | --history",
     .summary = "Compare scheduling policies on a history of jobs.\nTRACE is SWF, CSV or the "
                "output of sacct -P, plain or gzip, and needs no cluster.",
     .options = kReplayOptions,
     .shared_options = kPlainOptions,
     .examples = "berth replay trace.swf.gz\nberth replay --history --policy site,proposed.toml"},
    replay_command};

}  // namespace berth::cli
