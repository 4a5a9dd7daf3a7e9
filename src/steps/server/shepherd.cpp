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
#include "steps/server/display.h"
#include "steps/server/step_tasks.h"

namespace berth {
namespace {

// Time for helpers such as `tee` to finish by themselves once the tasks have.
constexpr Millis kStragglersTime{200};
// Waiting for a slow reader does not count against that, until they have written this much.
constexpr std::int64_t kStragglersBytes = std::int64_t{4} << 20U;
constexpr Millis kShellCheck{100};
constexpr std::int64_t kWidestWindow = std::int64_t{4} << 20U;

class Shepherd {
public:
    Shepherd(const Quarters& quarters, const Start& start, Line client, Fd desk)
        : quarters_(quarters),
          start_(start),
          client_(std::move(client)),
          client_token_(start.client),
          desk_(std::move(desk)),
          gatherer_(client_, std::min(start.window, kWidestWindow)),
          flock_(quarters, start, gatherer_) {}

    void run() {
        try {
            start_tasks();
        } catch (const Failure& failure) {
            Flock::kill_all();
            client_.answer(failure.error());
            return;
        }
        for (Poller poller; tend(); poller.wait()) watch(poller);
    }

private:
    void start_tasks() {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        const NodeWork& work = start_.work;
        umask(work.program.umask);
        if (start_.display)
            display_.emplace(start_.step, quarters_.surroundings().job_folder, client_);
        std::vector<Task> extras(work.tasks.size());
        if (work.mpi) extras = start_pmix(*work.mpi).of_tasks;
        for (std::size_t i = 0; i < work.tasks.size(); ++i) {
            Environment& extra = extras.at(i).variables;
            if (display_) extra.insert(display_->variables().begin(), display_->variables().end());
            flock_.start_task(work.tasks[i], extra);
        }
        client_.answer(Connected{});
    }

    MpiVariables start_pmix(const MpiLayout& layout) {
        const std::string program = Installation().pmix_server();
        if (!exists(program)) {
            fail(Code::unsupported, "berth was built without PMIx",
                 "start the program with mpirun, or build berth again with libpmix-dev installed");
        }
        auto ends = make_socket_pair();
        fork_to_run("berth-pmix", {ends.second.get()}, [&] {
            dup2(ends.second.get(), STDIN_FILENO);
            return execute(program, {program}, quarters_.brought_here(start_.work.environment));
        });
        ends.second = {};
        pmix_ = Line(std::move(ends.first));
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
        gatherer_.watch(poller);
        flock_.watch(poller);
        if (display_) display_->watch(poller);
        poller.wake_by(sweep_at_);
        if (!desk_ && start_.terminal) poller.wake_by(Deadline(kShellCheck));
        poller.when_readable(children_.get(), [this] { reap(); });
        poller.when_readable(desk_.get(), [this] {
            parcel_ = receive_parcel(desk_);
            if (!parcel_) desk_ = {};
        });
    }

    // False when all is over.
    bool tend() {
        if (auto parcel = std::exchange(parcel_, std::nullopt)) open_parcel(std::move(*parcel));
        hear_client();
        hear_pmix();
        if (!desk_) flock_.hang_up_idle_shell();
        sweep_when_due();
        if (!client_.open() && start_.step != kSessionStep) return abandon();
        if (!client_.open() && !desk_) gatherer_.discard();
        gatherer_.tend();
        if (const auto offset = input_.newly_taken()) client_.answer(Taken{Stream::input, *offset});
        const bool swept = start_.work.remote_shell || !flock_.has_children();
        if (!flock_.tasks_running() && gatherer_.empty() && swept &&
            !std::exchange(finished_, true))
            announce(Finished{});
        return !finished_ || client_.open() || desk_;
    }

    void sweep_when_due() {
        if (sweep_at_ && gatherer_.held_up() && gatherer_.bytes_sent() < last_straggling_byte_)
            sweep_at_ = Deadline(kStragglersTime);
        if (!take_if_passed(sweep_at_)) return;
        if (!start_.work.remote_shell) Flock::kill_all();
        gatherer_.stop_waiting();
    }

    // A remote shell on a terminal gets a hang-up as under ssh, so what was started with nohup
    // lives on.
    bool abandon() {
        gatherer_.close_all();
        flock_.hang_up();
        if (finished_ || (start_.work.remote_shell && start_.terminal)) return false;
        Flock::kill_all();
        return false;
    }

    void reap() {
        while (next_signal(children_) != 0) {
        }
        const bool were_running = flock_.tasks_running();
        for (const TaskEnded& ended : flock_.reap()) {
            gatherer_.drain(ended.rank);
            announce(ended);
        }
        if (flock_.tasks_running()) return;
        if (start_.terminal || !flock_.has_children()) gatherer_.stop_waiting();
        if (were_running && (!start_.work.remote_shell || start_.step == kSessionStep)) {
            sweep_at_ = Deadline(kStragglersTime);
            last_straggling_byte_ = gatherer_.bytes_sent() + kStragglersBytes;
        }
        if (!flock_.has_children()) sweep_at_.reset();
    }

    void hear_client() {
        const Overloaded obey{
            [&](Data& data) {
                const Piece piece = input_.accept(std::move(data));
                if (piece) input_bytes_ += std::ssize(*piece);
                flock_.feed(piece);
            },
            [&](Taken& taken) { gatherer_.hear(taken); },
            [&](TaskSignal& signal) { flock_.signal(signal.number); },
            [&](WindowSize& size) { flock_.resize(size); },
            [&](MpiNote& note) { pmix_.send(encode(note)); },
            [](auto&) {},
        };
        while (auto call = client_.next_call()) std::visit(obey, *call);
    }

    void hear_pmix() {
        while (const auto message = pmix_.next()) {
            const auto report = decode<MpiReport>(*message);
            if (const auto* note = std::get_if<MpiNote>(&report)) client_.answer(*note);
            if (const auto* aborted = std::get_if<Aborted>(&report)) announce(*aborted);
        }
        if (!flock_.tasks_running()) pmix_ = {};
    }

    void open_parcel(Parcel parcel) {
        const auto call = decode<Call>(parcel.message);
        Line line(std::move(parcel.content));
        if (const auto* start = std::get_if<Start>(&call))
            return go_on_with(std::move(line), *start);
        if (display_) display_->connect(std::get<DisplayCall>(call).number, std::move(line));
    }

    void go_on_with(Line line, const Start& start) {
        client_ = std::move(line);
        client_.answer(Connected{true, input_bytes_});
        if (start.terminal) flock_.resize(start.terminal->size);
        if (std::exchange(client_token_, start.client) != start.client) {
            input_ = {};
            if (start.terminal) flock_.nudge();
        }
        gatherer_.send_again();
        for (const Answer& news : announced_) client_.answer(news);
    }

    // To this client, and to any that follows it.
    void announce(Answer news) { client_.answer(announced_.emplace_back(std::move(news))); }

    const Quarters& quarters_;
    const Start& start_;
    Line client_;
    std::string client_token_;
    Fd desk_;
    std::optional<Parcel> parcel_;
    Fd children_ = catch_signals({SIGCHLD});

    Inflow input_;
    Gatherer gatherer_;
    Flock flock_;
    std::optional<Display> display_;
    Line pmix_;

    std::vector<Answer> announced_;
    std::int64_t input_bytes_ = 0;
    std::int64_t last_straggling_byte_ = 0;
    std::optional<Deadline> sweep_at_;
    bool finished_ = false;
};

}  // namespace

void run_shepherd(const Quarters& quarters, const Start& start, Line client, Fd desk) {
    Shepherd(quarters, start, std::move(client), std::move(desk)).run();
}

}  // namespace berth
