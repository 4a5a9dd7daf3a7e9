// Collects what a step's tasks print, and sends it as fast as the client takes it. While the client
// does not, the tasks' pipes fill and they wait.
#pragma once

#include <list>

#include "os/clock.h"
#include "steps/io/connection.h"
#include "steps/io/flow.h"
#include "steps/io/line_cutter.h"
#include "steps/server/observers.h"

namespace berth::steps {

class OutputCollector {
public:
    OutputCollector(Connection& client, Observers& observers, std::int64_t window)
        : client_(client),
          observers_(observers),
          output_(Stream::output, window),
          error_(Stream::error, window) {}

    // With a `file`, the text goes there and not to the client.
    void add(Fd source, int rank, Stream stream, LineCutter cutter, Fd file = {});
    void watch(Poller& poller);
    // Does what is due after a round of the poller.
    void advance();

    // Takes what a task that has ended left in its pipes.
    void drain(int rank);
    // From now on, a source that has nothing to say is at its end.
    void stop_waiting() { waits_ = false; }
    // From now on, output is read and dropped, since no client will come for it.
    void discard() { discards_ = true; }
    bool empty() const { return sources_.empty(); }
    bool held_up() const { return !discards_ && !(output_.has_room() && error_.has_room()); }
    std::int64_t bytes_sent() const { return output_.offset() + error_.offset(); }
    void close_all() { sources_.clear(); }

    void hear(const Taken& taken);
    void send_again();

private:
    struct Source {
        Fd pipe;
        int rank = 0;
        Outflow* flow = nullptr;
        LineCutter cutter;
        Fd file;
        std::optional<Deadline> held_until;
    };

    bool may_read(const Source& source) const;
    bool read(Source& source);
    void pass_on(const Source& source, std::string text);

    Connection& client_;
    Observers& observers_;
    Outflow output_;
    Outflow error_;
    std::list<Source> sources_;
    bool waits_ = true;
    bool discards_ = false;
};

}  // namespace berth::steps
