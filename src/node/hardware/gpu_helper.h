// The only process that loads the GPU driver. A driver can block or crash, and holding it open
// keeps a card from being reset, so no daemon or command does that itself.
#pragma once

#include <sys/types.h>

#include "os/fd.h"
#include "protocol/messages/gpus.h"

namespace berth::node {

struct GpuHelper {
    pid_t pid = 0;
    Fd socket;  // for each GpuQuestion, the helper sends one GpuAnswer
};

GpuHelper start_gpu_helper();
// The helper's side. It exits when its socket closes, or once it has said that it has no driver.
[[noreturn]] void run_gpu_helper();

// For a command: starts a helper, waits for a complete answer, and ends the helper.
GpuAnswer read_gpus_once(Millis timeout);

// Has the driver limit a cgroup's memory on a GPU. For a process that does nothing else.
void limit_gpu_memory(const std::string& gpu, const std::string& cgroup, Mib limit);

constexpr const char* kSilentDriver = "the GPU driver does not answer";
constexpr const char* kCrashedDriver = "the process that reads the GPUs has died";

}  // namespace berth::node
