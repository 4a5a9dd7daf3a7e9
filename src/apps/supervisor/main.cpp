// berth-supervisor HOME: started by an agent, with the launch and a listening socket as
// descriptors.
#include <fcntl.h>
#include <unistd.h>

#include <span>

#include "node/supervisor/local_job.h"
#include "os/diagnostic.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"

int main(int argc, char** argv) {
    using namespace berth;
    try {
        const std::span arguments(argv, static_cast<std::size_t>(argc));
        if (arguments.size() != 2 || fcntl(node::kListenerFd, F_SETFD, FD_CLOEXEC) != 0) {
            fail(Code::usage, "this program is started by berth's agent",
                 "run a job with: berth run SCRIPT");
        }
        // Some programs signal their parent.
        for (const int number : {SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2, SIGQUIT, SIGALRM, SIGTSTP}) {
            ignore_signal(number);
        }
        auto launch =
            decode<Launch>(read_all(Fd(node::kLaunchFd).get(), "the launch", kLargestFrame));
        node::LocalJob(std::move(launch), Home(arguments[1]), Fd(node::kListenerFd)).run();
        return 0;
    } catch (const std::exception& problem) {
        write_all(STDERR_FILENO, render(error_of(problem), "berth-supervisor"));
        return 1;
    }
}
