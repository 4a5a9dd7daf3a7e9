// Decides who is to blame for a launch that failed.
//
// A node knows some faults for its own, such as a full spool. It declines the job and takes itself
// out of service. But if it lacks the owner's account, the owner's home or a mount, it cannot tell
// a fault of its own from something that no node has. It reports that doubt every second, and the
// controller has the other nodes of the job's queue run the same check:
//
//   at least half of the nodes have it   the node is taken out, and the job returns to its place
//   no node has it                       no node is taken out, and the job goes ahead or fails;
//                                        without its owner's account, it is held
//   a few have it, or none answers       no node is taken out, and the job is held
//
// The attempt keeps its node meanwhile, so a sick node uses up no jobs while it is judged.
#pragma once

#include "controller/core/state.h"

namespace berth::controller {

enum class Blame : std::uint8_t {
    no_doubt,  // the report needs no judging
    undecided,
    node,
    job,
    unknown,
};

// Sends RunCheck to the nodes that have yet to answer.
Blame judge_launch(State& state, const Job& job, const std::string& node, const Report& report);
// Acts on the blame for a report with an outcome. Returns the outcome that the part is to have.
Outcome settle_launch(State& state, Job& job, const std::string& node, const Report& report,
                      Blame blame);
// Why a job that never ran is to be held rather than placed again. Empty if it may be placed.
std::string why_not_launch_again(const Job& job, const Outcome& outcome);

}  // namespace berth::controller
