// Serves PMI-1 and PMI-2 to the tasks of one step on one node, from inside the shepherd. Each task
// inherits a socket of its own, so no other process can reach the server.
#pragma once

#include <functional>
#include <map>

#include "os/fd.h"
#include "protocol/messages/steps.h"
#include "steps/io/poller.h"
#include "steps/pmi/key_value_space.h"
#include "steps/pmi/wire.h"

namespace berth::steps {

class PmiServer {
public:
    // `on_abort` must have the whole step killed.
    PmiServer(const MpiLayout& layout, ExchangeQueue::Post post,
              std::function<void(Aborted)> on_abort);
    PmiServer(const PmiServer&) = delete;
    PmiServer& operator=(const PmiServer&) = delete;
    ~PmiServer() = default;

    // Returns the socket that the task must inherit, and adds the variables that lead to it.
    Fd open_for(int rank, Environment& variables);
    void watch(Poller& poller);
    void hear(const MpiNote& note) { space_.hear(note); }
    void note_task_ended() { space_.note_task_ended(); }

private:
    struct Client {
        int rank = 0;
        Fd socket;
        PmiReader reader;
        std::string unsent;
        std::optional<PmiCommand> in_barrier;
        std::optional<PmiCommand> awaits_attribute;
    };

    void read_from(Client& client);
    void serve_pmi1(Client& client, const PmiCommand& command);
    void serve_pmi2(Client& client, const PmiCommand& command);
    PmiFields facts_for(const Client& client, const PmiCommand& command) const;
    void enter_barrier(Client& client, const PmiCommand& command);
    void leave_barrier(bool passed);
    void answer_for_attribute(Client& client);
    void abort(const PmiCommand& command);

    const MpiLayout& layout_;
    std::size_t size_ = 0;  // the tasks on all nodes
    KeyValueSpace space_;
    std::function<void(Aborted)> on_abort_;
    std::map<int, Client> clients_;  // by rank
    std::size_t in_barrier_ = 0;
    Environment node_attributes_;  // PMI-2's values that stay on this node
};

}  // namespace berth::steps
