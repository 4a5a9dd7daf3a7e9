// Keeps the daemons within reach when someone cleans run/, which has their pid files and sockets.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/text.h"
#include "config/layout/layout.h"
#include "protocol/loop/loop.h"

namespace berth {

struct RunningDaemon {
    std::string name;  // "controller" or "node-NAME"
    pid_t pid = 0;
};

// The daemons of this home whose pid files have been removed, the controller first.
std::vector<RunningDaemon> daemons_without_pid_files(const Home& home);
// Whether the daemon runs, with or without its pid file.
bool is_daemon_running(const Home& home, const std::string& name);

// Gives each of this daemon's files in run/ a hard link elsewhere, and puts the file back from
// there within a second of its removal. Stops the loop if the whole home is removed.
void keep_run_files(const Home& home, const Strings& files, Loop& loop);

}  // namespace berth
