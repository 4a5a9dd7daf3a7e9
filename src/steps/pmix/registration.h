// Tells the PMIx library of a step.
#pragma once

#include <pmix_server.h>

#include "protocol/messages/mpi.h"

namespace berth::steps {

pmix_proc_t process_of(const MpiLayout& layout, pmix_rank_t rank);
void start_library(const MpiLayout& layout, pmix_server_module_t& callbacks);
// Returns what each task of this node needs to find the server.
MpiVariables register_step(const MpiLayout& layout);

}  // namespace berth::steps
