// What lets mpirun and torchrun find a job's nodes, in every dialect.
#pragma once

#include "dialects/common/runtime.h"

namespace berth {

// The name of the drop-in that takes the place of ssh.
constexpr std::string_view kRemoteShell = "berth-rsh";

// Adds the first node's address and port, each node's rank, and a host file.
void add_rendezvous(const Launch& launch, const Surroundings& surroundings, Runtime& runtime);
// Points Open MPI at the job's nodes under PBS and LSF, which it knows only if it was built with
// their libraries.
void configure_open_mpi(const Surroundings& surroundings, Runtime& runtime);

}  // namespace berth
