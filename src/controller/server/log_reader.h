// Reads and searches a job's log. It runs in a user helper, since the file may be on a disk that
// hangs, and is for its reader's own rights to open.
#pragma once

#include <cstdint>

#include "protocol/messages/logs.h"

namespace berth::controller {

// The work is bounded, however large the file or its lines are. Fails with Code::denied if the file
// may not be read.
LogPiece read_log_file(const LogFile& log, std::int64_t offset, const LogOptions& options);

}  // namespace berth::controller
