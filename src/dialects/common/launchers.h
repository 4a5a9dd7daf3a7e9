// What lets mpirun and torchrun find a job's nodes, in every dialect.
#pragma once

#include "dialects/common/runtime.h"

namespace berth {

// The name of the drop-in that takes the place of ssh.
constexpr std::string_view kRemoteShell = "berth-rsh";

void add_rendezvous(const Launch& launch, const Surroundings& surroundings, Runtime& runtime);
// For the schedulers that Open MPI knows only if it was built with their libraries.
void lead_open_mpi(const Surroundings& surroundings, Runtime& runtime);

}  // namespace berth
