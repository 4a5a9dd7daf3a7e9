#include "controller/scheduler/backlog.h"

#include <algorithm>
#include <bit>

namespace berth::scheduler {
namespace {

// Bytes that differ if any of the values do.
class Key {
public:
    template <class... Values>
    Key& operator()(const Values&... values) {
        (add(values), ...);
        return *this;
    }
    const std::string& bytes() const { return bytes_; }

private:
    template <std::integral Number>
    void add(Number number) {
        const auto raw = std::bit_cast<std::array<char, sizeof number>>(number);
        bytes_.append(raw.data(), raw.size());
    }
    void add(const std::string& text) { (*this)(text.size()).bytes_ += text; }
    void add(const Expression<std::string>& features) {
        (*this)(static_cast<int>(features.junction), features.leaf, features.operands);
    }
    template <class Item>
    void add(const std::vector<Item>& list) {
        add(list.size());
        for (const Item& item : list) add(item);
    }

    std::string bytes_;
};

bool is_picky(const Chunk& chunk) {
    return !chunk.host.empty() || !chunk.gpu_kind.model.empty() || chunk.gpu_kind.least_memory > 0;
}

bool suits_a_chunk(const Node& node, const Resources& resources) {
    return std::ranges::any_of(resources.chunks, [&](const Chunk& chunk) {
        if (!is_picky(chunk)) return true;
        const auto suits = [&](const Gpu& gpu) { return is_of_kind(gpu, chunk.gpu_kind); };
        return (chunk.host.empty() || chunk.host == node.name) &&
               (chunk.gpus + resources.gpus_per_host == 0 ||
                std::ranges::any_of(node.hardware.gpus, suits));
    });
}

}  // namespace

std::uint32_t Backlog::scope_for(const Terms& terms) {
    const Resources& resources = terms.resources;
    Key key;
    key(terms.queue.name, terms.home == nullptr ? "" : terms.home->name, terms.is_guest,
        terms.reservations, terms.evicts, resources.features, resources.candidate_hosts,
        resources.excluded_hosts);
    for (const Chunk& chunk : resources.chunks) {
        if (std::ranges::any_of(resources.chunks, is_picky))
            key(chunk.host, chunk.gpu_kind.model, chunk.gpu_kind.least_memory,
                chunk.gpus + resources.gpus_per_host > 0);
    }
    const auto [known, is_new] = scope_keys_.try_emplace(key.bytes(), scopes_.size());
    if (!is_new) return known->second;

    Strings architectures;
    for (const Node& node : *nodes_) {
        if (terms.home != nullptr && terms.home->has(node) &&
            !is_among(node.hardware.architecture, architectures))
            architectures.push_back(node.hardware.architecture);
    }
    // If the home queue has several architectures, nothing says which the job was built for, so the
    // job is a guest nowhere.
    if (architectures.size() > 1) architectures.clear();

    Scope& scope = scopes_.emplace_back(Scope{.queue = terms.queue.name,
                                              .reservations = terms.reservations,
                                              .shares_gpus = terms.queue.shares_gpus,
                                              .is_guest = terms.is_guest,
                                              .evicts = terms.evicts});
    for (std::uint32_t i = 0; i < nodes_->size(); ++i) {
        const Node& node = (*nodes_)[i];
        if (may_use(node, resources, terms.queue) && suits_a_chunk(node, resources) &&
            (terms.home == nullptr || is_among(node.hardware.architecture, architectures)))
            scope.nodes.push_back(i);
    }
    return known->second;
}

std::uint32_t Backlog::shape_for(const Terms& terms) {
    const Resources& resources = terms.resources;
    const std::uint32_t scope = scope_for(terms);
    Key key;
    key(scope, terms.tier, static_cast<int>(resources.spread), resources.most_hosts,
        resources.exclusive, resources.gpus_per_host, resources.memory_per_host,
        resources.memory_per_cpu, resources.memory_per_gpu, resources.all_memory);
    for (const Chunk& chunk : resources.chunks)
        key(chunk.count, chunk.cpus, chunk.tasks, chunk.gpus, chunk.memory);
    const auto [known, is_new] = shape_keys_.try_emplace(key.bytes(), shapes_.size());
    if (is_new)
        shapes_.push_back(
            {.need = Need(resources), .scope = scope, .tier = terms.tier, .resources = resources});
    return known->second;
}

void Backlog::add(const Candidate& candidate) {
    positions_.emplace(candidate.job, candidates_.size());
    candidates_.push_back(candidate);
}

// Each removed candidate's place is filled by the last candidate, so that the list stays dense.
void Backlog::remove(JobId job) {
    while (const auto removed = positions_.extract(job)) {
        const std::size_t last = candidates_.size() - 1;
        for (auto [moved, end] = positions_.equal_range(candidates_[last].job); moved != end;
             ++moved) {
            if (moved->second == last) moved->second = removed.mapped();
        }
        candidates_[removed.mapped()] = candidates_[last];
        candidates_.pop_back();
    }
}

std::vector<Candidate> Backlog::of(JobId job) const {
    std::vector<Candidate> found;
    for (auto [one, end] = positions_.equal_range(job); one != end; ++one)
        found.push_back(candidates_[one->second]);
    std::ranges::sort(found, {}, &Candidate::option);
    return found;
}

}  // namespace berth::scheduler
