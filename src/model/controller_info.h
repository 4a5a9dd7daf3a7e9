// One of the controllers of a cluster whose state is on shared storage, as the leader sees it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/address.h"

namespace berth {

// Sent by number.
enum class ControllerState : std::uint8_t {
    leading,
    ready,  // a standby that would take over
    not_ready,
};

struct ControllerInfo {
    std::string name;  // of its host, which is also a node
    Address address;
    ControllerState state = ControllerState::not_ready;
    std::string problem;  // why it is not ready
    std::string version;

    friend bool operator==(const ControllerInfo&, const ControllerInfo&) = default;
};

inline std::string_view name_of(ControllerState state) {
    if (state == ControllerState::leading) return "leading";
    return state == ControllerState::ready ? "ready" : "not_ready";
}

}  // namespace berth
