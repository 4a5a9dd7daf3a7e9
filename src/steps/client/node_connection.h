// A step's connection to one of its nodes.
#pragma once

#include <set>

#include "os/clock.h"
#include "steps/client/job_connection.h"
#include "steps/client/own_streams.h"

namespace berth::steps {

class NodeConnection {
public:
    // With `rereads_input`, the input starts from its beginning for every client.
    NodeConnection(JobConnection& job_connection, Start start, bool rereads_input);

    std::size_t part() const { return start_.work.part; }
    const std::string& node() const {
        return job_connection_.view().job.attempt.allocation.at(part()).node;
    }
    bool over() const { return finished_ || failure_; }
    // Why the step will not finish on this node.
    const std::optional<Error>& failure() const { return failure_; }
    bool tasks_running() const { return !failure_ && ended_.size() < start_.work.tasks.size(); }

    void watch(Poller& poller);
    // Passes output on, and returns what else the node has said. Call it until it is empty.
    std::optional<Answer> next_news(OwnStreams& streams);

    // The message is held back until the shepherd, and not the step server, is at the other end.
    void call(const Call& message);
    bool wants_input() const { return wants_input_ && tasks_running(); }
    bool has_room() const { return connected_ && input_.has_room(); }
    void feed(std::string_view bytes);

private:
    void connect();
    void on_connected(const Connected& connected);
    // Returns whether the caller should see the answer too.
    bool absorb(Answer& answer, OwnStreams& streams);
    void acknowledge(OwnStreams& streams);
    void reconnect_or_fail();

    JobConnection& job_connection_;
    Start start_;
    Connection connection_;
    Outflow input_;
    Inflow output_;
    Inflow error_;
    std::vector<Call> held_back_;
    bool rereads_input_;
    std::size_t input_to_skip_ = 0;
    bool wants_input_ = false;
    bool connected_ = false;
    bool finished_ = false;
    std::optional<Error> failure_;
    std::set<int> ended_;
    std::optional<Deadline> retry_at_;
    std::optional<Deadline> give_up_at_;
};

}  // namespace berth::steps
