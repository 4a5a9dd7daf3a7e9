#include "dialects/common/remote.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"

namespace berth {
namespace {

constexpr auto kRemoteShellOptions = std::to_array<Option>({
    {"n", 0, "", "do not pass standard input on"},
    ignored("A"),
    ignored("a"),
    ignored("F", "X"),
    ignored("i", "X"),
    ignored("l", "X"),
    ignored("o", "X"),
    ignored("p", "X"),
    ignored("q"),
    ignored("T"),
    ignored("t"),
    ignored("x"),
});

}  // namespace

const Grammar& remote_shell_grammar() {
    static constexpr Grammar kGrammar{
        .command = "berth-rsh",
        .operands = "HOST COMMAND [ARGUMENT...]",
        .summary = "Run a command on another of this job's nodes, in the place of ssh.",
        .style = Style::letters,
        .options = kRemoteShellOptions,
        .operands_end_options = true,
        .examples = "berth-rsh gpu2 nvidia-smi",
    };
    return kGrammar;
}

std::optional<std::size_t> part_named(const Ticket& ticket, std::string_view host) {
    const Allocation& allocation = ticket.view.job.attempt.allocation;
    for (const std::string_view name : {host, cut(host, '.').before}) {
        for (std::size_t part = 0; part < allocation.size(); ++part) {
            const bool by_address =
                part < ticket.addresses.size() && ticket.addresses[part].host == name;
            if (by_address || allocation[part].node == name) return part;
        }
    }
    return std::nullopt;
}

std::size_t require_part(const Ticket& ticket, std::string_view host) {
    if (const auto part = part_named(ticket, host)) return *part;
    const Job& job = ticket.view.job;
    fail({.code = Code::unknown_host,
          .message = formatted("{} is not a node of job {}", in_quotes(host), job.ref().text()),
          .fix = "choose among " + compress_hosts(nodes_of(job.attempt.allocation)),
          .subject = std::string(host),
          .value = formatted("{}.{}", job.submission, ticket.cluster)});
}

std::vector<std::size_t> part_per_task(const Allocation& allocation) {
    std::vector<std::size_t> parts;
    for (std::size_t part = 0; part < allocation.size(); ++part)
        parts.insert(parts.end(), static_cast<std::size_t>(allocation[part].tasks), part);
    return parts;
}

Strings through_shell(const Strings& words, const Environment& environment) {
    const std::string shell = variable(environment, "SHELL");
    return {shell.starts_with('/') && shell.ends_with("sh") ? shell : "/bin/sh", "-c",
            join(words, " ")};
}

StepPlan plan_remote(const std::vector<std::size_t>& parts, const Program& program,
                     const Environment& environment) {
    if (parts.empty()) fail(Code::usage, "there is no node to run on", "name one of the job's");

    StepPlan plan;
    int rank = 0;
    for (const std::size_t part : parts) {
        auto work = std::ranges::find(plan.nodes, part, &NodeWork::part);
        if (work == plan.nodes.end()) {
            work = plan.nodes.insert(work, {.part = part,
                                            .program = program,
                                            .environment = environment,
                                            .whole_lines = parts.size() > 1,
                                            .remote_shell = true});
        }
        work->tasks.push_back({.rank = rank++});
    }
    return plan;
}

}  // namespace berth
