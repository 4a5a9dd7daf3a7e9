// The step client: srun, or another command, for as long as its step runs.
//
//   stdin, signals --> StepRun --+--> NodeConnection --> shepherd on node 0 --> tasks
//   stdout, stderr <--           +--> NodeConnection --> shepherd on node 1 --> tasks
//                                +--> JobConnection  --> step server (the job is ending, ...)
//
// The shepherds never talk to each other, so the client is what makes them one step. It copies the
// input to each node, merges their output, relays MPI's exchanges, keeps the step's time limit, and
// ends the other tasks when a node fails.
//
// It is one poll loop. advance() handles all that has happened, watch() says what to wake for, and
// neither blocks. Input is read only while every node that wants it has room in its window.
#include "steps/client/step_run.h"

#include <unistd.h>

#include <algorithm>
#include <deque>

#include "base/format.h"
#include "base/interface.h"
#include "os/clock.h"
#include "os/diagnostic.h"
#include "os/files.h"
#include "os/signals.h"
#include "os/system.h"
#include "steps/client/node_connection.h"
#include "steps/client/own_display.h"
#include "steps/client/splices.h"
#include "steps/io/terminal_modes.h"

namespace berth::steps {
namespace {

constexpr Seconds kSecondInterrupt{2};
constexpr Seconds kInputHintTime{10};
// After an interruption, neither a stalled reader nor a dead link may keep the command.
constexpr Seconds kLeavingTime{2};

// How many bytes a node may send ahead. A terminal's window is small, so that Ctrl-C stops a flood
// at once.
std::int64_t window_for(const StepPlan& plan) {
    constexpr std::int64_t kLeast = 64 << 10;
    constexpr std::int64_t kMost = 1 << 20;
    return plan.terminal ? kLeast : std::clamp(4 * kMost / std::ssize(plan.nodes), kLeast, kMost);
}

bool has_several_readers(const StepPlan& plan) {
    std::int64_t readers = 0;
    for (const NodeWork& work : plan.nodes)
        readers += std::ranges::count_if(work.tasks, &Task::takes_input);
    return readers > 1;
}

class StepRun {
public:
    StepRun(JobConnection& job_connection, const StepPlan& plan, const StepMessages& messages)
        : job_connection_(job_connection), plan_(plan), messages_(messages), streams_(plan) {
        if (plan.display) display_.emplace();
        const std::string token =
            job_connection.holds() ? std::string(kSessionStep) : random_token();
        for (const NodeWork& work : plan.nodes) {
            Start start{.step = token,
                        .client = job_connection.token(),
                        .work = work,
                        .display = plan.display,
                        .joined = streams_.joined(),
                        .window = window_for(plan)};
            if (plan.terminal && node_connections_.empty())
                start.terminal = settings_of(STDIN_FILENO);
            node_connections_.emplace_back(job_connection, std::move(start),
                                           is_regular_file(plan.input));
        }

        if (plan.terminal) terminal_.emplace();
        if (plan.time_limit) limit_ = Deadline(*plan.time_limit);
    }

    StepResult run() {
        for (Poller poller; advance(); poller.wait()) watch(poller);

        if (const std::string problem = streams_.problem();
            !problem.empty() && !result_.left_running) {
            write_all(STDERR_FILENO,
                      formatted("{}: error: output was lost: {}\n", messages_.command, problem));
            result_.broken = true;
        }
        if (result_.status.shell_code() == 0 &&
            (result_.broken || !all_nodes(&NodeConnection::over)))
            result_.status = interrupt_ == 0 ? ExitStatus{1} : ExitStatus{.signal = interrupt_};
        if (!result_.left_running) report_outcome();
        return result_;
    }

private:
    template <class Test>
    bool all_nodes(Test test) const {
        return std::ranges::all_of(node_connections_, test);
    }

    // As in Slurm, a step that a signal has ended was cancelled, whoever sent the signal.
    void report_outcome() {
        outcome_.status = result_.status;
        if (outcome_.kind == StepOutcome::Kind::exited && result_.status.signal != 0)
            outcome_.kind = StepOutcome::Kind::cancelled;
        job_connection_.report_outcome(outcome_);
    }

    void watch(Poller& poller) {
        job_connection_.watch(poller);
        splices_.watch(poller);
        streams_.watch_output(poller);
        for (NodeConnection& node_connection : node_connections_) node_connection.watch(poller);
        for (const auto& deadline : {limit_, others_limit_, kill_at_, leave_at_, input_hint_at_})
            poller.wake_by(deadline);
        poller.when_readable(signals_.get(), [] {});

        const auto can_take = [](const NodeConnection& node_connection) {
            return !node_connection.wants_input() || node_connection.has_room();
        };
        if (!all_nodes(can_take) ||
            std::ranges::none_of(node_connections_, &NodeConnection::wants_input))
            return;

        input_hint_at_.reset();
        streams_.watch_input(poller, [this](const std::string& bytes) {
            for (NodeConnection& node_connection : node_connections_) {
                if (node_connection.wants_input()) node_connection.feed(bytes);
            }
            if (shares_input_ && !bytes.empty()) input_hint_at_ = Deadline(kInputHintTime);
        });
    }

    // Returns false when the client should stop.
    bool advance() {
        while (const int number = next_signal(signals_)) on_signal(number);
        hear_step_server();
        if (result_.left_running) return false;

        for (NodeConnection& node_connection : node_connections_) hear(node_connection);
        if (job_connection_.holds() && job_connection_.status() == JobConnection::Status::lost &&
            !leave_at_)
            leave_at_ = Deadline(kLeavingTime);
        splices_.advance([](const Error&) {});
        check_deadlines();

        const bool must_leave = take_if_passed(leave_at_);
        const bool is_complete = all_nodes(&NodeConnection::over) && streams_.idle();
        return !must_leave && !is_complete;
    }

    void check_deadlines() {
        const bool running = std::ranges::any_of(node_connections_, &NodeConnection::tasks_running);
        if (take_if_passed(limit_) && running) time_out("the step has reached its time limit");
        if (take_if_passed(others_limit_) && running)
            time_out("the step's other tasks have run out of time");
        if (take_if_passed(kill_at_)) signal_tasks(SIGKILL);
        if (take_if_passed(input_hint_at_) && running && shares_input_) {
            shares_input_ = false;  // so that this is said only once
            streams_.say(formatted("{}: input is waiting for a task that does not read it{}\n",
                                   messages_.command, messages_.input_hint));
        }

        // Tasks may handle a Ctrl-C and go on, so an old one is no reason to leave.
        const bool interrupted =
            interrupt_ != 0 && (interrupt_ != SIGINT || killed_ || !insist_until_.passed());
        if (interrupted && !leave_at_ && (killed_ || !running)) leave_at_ = Deadline(kLeavingTime);
    }

    void time_out(const std::string& reason) {
        outcome_.kind = StepOutcome::Kind::timed_out;
        say_error(reason);
        end_tasks(SIGTERM);
    }

    void say_error(const std::string& text) {
        streams_.say(formatted("{}: error: {}\n", messages_.command, text));
    }

    // `on_first_node` is false for a signal that the first node's supervisor has sent there itself.
    void signal_tasks(int number, bool on_first_node = true) {
        killed_ = killed_ || number == SIGKILL;
        for (NodeConnection& node_connection : node_connections_) {
            if (on_first_node || node_connection.part() != 0)
                node_connection.call(TaskSignal{number});
        }
    }

    void end_tasks(int number) {
        if (kill_at_ || killed_) return;
        signal_tasks(number);
        if (plan_.terminal) signal_tasks(SIGHUP);
        kill_at_ = Deadline(job_connection_.view().spec().stopping.grace);
    }

    void on_signal(int number) {
        if (std::ranges::count(plan_.ignored_signals, number) > 0) return;
        if (number == SIGWINCH || number == SIGCONT) {
            if (!terminal_) return;
            if (number == SIGCONT) terminal_->enter();
            node_connections_.front().call(window_size_of(STDIN_FILENO));
        } else if (number == SIGHUP && job_connection_.holds()) {
            result_.left_running = true;
        } else if (number == SIGHUP || number == SIGTERM) {
            interrupt_ = number;
            end_tasks(number);
        } else if (number == SIGINT) {
            const bool insists =
                plan_.interrupt_kills || (interrupt_ == SIGINT && !insist_until_.passed());
            signal_tasks(insists ? SIGKILL : SIGINT);
            interrupt_ = SIGINT;
            insist_until_ = Deadline(kSecondInterrupt);
        } else if (number != SIGPIPE && number != SIGCHLD) {
            signal_tasks(number);
        }
    }

    void hear_step_server() {
        const Overloaded hear{
            [&](const StepSignal& signal) { signal_tasks(signal.number); },
            [&](const LimitWarning& warning) {
                if (!plan_.nodes.front().remote_shell) signal_tasks(warning.signal, false);
            },
            [&](const JobEnding& ending) {
                if (messages_.job_ending) streams_.say(messages_.job_ending(ending.cause));
                if (ending.signal == 0) return;
                signal_tasks(ending.signal, false);
                kill_at_ = Deadline(job_connection_.view().spec().stopping.grace);
            },
            [&](const Displaced&) { result_.left_running = true; },
            [](const auto&) {},
        };
        while (const auto news = job_connection_.next_news()) std::visit(hear, *news);
    }

    void hear(NodeConnection& node_connection) {
        std::map<std::pair<int, int>, std::vector<int>> ended;  // by code and signal
        const Overloaded take{
            [&](const TaskEnded& task) {
                ended[{task.status.code, task.status.signal}].push_back(task.rank);
                note_ending(task);
            },
            [&](const Connected& connected) {
                if (!connected.again || !plan_.nodes.front().mpi) return;
                for (NodeConnection& each : node_connections_) each.call(MpiNote{});
            },
            [&](const DisplayCall& call) { connect_display(node_connection, call); },
            [&](const MpiNote& note) {
                if (note.to < node_connections_.size()) node_connections_[note.to].call(note);
            },
            [&](const Aborted& aborted) { abort_tasks(aborted); },
            [](const auto&) {},
        };
        while (const auto news = node_connection.next_news(streams_)) std::visit(take, *news);

        for (auto& [status, ranks] : ended) {
            std::ranges::sort(ranks);
            if (messages_.tasks_ended)
                streams_.say(messages_.tasks_ended(node_connection.node(), IndexSet::of(ranks),
                                                   {status.first, status.second}));
        }

        const auto& failure = node_connection.failure();
        if (failure && !failed_.contains(node_connection.part())) {
            failed_.insert(node_connection.part());
            note_failure(node_connection.node(), *failure);
        }
    }

    void note_ending(const TaskEnded& task) {
        if (result_.tasks.empty() && plan_.wait_after_first)
            others_limit_ = Deadline(*plan_.wait_after_first);
        // After a reconnection, a node tells of its ended tasks again.
        if (!result_.tasks.contains(task.rank)) {
            outcome_.cpu_time += task.cpu_time;
            outcome_.sum_of_peaks_kib += task.peak_kib;
            outcome_.largest_peak_kib = std::max(outcome_.largest_peak_kib, task.peak_kib);
        }
        result_.tasks[task.rank] = task.status;
        if (!aborted_ && task.status.shell_code() > result_.status.shell_code())
            result_.status = task.status;
        if (plan_.end_on_failure && task.status.shell_code() != 0) end_tasks(SIGTERM);
    }

    void abort_tasks(const Aborted& aborted) {
        if (aborted_) return;
        aborted_ = true;
        result_.status = {aborted.code & 0xff};
        if (!aborted.reason.empty())
            streams_.say(formatted("{}: error: {}\n", messages_.command, aborted.reason));
        signal_tasks(SIGKILL);
    }

    // Ends the other nodes' tasks, since the rest of a parallel program would wait for ever.
    void note_failure(const std::string& node, Error error) {
        result_.broken = true;
        error.message = formatted("{}: {}", node, error.message);
        if (!job_connection_.ending()) streams_.say(render(error, messages_.command));
        end_tasks(SIGTERM);
    }

    void connect_display(const NodeConnection& node_connection, const DisplayCall& call) {
        if (!display_) return;
        try {
            Connection connection = job_connection_.connect_to_node(node_connection.part());
            connection.call(call);
            if (Fd local = display_->connect())
                splices_.add(std::move(connection), std::move(local),
                             display_->greeting(call.greeting));
        } catch (const Failure& failure) {
            say_error(formatted("cannot forward the display: {}", failure.what()));
        }
    }

    JobConnection& job_connection_;
    const StepPlan& plan_;
    const StepMessages& messages_;
    Fd signals_ = catch_step_signals();
    OwnStreams streams_;
    std::optional<OwnDisplay> display_;
    std::optional<RawTerminal> terminal_;
    std::deque<NodeConnection> node_connections_;
    Splices splices_;

    StepResult result_;
    StepOutcome outcome_;
    std::set<std::size_t> failed_;
    int interrupt_ = 0;  // the last signal that asked this command to stop
    bool shares_input_ = has_several_readers(plan_);
    bool killed_ = false;
    bool aborted_ = false;
    Deadline insist_until_{Millis{0}};  // until then, a second Ctrl-C kills the tasks
    std::optional<Deadline> limit_;
    std::optional<Deadline> others_limit_;  // for the other tasks, once the first has ended
    std::optional<Deadline> input_hint_at_;
    std::optional<Deadline> kill_at_;
    std::optional<Deadline> leave_at_;
};

}  // namespace

Fd catch_step_signals() {
    // Under nohup a hang-up stays ignored.
    return catch_signals({is_ignored(SIGHUP) ? SIGTERM : SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1,
                          SIGUSR2, SIGALRM, SIGPIPE, SIGWINCH, SIGCONT, SIGCHLD});
}

StepResult run_step(JobConnection& job_connection, const StepPlan& plan,
                    const StepMessages& messages) {
    return StepRun(job_connection, plan, messages).run();
}

}  // namespace berth::steps
