#include "protocol/codec/launch_codec.h"

#include <gtest/gtest.h>

#include "protocol/codec/codec.h"
#include "support.h"

namespace berth {
namespace {

TEST(LaunchCodec, GivesTheSameLaunchAsEncodingItWhole) {
    Launch launch{
        .view = {.job = {.id = 7, .attempt = {.allocation = {{.node = "a"}, {.node = "b"}}}},
                 .submission = std::make_shared<Submission>()},
        .cluster = "lab",
        .part = 1,
        .addresses = {{.host = "a"}, {.host = "b"}},
        .record = {.job = "record", .signature = "signature"}};
    const std::string common = encode(launch);

    launch.part = 2;
    launch.target = {
        .nodes = {"c"}, .gpu = {.model = "A100", .count = 8}, .hides_other_gpus = true};
    launch.own_allocation = {.node = "c", .cpus = 4, .gpus = {{.uuid = "GPU-1"}}};
    const auto order = decode<Order>(encode_launch_order(common, launch));
    EXPECT_EQ(encode(order), encode(Order(launch)));
}

}  // namespace
}  // namespace berth
