// Each CPU and GPU of the job is one byte of a file, and a step locks the bytes that it uses.
#include "cli/step_share.h"

#include <fcntl.h>

#include "base/error.h"

namespace berth {
namespace {

constexpr Millis kSharePoll{20};
constexpr off_t kTurnByte = 0;
constexpr off_t kFirstGpuByte = 1;
constexpr off_t kFirstCpuByte = kFirstGpuByte + kMaxCount;

bool set_lock(const Fd& file, int command, short type, off_t byte) {
    struct flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    if (fcntl(file.get(), command, &lock) == 0) return true;
    if (errno != EAGAIN && errno != EACCES) fail_errno("share out the job among its steps");
    return false;
}

// The positions, among `total`, of up to `wanted` that were free.
std::vector<std::size_t> lock_some(const Fd& file, off_t first_byte, off_t total, int wanted) {
    std::vector<std::size_t> taken;
    for (off_t at = 0; at < total && std::ssize(taken) < wanted; ++at) {
        if (set_lock(file, F_OFD_SETLK, F_WRLCK, first_byte + at)) {
            taken.push_back(static_cast<std::size_t>(at));
        }
    }
    return taken;
}

}  // namespace

Fd take_share(slurm::Step& step, const std::string& job_folder) {
    if (step.cpus == 0 && step.gpus == 0) return {};
    for (;; pause_for(kSharePoll)) {
        // All or nothing, one step at a time: two that each held half would wait for ever.
        Fd file = Fd::open(job_folder + "/shares", O_RDWR | O_CREAT);
        set_lock(file, F_OFD_SETLKW, F_WRLCK, kTurnByte);
        const auto cpus = lock_some(file, kFirstCpuByte, step.job_cpus, step.cpus);
        Strings gpus;
        for (const auto at : lock_some(file, kFirstGpuByte, std::ssize(step.job_gpus), step.gpus)) {
            gpus.push_back(step.job_gpus.at(at));
        }
        if (std::ssize(cpus) < step.cpus || std::ssize(gpus) < step.gpus) continue;
        set_lock(file, F_OFD_SETLK, F_UNLCK, kTurnByte);
        slurm::deal_gpus(step, gpus);
        return file;
    }
}

}  // namespace berth
