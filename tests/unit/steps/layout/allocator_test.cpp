#include "steps/layout/allocator.h"

#include <set>

#include "support.h"

namespace berth::steps {
namespace {

Allocation any_allocation() {
    Allocation allocation;
    for (int left = any(1, 4); left > 0; --left) {
        const int cpus = any(1, 8);
        const Node node = node_with(formatted("n{}", left), cpus, any(0, 4));
        allocation.push_back(
            {.node = node.name, .cpus = cpus, .tasks = any(1, cpus), .gpus = node.hardware.gpus});
    }
    return allocation;
}

StepNeeds any_needs(const Allocation& allocation) {
    StepNeeds needs{.nodes = any(1, static_cast<int>(allocation.size())),
                    .distribution = static_cast<Distribution>(any(0, 1)),
                    .cpus_per_task = any(1, 2)};
    needs.tasks = any(needs.nodes, needs.nodes + 3);
    const std::array kinds{&needs.gpus, &needs.gpus_per_node, &needs.gpus_per_task};
    *kinds.at(static_cast<std::size_t>(any(0, 2))) = any(0, 2);
    if (needs.gpus > 0) needs.gpus += needs.nodes - 1;
    return needs;
}

void require_as_asked(const StepNeeds& needs, const Grant& grant) {
    std::set<int> ranks;
    std::int64_t gpus = 0;
    RC_ASSERT(std::ssize(grant.nodes) == needs.nodes);
    for (const StepShare& node : grant.nodes) {
        RC_ASSERT(!node.ranks.empty());
        RC_ASSERT(std::ssize(node.cpus) == std::ssize(node.ranks) * needs.cpus_per_task);
        RC_ASSERT(std::ssize(node.gpus) >= std::ssize(node.ranks) * needs.gpus_per_task);
        RC_ASSERT(std::ssize(node.gpus) >= needs.gpus_per_node);
        ranks.insert(node.ranks.begin(), node.ranks.end());
        gpus += std::ssize(node.gpus);
    }
    RC_ASSERT(gpus >= needs.gpus);
    RC_ASSERT(std::ssize(ranks) == needs.tasks && *ranks.rbegin() == needs.tasks - 1);
}

void require_disjoint(const std::map<int, Grant>& running, const Allocation& allocation) {
    std::set<std::tuple<std::size_t, bool, int>> held;
    for (const auto& [step, grant] : running) {
        for (const StepShare& node : grant.nodes) {
            const NodeAllocation& node_allocation = allocation.at(node.part);
            for (const int cpu : node.cpus)
                RC_ASSERT(cpu < node_allocation.cpus && held.emplace(node.part, false, cpu).second);
            for (const int gpu : node.gpus)
                RC_ASSERT(gpu < std::ssize(node_allocation.gpus) &&
                          held.emplace(node.part, true, gpu).second);
        }
    }
}

TEST(StepAllocator, GivesWhatIsAskedAndNothingTwice) {
    EXPECT_TRUE(rc::check([] {
        const Allocation allocation = any_allocation();
        StepAllocator allocator(allocation);
        std::map<int, Grant> running;
        for (int turn = 0; turn < 12; ++turn) {
            const StepNeeds needs = any_needs(allocation);
            if (!lay_out(needs, allocation, all_of(allocation))) continue;
            if (const auto grant = allocator.reserve(needs)) {
                require_as_asked(needs, running[grant->step] = *grant);
                require_disjoint(running, allocation);
            } else {
                RC_ASSERT(!running.empty() && contains(allocator.blockers_of(needs), " holds "));
                allocator.release(running.extract(running.begin()).key());
            }
        }
    }));
}

TEST(StepAllocator, LaysAStepOfTheJobsShapeOutAsTheJob) {
    EXPECT_TRUE(rc::check([] {
        const Allocation allocation = any_allocation();
        StepNeeds needs{.nodes = static_cast<int>(allocation.size())};
        for (const NodeAllocation& node_allocation : allocation)
            needs.tasks += node_allocation.tasks;
        const Grant grant = StepAllocator(allocation).reserve(needs).value_or(Grant{});
        RC_ASSERT(grant.nodes.size() == allocation.size());
        for (const StepShare& node : grant.nodes)
            RC_ASSERT(std::ssize(node.ranks) == allocation[node.part].tasks);
    }));
}

TEST(StepAllocator, LetsAStepUseWhatItsAncestorsHoldButNotItsSiblings) {
    StepAllocator allocator({{.node = "n1", .cpus = 1, .tasks = 1}});
    const auto under = [&](std::optional<int> parent) {
        return allocator.reserve({.tasks = 1, .nodes = 1, .parent = parent}).has_value();
    };
    EXPECT_TRUE(under({}));
    EXPECT_FALSE(under({}));
    EXPECT_TRUE(under(0));
    EXPECT_FALSE(under(0));
    EXPECT_TRUE(under(1));
}

TEST(StepAllocator, RefusesCountsThatNoCommandWouldSend) {
    StepAllocator allocator({{.node = "n1", .cpus = 1, .tasks = 1}});
    for (const StepNeeds& needs : {StepNeeds{},
                                   {.tasks = 1, .nodes = 1, .cpus_per_task = 0},
                                   {.tasks = 1, .nodes = 1, .gpus = -1}})
        EXPECT_EQ(refusal_of([&] { allocator.reserve(needs); }).code, Code::bad_value);
}

}  // namespace
}  // namespace berth::steps
