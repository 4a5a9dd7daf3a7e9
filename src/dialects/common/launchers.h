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
// Does the same for Hydra, which is the launcher of MPICH and Intel MPI, in any dialect.
void configure_hydra(const Launch& launch, const Surroundings& surroundings, Runtime& runtime);
// Whether the variable ties a task to its own step's PMI or PMIx server. Another step or job must
// not inherit it.
bool is_pmi_variable(std::string_view name);

}  // namespace berth
