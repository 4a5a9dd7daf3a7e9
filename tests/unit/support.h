// Small builders and checks that the unit tests share.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <optional>
#include <stdexcept>
#include <string>

#include "base/error.h"
#include "base/format.h"
#include "model/job.h"
#include "model/site.h"

namespace berth {

constexpr Instant kNoon{std::chrono::sys_days{std::chrono::year{2027} / 1 / 30} +
                        std::chrono::hours{12}};

// The value that must be there. Ends the test if it is not.
template <class Value>
Value present(std::optional<Value> value) {
    if (!value) throw std::logic_error("a value is missing");
    return std::move(*value);
}

// The error that `action` fails with. Fails the test if there is none.
template <class Action>
Error refusal_of(const Action& action) {
    try {
        action();
    } catch (const Failure& failure) {
        return failure.error();
    }
    ADD_FAILURE() << "it was not refused";
    return {};
}

// In a property: a number from `least` to `most`, both included.
inline int any(int least, int most) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline Node node_with(const std::string& name, int cpus, int gpus) {
    Node node{.name = name, .hardware = {.cpus = cpus, .memory = 65536}, .online = true};
    for (int index = 0; index < gpus; ++index) {
        node.hardware.gpus.push_back(
            {.uuid = formatted("GPU-{}-{}", name, index), .model = "A100", .index = index});
    }
    return node;
}

inline JobSpec asking(int gpus, int minutes = 0) {
    JobSpec spec{.name = "job", .resources = {.chunks = {{.gpus = gpus}}}};
    if (minutes > 0) spec.time_limit = std::chrono::minutes{minutes};
    return spec;
}

}  // namespace berth
