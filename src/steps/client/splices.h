// Joins local sockets to lines through a job's door, each once the other end has said Connected.
#pragma once

#include <functional>
#include <list>

#include "steps/io/connection.h"
#include "steps/io/pump.h"

namespace berth::steps {

class Splices {
public:
    // `for_local` is written first.
    void add(Connection connection, Fd local, std::string for_local = {});
    void watch(Poller& poller);
    void tend(const std::function<void(const Error&)>& on_refusal);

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
