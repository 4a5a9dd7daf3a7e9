#include "model/allocation_outline.h"

#include <gtest/gtest.h>

#include <random>

#include "base/format.h"

namespace berth {
namespace {

NodeAllocation whole_node(const std::string& name) {
    NodeAllocation held{.node = name, .cpus = 64, .tasks = 8, .memory = 500'000, .threads = {0, 1}};
    for (int index = 0; index < 8; ++index)
        held.gpus.push_back({.uuid = formatted("GPU-{}-{}", name, index), .index = index});
    return held;
}

std::string amounts_in(const Allocation& allocation) {
    std::string text;
    for (const NodeAllocation& held : allocation) {
        text += formatted("\n{} {} {} {}", held.node, held.cpus, held.tasks, held.memory);
        for (const int thread : held.threads) text += formatted(" thread{}", thread);
        for (const Gpu& gpu : held.gpus) text += formatted(" gpu{}", gpu.index);
    }
    return text;
}

TEST(AllocationOutline, HasOneRunForEachSubnetOfAThousandNodesThatAreAlike) {
    Allocation allocation;
    std::vector<Address> addresses;
    for (int number = 0; number < 1000; ++number) {
        allocation.push_back(whole_node(formatted("gpu{:03}", number)));
        addresses.push_back({.host = formatted("10.0.{}.{}", number / 250, 1 + (number % 250))});
    }
    EXPECT_EQ(outline_of(allocation, addresses).size(), 4U);
    EXPECT_EQ(outline_of(allocation, {}).size(), 1U);
    EXPECT_TRUE(addresses_in(outline_of(allocation, {})).empty());
}

TEST(AllocationOutline, GivesBackEveryNameAddressAndAmount) {
    const Strings names{"n8", "n9", "n10", "n11", "n09", "n010", "login", "r1n1", "r1n2", "7", "8"};
    const Strings hosts{"10.0.0.9", "10.0.0.10", "10.0.0.11", "fd00::9",
                        "fd00::a",  "fd00::10",  "a.example"};
    for (unsigned seed = 0; seed < 200; ++seed) {
        std::mt19937 random(seed);
        const auto now_and_then = [&] { return random() % 12 == 0 ? 1 : 0; };
        Allocation allocation;
        std::vector<Address> addresses;
        for (const std::string& name : names) {
            NodeAllocation& held = allocation.emplace_back(whole_node(name));
            held.cpus += now_and_then();
            held.tasks += now_and_then();
            held.memory += now_and_then();
            held.threads.back() += now_and_then();
            held.gpus.back().index += now_and_then();
            addresses.push_back({.host = hosts[(seed + addresses.size()) % hosts.size()],
                                 .port = kDefaultPort + now_and_then()});
        }

        const AllocationOutline outline = outline_of(allocation, addresses);
        EXPECT_EQ(amounts_in(allocation_in(outline)), amounts_in(allocation)) << seed;
        EXPECT_EQ(addresses_in(outline), addresses) << seed;
    }
}

}  // namespace
}  // namespace berth
