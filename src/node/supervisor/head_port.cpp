#include "node/supervisor/head_port.h"

#include "base/format.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"

namespace berth::node {
namespace {

// Below PyTorch's default of 29500, and below the ports that the kernel hands out.
constexpr int kFirstHeadPort = 20000;
constexpr int kHeadPorts = 9000;
// Shares no factor with the number of ports, so every port is tried. A long stride also avoids the
// first choices of the next jobs.
constexpr int kStride = 4001;

}  // namespace

HeadPort claim_head_port(JobId job) {
    for (JobId turn = 0; turn < kHeadPorts; ++turn) {
        const int number = kFirstHeadPort + static_cast<int>((job + (turn * kStride)) % kHeadPorts);
        Fd claim = claim_socket_name(formatted("berth-head-port-{}", number));
        if (claim && is_port_free(number)) return {number, std::move(claim)};
    }
    return {};
}

}  // namespace berth::node
