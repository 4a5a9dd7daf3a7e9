// A shepherd is a process that the step server forks for one step on one node. It starts the tasks,
// feeds them input, collects their output, passes signals on, and reports each task's end. It is a
// subreaper, so whatever the tasks leave behind stays its descendant.
//
// A step ends in stages:
//
//   1. The last task exits. Its leftover children, the stragglers, get kStragglersTime to finish.
//   2. The sweep kills the stragglers, except those of a remote shell, which live on as under ssh.
//   3. Once all output has been read, the shepherd announces Finished.
//   4. It exits when the client has gone.
//
// If the client goes first, an ordinary step is killed. The step of an interactive session waits
// instead. The step server hands over the next client's connection, and the shepherd sends again
// the output that was not acknowledged, and all that it has announced.
#include "steps/server/shepherd.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/interface.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/mpi.h"
#include "protocol/wire/socket.h"
#include "steps/pmi/pmi_server.h"
#include "steps/server/display.h"
#include "steps/server/input_activity.h"
#include "steps/server/step_tasks.h"

namespace berth::steps {
namespace {

// Time for helpers such as `tee` to finish by themselves once the tasks have.
constexpr Millis kStragglersTime{200};
// Waiting for a slow reader does not count against that time, until the stragglers have written
// this much.
constexpr std::int64_t kStragglersBytes = std::int64_t{4} << 20U;
constexpr Millis kShellCheck{100};
constexpr std::int64_t kWidestWindow = std::int64_t{4} << 20U;

class Shepherd {
public:
    Shepherd(const JobEnvironment& job_environment, const Start& start, Connection client,
             Fd step_server)
        : job_environment_(job_environment),
          start_(start),
          client_(std::move(client)),
          client_token_(start.client),
          step_server_(std::move(step_server)),
          activity_(job_environment.surroundings().job_folder),
          collector_(client_, observers_, std::min(start.window, kWidestWindow)),
          tasks_(job_environment, start, collector_) {}

    void run() {
        try {
            start_tasks();
        } catch (const Failure& failure) {
            StepTasks::kill_all();
            client_.answer(failure.error());
            return;
        }
        for (Poller poller; advance(); poller.wait()) watch(poller);
        observers_.flush();
    }

private:
    void start_tasks() {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        const NodeWork& work = start_.work;
        umask(work.program.umask);
        if (start_.display)
            display_.emplace(start_.step, job_environment_.surroundings().job_folder, client_);

        std::vector<Task> extras(work.tasks.size());
        if (work.mpi && (!work.mpi->pmix_is_optional || exists(Installation().pmix_server())))
            extras = start_pmix(*work.mpi).of_tasks;
        if (work.mpi && work.mpi->with_pmi) start_pmi(*work.mpi);

        for (std::size_t i = 0; i < work.tasks.size(); ++i) {
            Environment& extra = extras.at(i).variables;
            if (display_) extra.insert(display_->variables().begin(), display_->variables().end());
            const Fd pmi_socket = pmi_ ? pmi_->open_for(work.tasks[i].rank, extra) : Fd();
            tasks_.start_task(work.tasks[i], extra, pmi_socket);
        }
        client_.answer(Connected{});
    }

    void start_pmi(const MpiLayout& layout) {
        const auto post = [this](MpiNote note) {
            note.is_pmi = true;
            client_.answer(note);
        };
        pmi_.emplace(layout, post, [this](Aborted aborted) { announce(std::move(aborted)); });
    }

    MpiVariables start_pmix(const MpiLayout& layout) {
        const std::string program = Installation().pmix_server();
        if (!exists(program)) {
            fail(Code::unsupported, "berth was built without PMIx",
                 "start the program with mpirun, or run 'make' in berth's source folder with "
                 "libpmix-dev installed");
        }

        auto ends = make_socket_pair();
        fork_to_run("berth-pmix", {ends.second.get()}, [&] {
            dup2(ends.second.get(), STDIN_FILENO);
            return execute(program, {program},
                           job_environment_.brought_here(start_.work.environment));
        });
        ends.second = {};
        pmix_ = Connection(std::move(ends.first));

        pmix_.send(encode(layout));
        const auto reply = pmix_.await();
        if (!reply) fail(Code::system, "the PMIx server did not start", "see: ldd " + program);
        auto report = decode<MpiReport>(*reply);
        if (auto* error = std::get_if<Error>(&report)) fail(std::move(*error));
        return std::get<MpiVariables>(std::move(report));
    }

    void watch(Poller& poller) {
        client_.watch(poller);
        pmix_.watch(poller);
        if (pmi_) pmi_->watch(poller);
        observers_.watch(poller);
        collector_.watch(poller);
        tasks_.watch(poller);
        if (display_) display_->watch(poller);
        poller.wake_by(sweep_at_);
        if (!step_server_ && start_.terminal) poller.wake_by(Deadline(kShellCheck));
        poller.when_readable(children_.get(), [this] { reap(); });
        poller.when_readable(step_server_.get(), [this] {
            handed_over_ = receive_fd_message(step_server_);
            if (!handed_over_) step_server_ = {};
        });
    }

    // Returns false when the shepherd should exit.
    bool advance() {
        if (handed_over_) {
            take_connection(std::move(*handed_over_));
            handed_over_.reset();
        }
        // Before the client's acknowledgements are heard, which end the wait for it.
        put_off_sweep_for_reader();
        hear_client();
        hear_pmix();
        observers_.advance(
            [this](const Piece& input, std::optional<int> rank) { tasks_.feed(input, rank); });
        if (!step_server_) tasks_.hang_up_idle_shell();
        sweep_when_due();

        if (!client_.open() && start_.step != kSessionStep) {
            abandon();
            return false;
        }

        if (!client_.open() && !step_server_) collector_.discard();
        collector_.advance();
        if (const auto offset = input_.newly_taken()) client_.answer(Taken{Stream::input, *offset});

        const bool swept = start_.work.remote_shell || !tasks_.has_children();
        if (!tasks_.tasks_running() && collector_.empty() && swept && !finished_) {
            finished_ = true;
            announce(Finished{});
        }
        return !finished_ || client_.open() || step_server_;
    }

    void put_off_sweep_for_reader() {
        if (sweep_at_ && collector_.held_up() && collector_.bytes_sent() < last_straggling_byte_)
            sweep_at_ = Deadline(kStragglersTime);
    }

    void sweep_when_due() {
        if (!take_if_passed(sweep_at_)) return;
        if (!start_.work.remote_shell) StepTasks::kill_all();
        collector_.stop_waiting();
    }

    // A remote shell on a terminal gets a hang-up as under ssh, so what was started with nohup
    // lives on.
    void abandon() {
        collector_.close_all();
        tasks_.hang_up();
        const bool is_remote_terminal = start_.work.remote_shell && start_.terminal;
        if (!finished_ && !is_remote_terminal) StepTasks::kill_all();
    }

    void reap() {
        while (next_signal(children_) != 0) {
        }
        const bool were_running = tasks_.tasks_running();
        for (const TaskEnded& ended : tasks_.reap()) {
            collector_.drain(ended.rank);
            announce(ended);
            if (pmi_) pmi_->note_task_ended();
        }

        if (tasks_.tasks_running()) return;
        if (start_.terminal || !tasks_.has_children()) collector_.stop_waiting();
        if (were_running && (!start_.work.remote_shell || start_.step == kSessionStep)) {
            sweep_at_ = Deadline(kStragglersTime);
            last_straggling_byte_ = collector_.bytes_sent() + kStragglersBytes;
        }
        if (!tasks_.has_children()) sweep_at_.reset();
    }

    void hear_client() {
        const Overloaded obey{
            [&](Data& data) {
                const Piece piece = input_.accept(std::move(data));
                if (piece) input_bytes_ += std::ssize(*piece);
                if (piece && start_.work.serves_ssh) activity_.note(piece->size());
                tasks_.feed(piece);
            },
            [&](Taken& taken) { collector_.hear(taken); },
            [&](TaskSignal& signal) { tasks_.signal(signal.number); },
            [&](WindowSize& size) { tasks_.resize(size); },
            [&](MpiNote& note) { deliver(note); },
            [](auto&) {},
        };
        while (auto call = client_.next_call()) std::visit(obey, *call);
    }

    // A note with no bytes is from the client, and is for both servers.
    void deliver(const MpiNote& note) {
        if (pmi_ && (note.is_pmi || note.bytes.empty())) pmi_->hear(note);
        if (!note.is_pmi) pmix_.send(encode(note));
    }

    void hear_pmix() {
        while (const auto message = pmix_.next()) {
            const auto report = decode<MpiReport>(*message);
            if (const auto* note = std::get_if<MpiNote>(&report)) client_.answer(*note);
            if (const auto* aborted = std::get_if<Aborted>(&report)) announce(*aborted);
        }
        if (!tasks_.tasks_running()) pmix_ = {};
    }

    void take_connection(FdMessage fd_message) {
        const auto call = decode<Call>(fd_message.message);
        Connection connection(std::move(fd_message.content));
        if (const auto* start = std::get_if<Start>(&call)) {
            resume_with(std::move(connection), *start);
        } else if (const auto* observe = std::get_if<Observe>(&call)) {
            observers_.add(std::move(connection), *observe, announced_);
        } else if (display_) {
            display_->connect(std::get<DisplayCall>(call).number, std::move(connection));
        }
    }

    void resume_with(Connection connection, const Start& start) {
        client_ = std::move(connection);
        client_.answer(Connected{.again = true, .input_bytes = input_bytes_});
        if (start.terminal) tasks_.resize(start.terminal->size);

        // A new client, unlike one that has reconnected, counts its input from 0 and has a blank
        // screen.
        if (start.client != client_token_) {
            client_token_ = start.client;
            input_ = {};
            if (start.terminal) tasks_.force_redraw();
        }

        collector_.send_again();
        for (const Answer& news : announced_) client_.answer(news);
    }

    // Tells this client and the observers, and keeps the news for any later ones.
    void announce(Answer news) {
        client_.answer(news);
        observers_.announce(news);
        announced_.push_back(std::move(news));
    }

    const JobEnvironment& job_environment_;
    const Start& start_;
    Connection client_;
    std::string client_token_;
    Fd step_server_;
    std::optional<FdMessage> handed_over_;
    Fd children_ = catch_signals({SIGCHLD});

    Inflow input_;
    InputActivity activity_;
    Observers observers_;
    OutputCollector collector_;
    StepTasks tasks_;
    std::optional<Display> display_;
    Connection pmix_;
    std::optional<PmiServer> pmi_;

    std::vector<Answer> announced_;
    std::int64_t input_bytes_ = 0;
    std::int64_t last_straggling_byte_ = 0;
    std::optional<Deadline> sweep_at_;
    bool finished_ = false;
};

}  // namespace

void run_shepherd(const JobEnvironment& job_environment, const Start& start, Connection client,
                  Fd step_server) {
    Shepherd(job_environment, start, std::move(client), std::move(step_server)).run();
}

}  // namespace berth::steps
