// Joins local sockets to connections into a job, for port forwarding and X11. Bytes start to flow
// once the job's end has answered Connected.
#pragma once

#include <functional>
#include <list>

#include "steps/io/connection.h"
#include "steps/io/pump.h"

namespace berth::steps {

class Splices {
public:
    // `for_local` is written to the local socket first.
    void add(Connection connection, Fd local, std::string for_local = {});
    void watch(Poller& poller);
    void advance(const std::function<void(const Error&)>& on_refusal);

private:
    struct Waiting {
        Connection connection;
        Fd local;
        std::string for_local;
    };

    std::list<Waiting> waiting_;
    std::list<Pump> pumps_;
};

}  // namespace berth::steps
