// PMI's key-value space, and the barrier that spreads it among a step's nodes. It does no I/O.
//
// What a task puts is seen on its own node at once. When all of a node's tasks are in the barrier,
// the node sends its new entries and an arrival to the step's first node. Once every node has
// arrived, the first sends all the new entries and a departure to each.
//
// No barrier can be completed after a task has ended. The first node is told of that, and tells the
// others, so that the remaining tasks do not wait until the job's time limit.
#pragma once

#include <functional>

#include "model/step.h"
#include "steps/pmi/exchange_queue.h"

namespace berth::steps {

class KeyValueSpace {
public:
    // `on_departure` is called when the barrier has been passed, or has failed.
    KeyValueSpace(const MpiLayout& layout, ExchangeQueue::Post post,
                  std::function<void(bool passed)> on_departure);

    void put(const std::string& key, const std::string& value);
    std::optional<std::string> get(std::string_view key) const;

    // All of this node's tasks are in the barrier.
    void arrive();
    void note_task_ended();
    bool has_lost_a_task() const { return has_lost_a_task_; }
    void hear(const MpiNote& note);

private:
    void send(std::size_t to, const MpiExchange& exchange);
    void take(const MpiExchange& exchange);
    void take_entries(const std::string& entries);
    void take_arrival();
    void take_task_end();

    std::size_t own_node_;
    std::size_t nodes_;
    ExchangeQueue exchanges_;
    std::function<void(bool)> on_departure_;
    Environment values_;
    Strings unsent_;  // batches of entries, each small enough for one message
    bool has_told_of_end_ = false;
    bool has_lost_a_task_ = false;

    // Only the first node uses these.
    Strings gathered_;
    std::size_t arrivals_ = 0;
};

// The value of PMI_process_mapping, from which a rank learns which others share its node. Empty if
// it would be too long for a PMI value, and the library then compares host names.
std::string process_mapping(const MpiLayout& layout);

constexpr std::size_t kLongestPmiValue = 1024;

}  // namespace berth::steps
