#include <set>

#include "steps/io/flow.h"
#include "steps/io/line_cutter.h"
#include "steps/io/x11.h"
#include "steps/layout/allocator.h"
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

TEST(LineCutter, PassesOnlyWholeLinesAndLosesNoByte) {
    EXPECT_TRUE(rc::check([] {
        LineCutter plain("");
        LineCutter labelled("0: ");
        std::string given;
        std::string passed;
        std::string with_labels;
        for (int piece = any(0, 9); piece > 0; --piece) {
            const auto bytes = *rc::gen::container<std::string>(rc::gen::element('a', '\n', '\0'));
            given += bytes;
            passed += plain.cut(bytes);
            with_labels += labelled.cut(bytes);
            RC_ASSERT(passed.empty() || passed.ends_with('\n'));
        }
        RC_ASSERT(replaced("\n" + with_labels, "\n0: ", "\n") == "\n" + passed);
        RC_ASSERT(passed + plain.finish() == given);
    }));
}

// A connection between two flows that may break, losing whatever is under way.
struct BrittleLink {
    Outflow sender{Stream::output, 8};
    Inflow receiver;
    std::deque<Data> under_way;
    std::string sent;
    std::string received;

    void send(const std::string& bytes) {
        sent += bytes;
        under_way.push_back(sender.push(bytes));
    }
    void deliver() {
        if (const Piece piece = receiver.accept(under_way.front())) received += *piece;
        under_way.pop_front();
    }
    void acknowledge(bool arrives) {
        if (const auto offset = receiver.newly_taken(); offset && arrives)
            sender.hear({.offset = *offset});
    }
    void reconnect() { under_way = sender.untaken(); }
};

TEST(Flow, DeliversEveryByteOnceAcrossBrokenConnections) {
    EXPECT_TRUE(rc::check([] {
        BrittleLink link;
        for (int turn = 0; turn < 60; ++turn) {
            const int event = any(0, 9);
            if (event < 4 && link.sender.has_room()) link.send(std::to_string(turn));
            if (event >= 4 && event < 8 && !link.under_way.empty()) link.deliver();
            if (event >= 7) link.acknowledge(event < 9);
            if (event == 9) link.reconnect();
            RC_ASSERT(link.sender.untaken().size() <= std::size_t{8});
        }
        link.reconnect();
        while (!link.under_way.empty()) link.deliver();
        link.acknowledge(true);
        RC_ASSERT(link.received == link.sent && link.sender.untaken().empty());
    }));
}

TEST(Flow, CountsAPieceAsTakenOnlyOnceNobodyHoldsIt) {
    Inflow inflow;
    Piece piece = inflow.accept({.bytes = "abc"});
    EXPECT_EQ(inflow.newly_taken(), std::nullopt);
    piece.reset();
    EXPECT_EQ(inflow.newly_taken(), 3);
}

TEST(X11, ReadsAGreetingInEitherByteOrderOnlyOnceItIsWhole) {
    using namespace std::string_literals;
    for (const std::string& version : {"l\0\13\0\0\0"s, "B\0\0\13\0\0"s}) {
        const std::string bytes = x11::make_greeting(version, "0123456789abcdef");
        EXPECT_EQ(bytes.substr(6, 4), version[0] == 'B' ? "\0\22\0\20"s : "\22\0\20\0"s);
        EXPECT_FALSE(x11::read_greeting(bytes.substr(0, bytes.size() - 1)));
        const auto greeting = x11::read_greeting(bytes + "more").value_or(x11::Greeting{});
        EXPECT_EQ(greeting.cookie, "0123456789abcdef");
        EXPECT_EQ(greeting.length, 48U);
    }
}

}  // namespace
}  // namespace berth::steps
