#include "steps/pmi/key_value_space.h"

#include <map>
#include <utility>

#include "base/format.h"

namespace berth::steps {
namespace {

constexpr std::size_t kBatchBytes = std::size_t{1} << 20U;

void add_to_batches(Strings& batches, const std::string& entries) {
    if (batches.empty() || batches.back().size() > kBatchBytes) batches.emplace_back();
    batches.back() += entries;
}

// So many ranks in a row on each of so many nodes in a row.
struct RankBlock {
    std::size_t first_node = 0;
    std::size_t nodes = 1;
    std::size_t ranks = 0;
};

std::vector<RankBlock> runs_of_ranks(const MpiLayout& layout) {
    std::map<int, std::size_t> node_of_rank;
    for (std::size_t node = 0; node < layout.nodes.size(); ++node) {
        for (const int rank : layout.nodes[node].ranks) node_of_rank[rank] = node;
    }

    std::vector<RankBlock> runs;
    for (const auto& [rank, node] : node_of_rank) {
        if (runs.empty() || runs.back().first_node != node) runs.push_back({.first_node = node});
        ++runs.back().ranks;
    }
    return runs;
}

}  // namespace

KeyValueSpace::KeyValueSpace(const MpiLayout& layout, ExchangeQueue::Post post,
                             std::function<void(bool)> on_departure)
    : own_node_(layout.node),
      nodes_(layout.nodes.size()),
      exchanges_(layout, std::move(post)),
      on_departure_(std::move(on_departure)) {
    if (std::string mapping = process_mapping(layout); !mapping.empty())
        values_["PMI_process_mapping"] = std::move(mapping);
}

// Clients are written in C, so neither a key nor a value has a zero byte.
void KeyValueSpace::put(const std::string& key, const std::string& value) {
    values_[key] = value;
    add_to_batches(unsent_, formatted("{}{}{}{}", key, '\0', value, '\0'));
}

std::optional<std::string> KeyValueSpace::get(std::string_view key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
}

void KeyValueSpace::arrive() {
    for (std::string& batch : std::exchange(unsent_, {}))
        send(0, {.kind = MpiExchange::Kind::entries, .data = std::move(batch)});
    send(0, {.kind = MpiExchange::Kind::arrival});
}

void KeyValueSpace::note_task_ended() {
    if (has_told_of_end_) return;
    has_told_of_end_ = true;
    send(0, {.kind = MpiExchange::Kind::task_ended});
}

void KeyValueSpace::hear(const MpiNote& note) {
    if (const auto exchange = exchanges_.receive(note)) take(*exchange);
}

void KeyValueSpace::send(std::size_t to, const MpiExchange& exchange) {
    if (to == own_node_) {
        take(exchange);
    } else {
        exchanges_.send(to, exchange);
    }
}

void KeyValueSpace::take(const MpiExchange& exchange) {
    switch (exchange.kind) {
    case MpiExchange::Kind::entries: take_entries(exchange.data); break;
    case MpiExchange::Kind::arrival: take_arrival(); break;
    case MpiExchange::Kind::departure: on_departure_(true); break;
    case MpiExchange::Kind::task_ended: take_task_end(); break;
    case MpiExchange::Kind::no_more_barriers:
        has_lost_a_task_ = true;
        on_departure_(false);
        break;
    default: break;
    }
}

void KeyValueSpace::take_entries(const std::string& entries) {
    const auto parts = split(entries, {"\0", 1});
    for (std::size_t at = 0; at + 1 < parts.size(); at += 2)
        values_[std::string(parts[at])] = parts[at + 1];
    if (own_node_ == 0) add_to_batches(gathered_, entries);
}

void KeyValueSpace::take_arrival() {
    ++arrivals_;
    if (arrivals_ < nodes_) return;

    arrivals_ = 0;
    const Strings batches = std::exchange(gathered_, {});
    for (std::size_t node = 1; node < nodes_; ++node) {
        for (const std::string& batch : batches)
            send(node, {.kind = MpiExchange::Kind::entries, .data = batch});
        send(node, {.kind = MpiExchange::Kind::departure});
    }
    on_departure_(true);
}

void KeyValueSpace::take_task_end() {
    if (has_lost_a_task_) return;
    for (std::size_t node = 0; node < nodes_; ++node)
        send(node, {.kind = MpiExchange::Kind::no_more_barriers});
}

std::string process_mapping(const MpiLayout& layout) {
    std::vector<RankBlock> blocks;
    for (const RankBlock& run : runs_of_ranks(layout)) {
        const bool continues = !blocks.empty() && blocks.back().ranks == run.ranks &&
                               blocks.back().first_node + blocks.back().nodes == run.first_node;
        if (continues) {
            ++blocks.back().nodes;
        } else {
            blocks.push_back(run);
        }
    }

    std::string text = "(vector";
    for (const RankBlock& block : blocks)
        text += formatted(",({},{},{})", block.first_node, block.nodes, block.ranks);
    text += ")";
    return text.size() < kLongestPmiValue ? text : "";
}

}  // namespace berth::steps
