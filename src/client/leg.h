// A step's connection to one of its nodes.
#pragma once

#include <set>

#include "client/guest.h"
#include "client/own_streams.h"

namespace berth {

class Leg {
public:
    Leg(Guest& guest, Start start);

    std::size_t part() const { return start_.work.part; }
    const std::string& node() const { return guest_.view().job.allocation.at(part()).node; }
    bool over() const { return finished_ || failure_; }
    // Why it will not finish.
    const std::optional<Error>& failure() const { return failure_; }
    bool tasks_running() const { return !failure_ && ended_.size() < start_.work.tasks.size(); }

    void watch(Poller& poller);
    // Passes output on, and returns what else the node has said. Call it until it is empty.
    std::optional<Answer> next_news(OwnStreams& streams);

    void call(const Call& message) { line_.call(message); }
    bool wants_input() const { return wants_input_ && tasks_running(); }
    bool has_room() const { return connected_ && input_.has_room(); }
    void feed(std::string bytes) { line_.call(input_.push(std::move(bytes))); }

private:
    void connect();
    bool is_news(Answer& answer, OwnStreams& streams);
    void acknowledge(OwnStreams& streams);
    void mend();

    Guest& guest_;
    Start start_;
    Line line_;
    Outflow input_;
    Inflow output_;
    Inflow error_;
    bool wants_input_ = false;
    bool connected_ = false;
    bool finished_ = false;
    std::optional<Error> failure_;
    std::set<int> ended_;
    std::optional<Deadline> retry_at_;
    std::optional<Deadline> give_up_at_;
};

}  // namespace berth
