#include "cli/step_runner.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/files.h"
#include "base/format.h"
#include "base/process.h"
#include "base/signals.h"
#include "cli/console.h"
#include "model/job_spec.h"

namespace berth {
namespace {

// A longer line is labelled in parts, so that memory stays bounded.
constexpr std::size_t kLongestLine = 65536;

// One task's stream, on its way through this process to be labelled.
struct Relay {
    Fd source;
    int target;
    std::string label;
    std::string partial_line;

    void pump() {
        const std::string bytes = read_some(source.get());
        partial_line += bytes;
        if (bytes.empty()) source = {};
        if (!partial_line.empty() && (bytes.empty() || partial_line.size() > kLongestLine) &&
            !contains(partial_line, "\n")) {
            partial_line += '\n';
        }
        const auto lines = split(partial_line, "\n");
        std::string text;
        for (std::size_t i = 0; i + 1 < lines.size(); ++i)
            text += formatted("{}{}\n", label, lines[i]);
        write_all(target, text);
        partial_line = std::string(lines.back());
    }
};

class StepRunner {
public:
    StepRunner(const slurm::Step& step, const Strings& words) : step_(step), words_(words) {}

    int run() {
        prctl(PR_SET_NAME, kStepLauncherName);
        if (!step_.folder.empty() && chdir(step_.folder.c_str()) != 0)
            fail_errno("start in the folder", step_.folder);
        for (std::size_t rank = 0; rank < step_.tasks.size(); ++rank) start(rank);
        while (wait_for_events()) {
        }
        return exit_code_;
    }

private:
    // Where a stream ends up. Tasks that name one file share one descriptor.
    int target_for(const std::string& path, int stream) {
        if (path.empty()) return stream;
        if (!files_.contains(path)) {
            make_folders(parent_of(path), 0777);
            files_[path] =
                Fd::open(path, O_WRONLY | O_CREAT | O_APPEND | (step_.append ? 0 : O_TRUNC), 0666);
        }
        return files_[path].get();
    }

    Fd open_stream(std::size_t rank, const std::string& path, int stream) {
        const int target = target_for(path, stream);
        if (!step_.label) return Fd(fcntl(target, F_DUPFD_CLOEXEC, 0));
        Pipe pipe = make_pipe();
        const std::size_t digits = std::to_string(step_.tasks.size() - 1).size();
        relays_.push_back({std::move(pipe.read), target, formatted("{:>{}}: ", rank, digits)});
        return std::move(pipe.write);
    }

    void start(std::size_t rank) {
        const slurm::Task& task = step_.tasks[rank];
        const Fd output = open_stream(rank, task.output, STDOUT_FILENO);
        const Fd error = open_stream(rank, task.error, STDERR_FILENO);
        const Fd input = rank == 0 ? Fd() : Fd::open("/dev/null", O_RDONLY);
        const pid_t child = fork();
        if (child < 0) fail_errno("start a task");
        if (child > 0) return void(ranks_[child] = rank);

        reset_signals();
        dup2(output.get(), STDOUT_FILENO);
        dup2(error.get(), STDERR_FILENO);
        if (input) dup2(input.get(), STDIN_FILENO);
        int reason = execute(words_.front(), words_, task.environment);
        // srun also looks in the current folder.
        if (reason == ENOENT && !contains(words_.front(), "/"))
            reason = execute("./" + words_.front(), words_, task.environment);
        print_error(formatted("slurmstepd-{}: error: execve(): {}: {}\n", step_.node,
                              printable(words_.front()), errno_text(reason)));
        _exit(reason);
    }

    // False once the tasks have ended and what they wrote has been passed on.
    bool wait_for_events() {
        std::vector<pollfd> watched{{signals_.get(), POLLIN}};
        for (const Relay& relay : relays_) watched.push_back({relay.source.get(), POLLIN});
        if (poll(watched.data(), watched.size(), ranks_.empty() ? 0 : -1) == 0) return false;
        for (std::size_t i = 0; i < relays_.size(); ++i) {
            if (watched[i + 1].revents != 0) relays_[i].pump();
        }
        while (const int number = next_signal(signals_))
            number == SIGCHLD ? reap() : signal_tasks(number);
        return true;
    }

    void signal_tasks(int number) const {
        for (const auto& [pid, rank] : ranks_) kill(pid, number);
    }

    void reap() {
        int raw = 0;
        for (pid_t pid = 0; (pid = waitpid(-1, &raw, WNOHANG)) > 0;) {
            const auto task = ranks_.extract(pid);
            const ExitStatus status = ExitStatus::from_wait(raw);
            if (!task || status.shell_code() == 0) continue;
            print_error(formatted("srun: error: {}: task {}: {}\n", step_.node, task.mapped(),
                                  status.signal == 0
                                      ? formatted("Exited with exit code {}", status.code)
                                      : strsignal(status.signal)));
            exit_code_ = std::max(exit_code_, status.shell_code());
            if (step_.kill_on_bad_exit) signal_tasks(SIGKILL);
        }
    }

    const slurm::Step& step_;
    const Strings& words_;
    Fd signals_ = catch_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2});
    std::map<std::string, Fd> files_;
    std::map<pid_t, std::size_t> ranks_;
    std::vector<Relay> relays_;
    int exit_code_ = 0;
};

}  // namespace

int run_step(const slurm::Step& step, const Strings& words) {
    return StepRunner(step, words).run();
}

}  // namespace berth
