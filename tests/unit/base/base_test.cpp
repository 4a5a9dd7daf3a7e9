
#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/host_list.h"
#include "base/index_set.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "base/units.h"
#include "support.h"

namespace berth {
namespace {

TEST(Paths, TakeOnlyABareTildeForTheHome) {
    EXPECT_EQ(resolve_in_home("/home/ann", ""), "/home/ann");
    EXPECT_EQ(resolve_in_home("/home/ann", "~"), "/home/ann");
    EXPECT_EQ(resolve_in_home("/home/ann", "~//work"), "/home/ann/work");
    EXPECT_EQ(resolve_in_home("/home/ann", "~bob"), "/home/ann/~bob");
    EXPECT_EQ(resolve_in_home("/home/ann", "/data"), "/data");
}

TEST(Sizes, ArePowersOfTwoRoundedUpToAMebibyte) {
    EXPECT_EQ(parse_size("32G", SizeUnit::mib), 32768);
    EXPECT_EQ(parse_size("2.5gb", SizeUnit::mib), 2560);
    EXPECT_EQ(parse_size("4GiB", SizeUnit::mib), 4096);
    EXPECT_EQ(parse_size("1500K", SizeUnit::mib), 2);
    EXPECT_EQ(parse_size("100", SizeUnit::mib), 100);
    EXPECT_EQ(parse_size("100", SizeUnit::bytes), 1);
}

TEST(Sizes, RefuseWhatIsNotOne) {
    for (const char* text : {"", "G", "-1", "1.2.3G", "4X", "1e9", "99999999999999999999T"}) {
        EXPECT_EQ(refusal_of([&] { parse_size(text, SizeUnit::mib); }).code, Code::bad_value);
    }
}

TEST(Durations, NeedUnitsWhereTheSchedulersDisagree) {
    EXPECT_EQ(parse_duration("1h30m"), Seconds{5400});
    EXPECT_EQ(parse_duration("48:00:01"), Seconds{172801});
    for (const char* text : {"90", "1:30", "h", "999999999999d"}) {
        EXPECT_EQ(refusal_of([&] { parse_duration(text); }).code, Code::bad_value);
    }
}

std::vector<int> any_indices() {
    const auto set = *rc::gen::container<std::set<int>>(rc::gen::inRange(0, 400));
    return {set.begin(), set.end()};
}

TEST(IndexSets, BehaveAsSets) {
    EXPECT_TRUE(rc::check([] {
        const auto left = any_indices();
        const auto right =
            any(0, 1) == 0 ? any_indices() : IndexSet{{{any(0, 99), any(99, 300)}}}.list();
        std::vector<int> shared;
        std::vector<int> rest;
        for (const int index : left) {
            (std::ranges::binary_search(right, index) ? shared : rest).push_back(index);
        }
        const IndexSet set = IndexSet::of(left);
        RC_ASSERT(set.well_formed());
        RC_ASSERT(set.shared_with(IndexSet::of(right)).list() == shared);
        RC_ASSERT(set.without(IndexSet::of(right)).list() == rest);
        if (!left.empty()) RC_ASSERT(IndexSet::parse(set.text()).list() == left);
    }));
}

TEST(IndexSets, KeepALargeArrayAsOneRange) {
    EXPECT_EQ(IndexSet::parse("0-4000000").without(IndexSet::of({0})).text(), "1-4000000");
}

TEST(HostLists, ExpandWithTheirPadding) {
    EXPECT_EQ(expand_hosts("a[01-03,7],b"), (Strings{"a01", "a02", "a03", "a7", "b"}));
    EXPECT_EQ(refusal_of([] { expand_hosts("n[1-999][1-999]"); }).code, Code::too_large);
}

TEST(HostLists, ExpandToWhatWasCompressed) {
    EXPECT_TRUE(rc::check([] {
        Strings hosts;
        for (int left = any(0, 12); left > 0; --left) {
            const char* stem = any(0, 3) == 0 ? "gpu-" : "n";
            hosts.push_back(formatted("{}{:0{}}", stem, any(7, 12), any(1, 2)));
        }
        RC_ASSERT(expand_hosts(compress_hosts(hosts)) == hosts);
    }));
}

TEST(Addresses, HaveADefaultPort) {
    EXPECT_EQ(Address::parse("head").text(), "head:7464");
    EXPECT_EQ(Address::parse("[fd00::1]:9").text(), "[fd00::1]:9");
    for (const char* text : {"head:0", "head:x", "a b", "fd00::1"}) {
        EXPECT_EQ(refusal_of([&] { Address::parse(text); }).code, Code::bad_value) << text;
    }
}

TEST(Networks, ContainTheirAddresses) {
    const auto holds = [](const char* network, const char* address) {
        return Network::parse(network).contains(Network::parse(address));
    };
    EXPECT_TRUE(holds("10.1.0.0/17", "10.1.127.9"));
    EXPECT_FALSE(holds("10.1.0.0/17", "10.1.128.9"));
    EXPECT_TRUE(holds("fd00::/8", "fd12::1"));
    EXPECT_FALSE(holds("0.0.0.0/0", "fd12::1"));
    for (const char* text : {"", "10", "10.1.0.0/33", "lab"}) {
        EXPECT_EQ(refusal_of([&] { Network::parse(text); }).code, Code::bad_value) << text;
    }
}

TEST(Printing, LetsNoControlCharacterThrough) {
    EXPECT_TRUE(rc::check([](const std::string& text) {
        for (const char byte : printable(text)) RC_ASSERT(static_cast<unsigned char>(byte) >= ' ');
    }));
}

TEST(Suggestions, AreOnlyForPlausibleSlips) {
    EXPECT_EQ(nearest("gpu_kit", {"short", "gpu_kir"}), "gpu_kir");
    EXPECT_EQ(nearest("interactive", {"short", "gpu_kir"}), "");
}

}  // namespace
}  // namespace berth
