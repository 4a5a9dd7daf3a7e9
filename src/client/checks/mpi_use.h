// Whether a command runs an MPI program, as far as its files tell. srun goes by this if nobody has
// said which PMI to serve, since an MPI library that finds no server runs each task alone.
#pragma once

#include "base/environment.h"
#include "base/text.h"

namespace berth::checks {

// Looks at each word, since the program may follow a wrapper, and into the scripts among them. It
// finds a binary that links an MPI library, and a script that uses mpi4py or the like.
bool uses_mpi(const Strings& words, const std::string& folder, const Environment& environment);

}  // namespace berth::checks
