// A leader that hangs, or is stopped with a signal, keeps its lock, and so keeps every standby out.
// The watchdog is a child process that kills such a leader.
//
// It counts only the time in which a standby is seen to write its status. So it never kills a
// leader that nobody could replace, nor one that is waiting for storage which is down for everyone.
//
// A leader that is still reading the state cannot say that it is alive, and a migration may rightly
// take minutes. Until it does say so, it counts as alive for as long as it uses any CPU time.
#pragma once

#include <functional>
#include <memory>

#include "base/time.h"
#include "config/layout/layout.h"
#include "os/fd.h"
#include "protocol/loop/task_loop.h"

namespace berth {

// Returns the pipe to the watchdog.
std::shared_ptr<Fd> start_watchdog(const Home& home);
// Tells the watchdog that the loop is running, for as long as that is so.
void tell_watchdog(const std::shared_ptr<Fd>& pipe, TaskLoop& loop,
                   const std::function<Seconds()>& timeout);
// The watchdog's process. It ends when the leader has closed its standard input.
void run_watchdog(const Home& home);

}  // namespace berth
