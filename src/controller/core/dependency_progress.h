// How near one entry's dependency is to being met.
//
// Each junction of the expression counts its operands' truths. So a new verdict on one condition
// costs a step for each bracket around it, however many conditions the dependency has.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "controller/core/target_count.h"

namespace berth::controller {

class DependencyProgress {
public:
    struct Leaf {
        const Condition* condition = nullptr;
        TargetCount* count = nullptr;  // null if the condition has no target
        Truth verdict = Truth::undecided;
        std::optional<Instant> delay_ends;
        std::size_t node = 0;
    };

    // Every condition starts as undecided, and without a count.
    explicit DependencyProgress(std::shared_ptr<const Submission> submission);

    const std::vector<Leaf>& leaves() const { return leaves_; }
    // The positions of the conditions that wait for namesakes.
    const std::vector<std::size_t>& singletons() const { return singletons_; }
    void set_count(std::size_t leaf, TargetCount& count) { leaves_.at(leaf).count = &count; }
    void set_verdict(std::size_t leaf, Truth verdict);

    // A pairwise condition counts as met here, since it holds back single tasks.
    Truth truth() const { return nodes_.front().truth; }
    std::optional<Instant> last_delay_ends() const;

    bool is_pairwise() const { return !pairwise_.empty(); }
    // The entry's tasks, among `tasks`, that no pairwise condition holds back.
    IndexSet free_among(IndexSet tasks) const;
    // Some of `tasks` that a pairwise condition will always hold back; none if there are none.
    IndexSet hopeless_among(const IndexSet& tasks) const;

private:
    struct Node {
        Junction junction = Junction::leaf;
        std::size_t parent = 0;
        std::array<int, 3> operands{};  // how many have each Truth
        Truth truth = Truth::undecided;

        int& operands_with(Truth wanted) { return operands.at(static_cast<std::size_t>(wanted)); }
        Truth from_operands();
    };

    Truth add_node(const Dependency& dependency, std::size_t parent);

    std::shared_ptr<const Submission> submission_;  // which the leaves point into
    std::vector<Node> nodes_;                       // the root is first
    std::vector<Leaf> leaves_;
    std::vector<std::size_t> singletons_;
    std::vector<std::size_t> pairwise_;
    std::multiset<Instant> delay_ends_;
};

}  // namespace berth::controller
