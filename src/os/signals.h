// Blocking and ignoring signals, and receiving them as events that poll() can wait for.
#pragma once

#include <initializer_list>

#include "os/fd.h"

namespace berth {

// Blocks the signals and returns a descriptor that is readable while one is pending.
Fd catch_signals(std::initializer_list<int> numbers);
// The next pending signal, or 0.
int next_signal(const Fd& caught);
// Undoes all blocking and ignoring, as a program about to be started expects.
void reset_signals();
void ignore_signal(int number);
bool is_ignored(int number);
// For a helper inside a job, which must outlast the signals that are meant for the job.
void block_all_signals();
void unblock_all_signals();

}  // namespace berth
