#include "controller/core/dependency_progress.h"

#include <utility>

namespace berth::controller {

DependencyProgress::DependencyProgress(std::shared_ptr<const Submission> submission)
    : submission_(std::move(submission)) {
    add_node(submission_->spec.dependency, 0);
}

// Returns the new node's truth.
Truth DependencyProgress::add_node(const Dependency& dependency, std::size_t parent) {
    const std::size_t node = nodes_.size();
    nodes_.push_back({.junction = dependency.junction, .parent = parent});
    if (dependency.junction == Junction::leaf) {
        const Condition& condition = dependency.leaf;
        if (condition.milestone == Milestone::namesakes_ended)
            singletons_.push_back(leaves_.size());
        if (condition.pairwise) {
            pairwise_.push_back(leaves_.size());
            nodes_[node].truth = Truth::yes;
        }
        leaves_.push_back({.condition = &condition, .node = node});
        return nodes_[node].truth;
    }

    for (const Dependency& operand : dependency.operands) {
        const Truth truth = add_node(operand, node);
        ++nodes_[node].operands_with(truth);
    }
    nodes_[node].truth = nodes_[node].from_operands();
    return nodes_[node].truth;
}

// As evaluate() in model/expression.h.
Truth DependencyProgress::Node::from_operands() {
    const bool is_any = junction == Junction::any;
    const bool is_settled = operands_with(is_any ? Truth::yes : Truth::no) > 0;
    if (!is_settled && operands_with(Truth::undecided) > 0) return Truth::undecided;
    const bool holds = is_settled == is_any;
    return holds != (junction == Junction::negation) ? Truth::yes : Truth::no;
}

void DependencyProgress::set_verdict(std::size_t leaf, Truth verdict) {
    Leaf& judged = leaves_.at(leaf);
    judged.verdict = verdict;

    if (judged.delay_ends) delay_ends_.erase(delay_ends_.find(*judged.delay_ends));
    judged.delay_ends.reset();
    if (verdict == Truth::yes && judged.count != nullptr && judged.condition->delay > Seconds{0}) {
        const Instant ends = judged.count->latest_start() + judged.condition->delay;
        judged.delay_ends = ends;
        delay_ends_.insert(ends);
    }
    if (judged.condition->pairwise) return;

    Truth truth = verdict;
    for (std::size_t node = judged.node; nodes_[node].truth != truth;) {
        const Truth old = std::exchange(nodes_[node].truth, truth);
        if (node == 0) return;
        node = nodes_[node].parent;
        --nodes_[node].operands_with(old);
        ++nodes_[node].operands_with(truth);
        truth = nodes_[node].from_operands();
    }
}

std::optional<Instant> DependencyProgress::last_delay_ends() const {
    if (delay_ends_.empty()) return std::nullopt;
    return *delay_ends_.rbegin();
}

IndexSet DependencyProgress::free_among(IndexSet tasks) const {
    for (const std::size_t position : pairwise_) {
        const Leaf& leaf = leaves_[position];
        if (leaf.verdict != Truth::yes) tasks = leaf.count->with_ready_partners(tasks);
    }
    return tasks;
}

IndexSet DependencyProgress::hopeless_among(const IndexSet& tasks) const {
    for (const std::size_t position : pairwise_) {
        const Leaf& leaf = leaves_[position];
        if (leaf.verdict == Truth::yes) continue;
        // A task with no partner needs the whole target, which has now ended. Such tasks are left
        // until the free ones have started, so that taking them out cannot scatter the rest.
        if (leaf.verdict == Truth::no && leaf.count->with_ready_partners(tasks).empty())
            return tasks;
        if (IndexSet failed = leaf.count->with_failed_partners(tasks); !failed.empty())
            return failed;
    }
    return {};
}

}  // namespace berth::controller
