#include "controller/scheduler/backlog.h"
#include "controller/scheduler/suitability.h"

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
    void add(const Counts& counts) {
        add(counts.size());
        for (const auto& [name, amount] : counts) (*this)(name, amount);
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

void note_model(std::vector<Gpu>& models, const Gpu& gpu) {
    const bool is_known = std::ranges::any_of(models, [&](const Gpu& known) {
        return known.memory == gpu.memory && known.model == gpu.model;
    });
    if (!is_known) models.push_back({.model = gpu.model, .memory = gpu.memory, .slice = gpu.slice});
}

// Every name that the request has is there, if only with an amount of 0.
Counts least_counts_of(const Resources& resources, const Need& need) {
    Counts of_pieces;
    for (const Chunk& chunk : resources.chunks) {
        for (const auto& [name, amount] : chunk.counts) of_pieces[name] += amount * chunk.count;
    }
    if (need.pieces > 1) {
        for (auto& [name, least] : of_pieces) {
            for (const Chunk& chunk : resources.chunks)
                least = std::min(least, chunk.counts.contains(name) ? chunk.counts.at(name) : 0);
        }
    }

    for (const auto& [name, amount] : resources.counts_per_host) of_pieces[name] += amount;
    return of_pieces;
}

}  // namespace

Backlog::Backlog(const std::vector<Node>& nodes) : nodes_(&nodes) {
    for (const Node& node : nodes) {
        for (const Gpu& gpu : node.hardware.gpus) gpu_sizes_.insert(gpu.memory);
        for (const auto& [name, amount] : node.counts) count_names_.insert(name);
    }
}

// Shares for which this is the same are suited by the same GPUs. It is -1 if no GPU is large
// enough.
Mib Backlog::smallest_gpu_for(const GpuShare& share) const {
    const auto found = std::ranges::find_if(
        gpu_sizes_, [&](Mib size) { return can_hold({.memory = size}, share); });
    return found == gpu_sizes_.end() ? -1 : *found;
}

// The request without what has no effect here: a share where the job may not share, and counts of
// things that the site has ceased to count.
Resources Backlog::in_effect(const Terms& terms, const std::optional<GpuShare>& share) const {
    Resources resources = terms.resources;
    resources.gpu_share = share;
    const auto is_uncounted = [&](const auto& count) {
        return !count_names_.contains(count.first);
    };
    std::erase_if(resources.counts_per_host, is_uncounted);
    for (Chunk& chunk : resources.chunks) std::erase_if(chunk.counts, is_uncounted);
    return resources;
}

NodeIndices Backlog::nodes_for(const Terms& terms) const {
    Strings architectures;
    for (const Node& node : *nodes_) {
        if (terms.home != nullptr && terms.home->has(node) &&
            !is_among(node.hardware.architecture, architectures))
            architectures.push_back(node.hardware.architecture);
    }
    // If the home queue has several architectures, nothing says which the job was built for, so the
    // job is a guest nowhere.
    if (architectures.size() > 1) architectures.clear();

    NodeIndices found;
    for (std::uint32_t i = 0; i < nodes_->size(); ++i) {
        const Node& node = (*nodes_)[i];
        if (may_use(node, terms.resources, terms.queue) && suits_a_chunk(node, terms.resources) &&
            (terms.home == nullptr || is_among(node.hardware.architecture, architectures)))
            found.push_back(i);
    }
    return found;
}

// Works out which of the GPUs on the scope's nodes its jobs may get.
void Backlog::survey_gpus(Scope& scope, const Resources& resources) const {
    std::vector<const Node*> nodes;
    nodes.reserve(scope.nodes.size());
    for (const auto node : scope.nodes) nodes.push_back(&(*nodes_)[node]);
    scope.extra.slices_stand_in = do_slices_stand_in(resources, nodes);

    const std::vector<GpuKind> kinds = gpu_kinds_of(resources);
    std::vector<GpuSet> suitable(nodes_->size());
    bool do_all_suit = true;
    for (const auto node : scope.nodes) {
        const std::vector<Gpu>& gpus = (*nodes_)[node].hardware.gpus;
        for (std::size_t i = 0; i < std::min(gpus.size(), suitable[node].size()); ++i) {
            const bool is_suitable = std::ranges::any_of(kinds, [&](const GpuKind& kind) {
                return suits(gpus[i], kind, resources.gpu_share, scope.extra.slices_stand_in);
            });
            suitable[node][i] = is_suitable;
            do_all_suit = do_all_suit && is_suitable;
            if (is_suitable) note_model(scope.gpu_models, gpus[i]);
        }
    }
    if (!do_all_suit)
        scope.extra.suitable_gpus = std::make_shared<std::vector<GpuSet>>(std::move(suitable));
}

std::uint32_t Backlog::scope_for(const Terms& terms, const std::optional<GpuShare>& share) {
    const Resources& resources = terms.resources;
    Key key;
    key(terms.queue.name, terms.home == nullptr ? "" : terms.home->name, terms.is_guest,
        terms.reservations, terms.evicts, resources.features, resources.candidate_hosts,
        resources.excluded_hosts);
    const bool has_limit = share && share->is_limit;
    if (has_limit) key('s', smallest_gpu_for(*share));
    for (const auto& [name, amount] : resources.licenses) key('l', name);
    for (const Chunk& chunk : resources.chunks) {
        if (std::ranges::any_of(resources.chunks, is_picky))
            key('c', chunk.host, chunk.gpu_kind.model, chunk.gpu_kind.least_memory,
                chunk.gpus + resources.gpus_per_host > 0);
    }
    const auto [known, is_new] = scope_keys_.try_emplace(key.bytes(), scopes_.size());
    if (!is_new) return known->second;

    Scope& scope = scopes_.emplace_back(Scope{.queue = terms.queue.name,
                                              .nodes = nodes_for(terms),
                                              .reservations = terms.reservations,
                                              .shares_gpus = terms.queue.shares_gpus || has_limit,
                                              .is_guest = terms.is_guest,
                                              .evicts = terms.evicts});
    for (const auto node : scope.nodes) {
        const Hardware& hardware = (*nodes_)[node].hardware;
        const int gpus = static_cast<int>(hardware.gpus.size());
        scope.all.cpus += hardware.cpus;
        scope.all.gpus += gpus;
        scope.largest.cpus = std::max(scope.largest.cpus, hardware.cpus);
        scope.largest.gpus = std::max(scope.largest.gpus, gpus);
    }
    survey_gpus(scope, in_effect(terms, share));
    return known->second;
}

std::uint32_t Backlog::shape_for(const Terms& terms) {
    const Resources& asked = terms.resources;
    const std::optional<GpuShare> share =
        terms.group == kNoSharing ? std::nullopt : share_asked_by(asked);
    const std::uint32_t scope = scope_for(terms, share);
    Key key;
    key(scope, terms.tier, static_cast<int>(asked.spread), asked.most_hosts, asked.exclusive,
        asked.gpus_per_host, asked.memory_per_host, asked.memory_per_cpu, asked.memory_per_gpu,
        asked.all_memory);
    if (share) key('s', terms.group, share->memory, share->thousandths, share->is_limit);
    if (!asked.counts_per_host.empty()) key('h', asked.counts_per_host);
    if (!asked.licenses.empty()) key('l', asked.licenses);
    for (const Chunk& chunk : asked.chunks) {
        key('c', chunk.count, chunk.cpus, chunk.tasks, chunk.gpus, chunk.memory);
        if (!chunk.counts.empty()) key('p', chunk.counts);
    }
    const auto [known, is_new] = shape_keys_.try_emplace(key.bytes(), shapes_.size());
    if (!is_new) return known->second;

    Shape& shape = shapes_.emplace_back(Shape{.need = Need(asked),
                                              .scope = scope,
                                              .tier = terms.tier,
                                              .extra = scopes_[scope].extra,
                                              .resources = in_effect(terms, share)});
    shape.extra.share = share;
    shape.extra.counts = least_counts_of(shape.resources, shape.need);
    if (scopes_[scope].shares_gpus) shape.extra.group = terms.group;

    const std::vector<Gpu>& models = scopes_[scope].gpu_models;
    if (share && !models.empty())
        shape.thousandths_of_each_gpu =
            thousandths_of(*std::ranges::min_element(models, {}, &Gpu::memory), share);
    return known->second;
}

void Backlog::reserve(std::size_t candidates) {
    candidates_.reserve(2 * candidates);
    positions_.reserve(candidates + (candidates / 4));
}

void Backlog::add(const Candidate& candidate) {
    positions_.add(candidate.job, candidates_.size());
    candidates_.push_back(candidate);
}

// Each removed candidate's place is filled by the last candidate, so that the list stays dense.
void Backlog::remove(JobId job) {
    going_first_.erase(job);
    while (const auto removed = positions_.find(job)) {
        positions_.remove(job, *removed);
        const std::size_t last = candidates_.size() - 1;
        if (*removed != last) {
            positions_.remove(candidates_[last].job, last);
            positions_.add(candidates_[last].job, *removed);
            candidates_[*removed] = candidates_[last];
        }
        candidates_.pop_back();
    }
}

std::vector<Candidate> Backlog::of(JobId job) const {
    std::vector<Candidate> found;
    for (const std::size_t position : positions_.find_all(job))
        found.push_back(candidates_[position]);
    std::ranges::sort(found, {}, &Candidate::option);
    return found;
}

}  // namespace berth::scheduler
