// A leader that hangs, or is stopped with a signal, keeps its lock, and so keeps every standby out.
// The watchdog is a child process that kills such a leader.
//
// It counts only the time in which a standby is seen to write its status. So it never kills a
// leader that nobody could replace, nor one that is waiting for storage which is down for everyone.
#pragma once

#include <functional>

#include "base/time.h"
#include "config/layout/layout.h"
#include "protocol/loop/task_loop.h"

namespace berth {

// Starts the watchdog, and tells it that the loop is running for as long as that is so.
void start_watchdog(const Home& home, TaskLoop& loop, const std::function<Seconds()>& timeout);
// The watchdog's process. It ends when the leader has closed its standard input.
void run_watchdog(const Home& home);

}  // namespace berth
