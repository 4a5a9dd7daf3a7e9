#include "node/supervisor/relay.h"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "os/fd.h"
#include "os/process.h"
#include "os/signals.h"
#include "steps/server/names.h"

namespace berth::node {
namespace {

[[noreturn]] void relay(int output, int error) {
    block_all_signals();
    prctl(PR_SET_NAME, steps::kRelayName);
    dup2(output, STDIN_FILENO);
    dup2(error, 3);
    close_descriptors_from(4);

    std::array sources{pollfd{STDIN_FILENO, POLLIN}, pollfd{3, POLLIN}};
    while (sources[0].fd >= 0 || sources[1].fd >= 0) {
        if (poll(sources.data(), sources.size(), -1) < 0) continue;
        for (pollfd& source : sources) {
            if (source.revents == 0) continue;
            const std::string bytes = read_some(source.fd);
            write_all(source.fd == STDIN_FILENO ? STDOUT_FILENO : STDERR_FILENO, bytes);
            if (bytes.empty()) source.fd = -1;
        }
    }
    _exit(0);
}

}  // namespace

void relay_streams(bool separate) {
    const Pipe output = make_pipe();
    const Pipe error = make_pipe();
    // The relay is forked twice, so that it becomes the supervisor's child. The job's program may
    // wait for all its own children.
    const pid_t child = fork();
    if (child == 0) {
        const pid_t grandchild = fork();
        if (grandchild == 0) relay(output.read.get(), error.read.get());
        _exit(grandchild < 0 ? 1 : 0);
    }
    if (child < 0 || wait_for(child).shell_code() != 0) {
        fail(Code::system, "cannot start the process that writes the job's output");
    }

    dup2(output.write.get(), STDOUT_FILENO);
    dup2((separate ? error : output).write.get(), STDERR_FILENO);
}

}  // namespace berth::node
