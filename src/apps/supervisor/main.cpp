// berth-supervisor HOME [--assignments]: started by an agent, with descriptors that give it work.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "node/supervisor/assignment.h"
#include "node/supervisor/local_job.h"
#include "os/diagnostic.h"
#include "os/process.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"

namespace berth::node {
namespace {

// An agent finds the supervisors that have jobs by the first of these names.
constexpr const char* kBusyName = "berth-supervisor";
constexpr const char* kIdleName = "berth-idle";

// The agents of earlier releases start a supervisor for each job, with these two descriptors. They
// start this program between an upgrade of the package and their own restart.
constexpr int kOnlyLaunchFd = 3;
constexpr int kOnlyListenerFd = 4;

[[noreturn]] void refuse_direct_use() {
    fail(Code::usage, "this program is started by berth's agent",
         "run a job with: berth run SCRIPT");
}

Fd inherited(int number) {
    if (fcntl(number, F_SETFD, FD_CLOEXEC) != 0) refuse_direct_use();
    return Fd(number);
}

// RDMA pins memory. Only root can raise the hard limit.
void lift_locked_memory_limit() {
    const rlimit none{RLIM_INFINITY, RLIM_INFINITY};
    if (setrlimit(RLIMIT_MEMLOCK, &none) != 0) set_soft_limit(RLIMIT_MEMLOCK, kNoLimit);
}

Launch read_launch(Fd file) {
    return decode<Launch>(read_all(file.get(), "the launch", kLargestFrame));
}

void run_only_job(const Home& home) {
    Fd listener = inherited(kOnlyListenerFd);
    Launch launch = read_launch(inherited(kOnlyLaunchFd));
    EmulatedHost emulated_host;
    LocalJob(std::move(launch), home, std::move(listener), emulated_host).run();
}

void run_assigned_jobs(const Home& home) {
    Fd agent = inherited(kFirstAssignmentFd);
    const Fd offers = inherited(kOffersFd);
    const std::string first_settings = adjustable_settings();
    EmulatedHost emulated_host;
    for (;;) {
        prctl(PR_SET_NAME, kIdleName);
        std::optional<Assignment> assignment = receive_assignment(agent);
        if (!assignment) return;
        agent = {};
        prctl(PR_SET_NAME, kBusyName);

        Launch launch = read_launch(std::move(assignment->launch));
        const uid_t owner = launch.view.submission->owner.uid;
        const LocalJob::Afterwards afterwards =
            LocalJob(std::move(launch), home, std::move(assignment->listener), emulated_host).run();
        if (afterwards == LocalJob::Afterwards::exit) return;
        // A job or a hook may have run renice, taskset or prlimit on its parent.
        if (adjustable_settings() != first_settings) return;

        // Until the next job, SIGTERM simply ends this process.
        unblock_all_signals();
        agent = offer_to_take_job(offers, owner);
    }
}

}  // namespace
}  // namespace berth::node

int main(int argc, char** argv) {
    using namespace berth;
    try {
        // Some programs signal their parent.
        for (const int number : {SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2, SIGQUIT, SIGALRM, SIGTSTP}) {
            ignore_signal(number);
        }

        node::lift_locked_memory_limit();

        const Strings words(argv, argv + argc);
        if (words.size() == 2) {
            node::run_only_job(Home(words[1]));
        } else if (words.size() == 3 && words[2] == node::kTakesAssignments) {
            node::run_assigned_jobs(Home(words[1]));
        } else {
            node::refuse_direct_use();
        }
        return 0;
    } catch (const std::exception& problem) {
        write_all(STDERR_FILENO, render(error_of(problem), "berth-supervisor"));
        return 1;
    }
}
