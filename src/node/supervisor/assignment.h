// How an agent gives jobs to a supervisor's process, one after another.
//
// Starting a program costs about as much as all the rest of a launch. So a supervisor whose job has
// left no process behind offers to take another job of the same owner.
//
//   agent                                        supervisor
//   starts it with two sockets  ---------------> waits at the first, its own
//   send_assignment()           ---------------> receive_assignment(), and runs the job
//   take_offer()                <--------------- offer_to_take_job(), at the second socket, which
//                                                all of the agent's supervisors share
//   send_assignment()           ---------------> ... at the new socket that came with the offer
//   closes that socket, or dies ---------------> exits
//
// So the agent holds a socket of this kind only for a supervisor that has no job.
#pragma once

#include <sys/types.h>

#include <optional>

#include "os/fd.h"

namespace berth::node {

// After the state folder, on the supervisor's command line.
constexpr const char* kTakesAssignments = "--assignments";
constexpr int kFirstAssignmentFd = 3;
constexpr int kOffersFd = 4;

struct Assignment {
    Fd launch;    // a file that holds the encoded Launch
    Fd listener;  // where agents connect, for as long as the job lasts
};

// False if the supervisor has gone.
bool send_assignment(const Fd& supervisor, const Assignment& assignment);
// Empty if the agent has no more work for this process.
std::optional<Assignment> receive_assignment(const Fd& agent);

struct IdleSupervisor {
    pid_t pid = 0;
    std::optional<uid_t> owner;  // of the jobs that it has run
    Fd socket;
};

// Returns the socket at which the next assignment will come.
Fd offer_to_take_job(const Fd& offers, uid_t owner);
// `offers` must not block. Empty if no offer is waiting.
std::optional<IdleSupervisor> take_offer(const Fd& offers);

}  // namespace berth::node
