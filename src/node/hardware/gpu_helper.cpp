#include "node/hardware/gpu_helper.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "config/layout/layout.h"
#include "node/hardware/gpu_reader.h"
#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth::node {

GpuHelper start_gpu_helper() {
    auto [ours, theirs] = make_socket_pair();
    // A daemon that is starting still has its starter's pipes, which must not be held open.
    const Fd nothing = Fd::open("/dev/null", O_WRONLY);
    const pid_t pid = spawn({Installation().daemon(), "read-gpus"},
                            {.descriptors = {{STDIN_FILENO, theirs.get()},
                                             {STDOUT_FILENO, nothing.get()},
                                             {STDERR_FILENO, nothing.get()}}});
    return {.pid = pid, .socket = std::move(ours)};
}

void run_gpu_helper() {
    // While it is blocked in the driver, it cannot notice that its socket has closed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Channel parent(duplicate(STDIN_FILENO));
    close_descriptors_from(STDERR_FILENO + 1, {parent.fd()});

    std::optional<GpuReader> reader;
    while (parent.open()) {
        const auto message = parent.receive(std::chrono::hours{1});
        if (!message) continue;
        const auto question = decode<GpuQuestion>(*message);
        try {
            if (!reader) reader.emplace(open_gpu_driver());
            parent.send(encode(reader->answer(question)));
        } catch (const std::exception& failure) {
            // A new process finds a driver that has been installed or replaced since.
            parent.send(encode(GpuAnswer{.round = question.round, .problem = failure.what()}));
            break;
        }
    }
    // Threads may still be in the driver, so its library must not be torn down.
    _exit(0);
}

void limit_gpu_memory(const std::string& gpu, const std::string& cgroup, Mib limit) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    open_gpu_driver()->limit_memory(gpu, cgroup, limit);
}

GpuAnswer read_gpus_once(Millis timeout) {
    GpuHelper helper = start_gpu_helper();
    Channel channel(std::move(helper.socket));
    GpuAnswer answer{.is_complete = false};
    while (!answer.is_complete) {
        channel.send(encode(GpuQuestion{.round = answer.round + 1, .timeout = timeout}));
        if (const auto message = channel.receive(timeout)) {
            answer = decode<GpuAnswer>(*message);
        } else if (channel.open()) {
            kill(helper.pid, SIGKILL);
            return {.problem = kSilentDriver};
        } else {
            return {.problem = kCrashedDriver};
        }
    }
    return answer;
}

}  // namespace berth::node
