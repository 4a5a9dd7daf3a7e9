// The clients that look in on a step beside its own, as sattach does. Each gets a copy of the
// tasks' output and may add to their input. An observer never holds the tasks up: it is dropped if
// it falls too far behind.
#pragma once

#include <deque>
#include <functional>
#include <list>

#include "steps/io/connection.h"
#include "steps/io/flow.h"

namespace berth::steps {

class Observers {
public:
    // Gives input to the task of that rank, or to all.
    using Feed = std::function<void(const Piece& input, std::optional<int> rank)>;

    // A new observer first gets the latest output, and the `news` that it has missed.
    void add(Connection connection, const Observe& request, const std::vector<Answer>& news);
    void show(int rank, Stream stream, std::string_view bytes);
    void announce(const Answer& news);

    void watch(Poller& poller);
    // Does what is due after a round of the poller.
    void advance(const Feed& feed);
    // Waits a little for the observers to take what is left.
    void flush();

private:
    struct Observer {
        Connection connection;
        std::optional<int> input_rank;
        Inflow input;
        bool has_fallen_behind = false;
    };

    std::list<Observer> observers_;
    std::deque<TaskOutput> latest_;
    std::size_t latest_bytes_ = 0;
};

}  // namespace berth::steps
