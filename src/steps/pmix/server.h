// Serves a step's tasks through the PMIx library, and exchanges their data with the other nodes.
#pragma once

#include "protocol/messages/mpi.h"
#include "steps/io/connection.h"

namespace berth::steps {

// Sends the tasks' variables, and returns when the shepherd closes the connection.
void serve_pmix(const MpiLayout& layout, Connection& shepherd);

}  // namespace berth::steps
