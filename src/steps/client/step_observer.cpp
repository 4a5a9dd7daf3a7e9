#include "steps/client/step_observer.h"

#include <algorithm>
#include <list>
#include <map>

#include <csignal>
#include "base/format.h"
#include "base/interface.h"
#include "os/clock.h"
#include "protocol/codec/codec.h"
#include "steps/client/own_streams.h"
#include "steps/io/flow.h"
#include "steps/io/line_cutter.h"

namespace berth::steps {
namespace {

constexpr std::int64_t kObserverWindow = 64 << 10;

// A step is granted a moment before its shepherds start.
Connection connect_to_shepherd(JobConnection& job_connection, std::size_t part,
                               const Observe& request) {
    constexpr Millis kPause{20};
    for (const Deadline deadline(Seconds{5});; pause_for(kPause)) {
        Connection connection = job_connection.connect_to_node(part, true);
        connection.call(request);
        const auto message = connection.await();
        const Answer answer =
            message ? decode<Answer>(*message) : Error{Code::job_finished, "the step has ended"};
        const auto* error = std::get_if<Error>(&answer);
        if (error == nullptr) return connection;
        if (error->code != Code::job_finished || deadline.passed()) fail(*error);
        job_connection.find_step(request.step);  // fails if the step has ended meanwhile
    }
}

class StepObserver {
public:
    StepObserver(JobConnection& job_connection, const Grant& grant, const ObserverOptions& options)
        : options_(options) {
        int last_rank = 0;
        for (const StepShare& share : grant.nodes) {
            const Observe request{.step = grant.step, .input_rank = options.input_rank};
            nodes_.push_back(
                {.name = job_connection.view().job.attempt.allocation.at(share.part).node,
                 .connection = connect_to_shepherd(job_connection, share.part, request)});
            for (const int rank : share.ranks) last_rank = std::max(last_rank, rank);
        }
        has_several_tasks_ = last_rank > 0;
        label_width_ = std::to_string(last_rank).size();
        if (options.terminal) terminal_.emplace();
    }

    ExitStatus run() {
        for (Poller poller;; poller.wait()) {
            for (ObservedNode& node : nodes_) hear(node);
            nodes_.remove_if([](const ObservedNode& node) { return node.has_finished; });
            if (nodes_.empty() || take_if_passed(show_partial_at_)) show_partial_lines();
            if (nodes_.empty() && streams_.idle()) return status_;
            if (streams_.sink_for(Stream::output).lost_its_reader()) return {.signal = SIGPIPE};
            watch(poller);
        }
    }

private:
    struct ObservedNode {
        std::string name;
        Connection connection;
        Outflow input{Stream::input, kObserverWindow};
        bool has_finished = false;
    };

    // The nodes are not read while output waits, so a slow reader costs no memory here.
    void watch(Poller& poller) {
        streams_.watch_output(poller);
        poller.wake_by(show_partial_at_);
        if (!streams_.idle()) return;

        for (ObservedNode& node : nodes_) node.connection.watch(poller);
        if (!std::ranges::all_of(nodes_, &Outflow::has_room, &ObservedNode::input)) return;
        streams_.watch_input(poller, [this](const std::string& bytes) {
            if (bytes.empty()) return;
            for (ObservedNode& node : nodes_) node.connection.call(node.input.push(bytes));
        });
    }

    void hear(ObservedNode& node) {
        const Overloaded take{
            [&](TaskOutput& output) { show(std::move(output)); },
            [&](Taken& taken) { node.input.hear(taken); },
            [&](TaskEnded& ended) {
                if (ended.status.shell_code() > status_.shell_code()) status_ = ended.status;
            },
            [&](Finished&) { node.has_finished = true; },
            [&](Error& error) { fail(std::move(error)); },
            [](auto&) {},
        };
        while (auto answer = node.connection.next_answer()) std::visit(take, *answer);

        if (node.connection.open() || node.has_finished) return;
        streams_.say(formatted("sattach: error: {}: the step was ended there\n", node.name));
        node.has_finished = true;
        if (status_.shell_code() == 0) status_ = {1};
    }

    void show(TaskOutput output) {
        constexpr Millis kPartialLineWait{100};
        const auto wanted =
            output.stream == Stream::error ? options_.error_rank : options_.output_rank;
        if (wanted && wanted != output.rank) return;

        LineCutter& cutter =
            cutters_.try_emplace({output.stream, output.rank}, cutter_for(output.rank))
                .first->second;
        write(output.stream, cutter.cut(std::move(output.bytes)));
        if (cutter.holds_text() && !show_partial_at_) show_partial_at_ = Deadline(kPartialLineWait);
    }

    LineCutter cutter_for(int rank) const {
        if (options_.labels) return LineCutter(formatted("{:>{}}: ", rank, label_width_));
        return has_several_tasks_ && !options_.terminal ? LineCutter("") : LineCutter();
    }

    void show_partial_lines() {
        for (auto& [source, cutter] : cutters_)
            write(source.first, nodes_.empty() ? cutter.finish() : cutter.give_up_waiting());
    }

    void write(Stream stream, std::string text) {
        if (!text.empty()) streams_.sink_for(stream).write(std::move(text));
    }

    const ObserverOptions& options_;
    OwnStreams streams_{StepPlan{}};
    std::optional<RawTerminal> terminal_;
    std::list<ObservedNode> nodes_;
    std::map<std::pair<Stream, int>, LineCutter> cutters_;  // by stream and rank
    bool has_several_tasks_ = false;
    std::size_t label_width_ = 0;
    std::optional<Deadline> show_partial_at_;
    ExitStatus status_;
};

}  // namespace

ExitStatus observe_step(JobConnection& job_connection, const Grant& grant,
                        const ObserverOptions& options) {
    return StepObserver(job_connection, grant, options).run();
}

}  // namespace berth::steps
