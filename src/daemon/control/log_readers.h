// Reads jobs' logs for callers who cannot open files themselves. Each read is a process that has
// become the caller, so it gets nothing that they could not, and a hung disk holds up nobody else.
#pragma once

#include <sys/types.h>

#include <map>

#include "daemon/loop.h"
#include "model/job.h"

namespace berth {

class LogReaders {
public:
    explicit LogReaders(Loop& loop) : loop_(loop) {}

    // Sends `asker` a LogPiece or an Error. `offset` counts from the log's own start.
    void start(const LinkPtr& asker, const User& user, const LogFile& log, std::int64_t offset);

private:
    void reap();

    Loop& loop_;
    std::map<pid_t, uid_t> running_;
};

// The process itself, which has its orders on standard input.
void run_log_reader();

}  // namespace berth
