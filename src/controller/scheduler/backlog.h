// The jobs that only resources hold back, as one flat list that a pass can run through quickly.
// What many jobs have in common is kept once, as a scope or a shape.
#pragma once

#include <set>
#include <span>
#include <unordered_map>

#include "controller/scheduler/calendar.h"
#include "controller/scheduler/position_table.h"
#include "controller/scheduler/run_times.h"
#include "model/site.h"

namespace berth::scheduler {

// The nodes that some jobs may use, and on what terms.
struct Scope {
    std::string queue;
    NodeIndices nodes;
    Strings reservations;  // the names of the reservations that the jobs may use
    bool shares_gpus = false;
    bool is_guest = false;
    Tiers evicts = 0;
    // See overdue.h.
    double overdue_lead = 0;
    ExtraNeeds extra;             // only what all the scope's shapes have in common
    Amount all;                   // the CPUs and GPUs of all the nodes
    Amount largest;               // the most CPUs, and the most GPUs, that any node has
    std::vector<Gpu> gpu_models;  // one of each model and size of GPU that the jobs may get

    Window window(Instant start, Instant end) const {
        return {.start = start,
                .end = end,
                .shares_gpus = shares_gpus,
                .reservations = &reservations,
                .extra = extra.empty() ? nullptr : &extra};
    }
};

// A request for resources, within one scope.
struct Shape {
    Need need;
    std::uint32_t scope = 0;
    Tiers tier = 0;
    bool is_stranded = false;  // at the last pass, the nodes in service could never hold the shape
    // What a share counts as, on the smallest card that it may get. 1000 for whole GPUs.
    int thousandths_of_each_gpu = 1000;
    ExtraNeeds extra;
    Resources resources;

    std::int64_t gpu_thousandths() const {
        return std::int64_t{need.total.gpus} * thousandths_of_each_gpu;
    }
    double gpu_fraction() const { return thousandths_of_each_gpu / 1000.0; }
};

// One way in which a job could start. A job has one candidate for each queue that it may run in.
struct Candidate {
    JobId job = 0;
    std::int64_t rank = 0;  // breaks ties
    Instant since;
    Seconds limit = Seconds::max();
    float points = 0;         // of its QOS, less its nice value
    float size = 0;           // the fraction of the scope's nodes that the job takes
    float half_age_wait = 1;  // the wait, in milliseconds, that earns it half the points for age
    float cost = 0;           // of a run to its limit, if a budget applies
    std::uint32_t shape = 0;
    std::uint32_t member = 0;       // in FairShare
    std::uint32_t limit_group = 0;  // in Allowances
    int tasks = 1;                  // how many may start now
    int option = 0;
    JobKind kind;
    Estimate estimate;
    bool has_deadline = false;

    Seconds likely_run() const { return estimate.within(limit); }
    bool may_start_early() const { return estimate.allows_early_start && likely_run() < limit; }
};

// What decides a candidate's shape.
struct Terms {
    const Resources& resources;
    const Queue& queue;
    const Queue* home = nullptr;  // keeps a guest to the architecture that this queue has
    bool is_guest = false;
    Strings reservations;
    Tiers tier = 0;
    Tiers evicts = 0;
    SharingGroup group = kNoSharing;  // with none, the job gets whole cards whatever its share
};

class Backlog {
public:
    Backlog() = default;
    explicit Backlog(const std::vector<Node>& nodes);

    // Makes room for so many candidates and as many again, since growing would copy them all.
    void reserve(std::size_t candidates);
    std::uint32_t shape_for(const Terms& terms);
    void add(const Candidate& candidate);
    void remove(JobId job);
    // Until it is removed, the job's next task is ahead of all others.
    void put_first(JobId job) { going_first_.insert(job); }
    const std::set<JobId>& going_first() const { return going_first_; }

    std::span<const Candidate> candidates() const { return candidates_; }
    // For changing their estimates, and nothing that they are filed by.
    std::span<Candidate> candidates_to_revise() { return candidates_; }
    // The job's candidates, in order of option.
    std::vector<Candidate> of(JobId job) const;
    std::span<Shape> shapes() { return shapes_; }
    std::span<const Shape> shapes() const { return shapes_; }
    std::span<Scope> scopes() { return scopes_; }
    std::span<const Scope> scopes() const { return scopes_; }
    const Shape& shape_of(const Candidate& candidate) const { return shapes_[candidate.shape]; }
    const Scope& scope_of(const Candidate& candidate) const {
        return scopes_[shapes_[candidate.shape].scope];
    }
    Demand demand_of(const Candidate& candidate) const {
        const Shape& shape = shapes_[candidate.shape];
        return {shape.resources, shape.need, scopes_[shape.scope].nodes};
    }
    Window window_of(const Candidate& candidate, Instant start, Instant end) const {
        Window window = scope_of(candidate).window(start, end);
        const ExtraNeeds& extra = shape_of(candidate).extra;
        if (!extra.empty()) window.extra = &extra;
        return window;
    }
    // Shapes are never removed, so a backlog with many unused ones should be built again.
    bool is_cluttered() const { return shapes_.size() > (2 * candidates_.size()) + 10'000; }

private:
    std::uint32_t scope_for(const Terms& terms, const std::optional<GpuShare>& share);
    NodeIndices nodes_for(const Terms& terms) const;
    void survey_gpus(Scope& scope, const Resources& resources) const;
    Mib smallest_gpu_for(const GpuShare& share) const;
    Resources in_effect(const Terms& terms, const std::optional<GpuShare>& share) const;

    const std::vector<Node>* nodes_ = nullptr;
    std::set<Mib> gpu_sizes_;
    std::set<std::string> count_names_;  // that any node has
    std::set<JobId> going_first_;
    std::vector<Candidate> candidates_;
    PositionTable positions_;  // in candidates_
    std::vector<Shape> shapes_;
    std::vector<Scope> scopes_;
    std::unordered_map<std::string, std::uint32_t> shape_keys_;
    std::unordered_map<std::string, std::uint32_t> scope_keys_;
};

}  // namespace berth::scheduler
