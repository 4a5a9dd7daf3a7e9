// Turns a freshly forked process into the job's script, its step server or its stage-out.
#pragma once

#include <string>

#include "config/layout/layout.h"
#include "dialects/common/runtime.h"
#include "node/cgroups/job_cgroup.h"
#include "node/supervisor/emulated_host.h"
#include "os/fd.h"

namespace berth::node {

struct StartContext {
    const Launch& launch;
    const Surroundings& surroundings;
    const Home& home;
    const JobCgroup& cgroup;
    const std::string& own_tmp_folder;  // its random name marks the job's processes
    const EmulatedHost& emulated_host;
};

// Each function becomes the user before it touches any path of the user's, so a hung file system
// stalls only this process. A process that cannot start sends the supervisor a Report with an
// outcome. The script's process sends a Report with its logs once they are open.
[[noreturn]] void become_script(const StartContext& context, Fd supervisor);
[[noreturn]] void become_step_server(const StartContext& context, const Fd& step_socket,
                                     Fd supervisor);
// For a process that is forked after the job's last has gone. It writes its failures to `logs`.
void run_stage_out(const StartContext& context, const Outcome& outcome, const Logs& logs);

}  // namespace berth::node
