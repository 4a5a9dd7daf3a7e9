// Commands that start a program on a job's nodes as ssh would: pbsdsh, pbs_tmrsh, blaunch and
// berth's own shells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dialects/options/grammar.h"
#include "protocol/messages/steps.h"

namespace berth {

const Grammar& remote_shell_grammar();

// Which of the job's nodes `host` means: by name, with or without a domain, or by address.
std::optional<std::size_t> part_named(const Ticket& ticket, std::string_view host);
// The same, but fails if the job has no such node.
std::size_t require_part(const Ticket& ticket, std::string_view host);
// The node of each line of the job's node file.
std::vector<std::size_t> part_per_task(const Allocation& allocation);
// As ssh does: the words, joined by blanks, are a line for the user's shell.
Strings through_shell(const Strings& words, const Environment& environment);

// A task for each entry of `parts`, with its position there as its rank.
StepPlan plan_remote(const std::vector<std::size_t>& parts, const Program& program,
                     const Environment& environment);

}  // namespace berth
