// All that berth needs of a GPU vendor's driver. To add a vendor, implement this in one file and
// name it in gpu_driver.cpp.
//
// Any call may block for ever, so only the helper process in gpu_helper.h makes them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/interface.h"
#include "protocol/messages/gpus.h"

namespace berth::node {

// The domain, the bus and the device.
using PciAddress = std::tuple<unsigned, unsigned, unsigned>;

struct CardReading {
    // The card, or each of its slices. The caller numbers them and fills in their links.
    std::vector<GpuReading> gpus;
    std::optional<PciAddress> address;
    bool is_partitioned = false;
    std::string problem;  // why there are no `gpus`
};

// Memory that no listed process holds may be the driver's, or a desktop's that is out of sight. It
// is taken for someone's work only when there is much of it.
constexpr bool is_unlisted_work(Mib unlisted, Mib of_card) {
    return unlisted > 2048 && unlisted > of_card / 8;
}

// One thread at a time uses a card, but different cards are read at the same time.
class GpuCard : public Interface {
public:
    // A card that has been read once stays in the reading when it fails, with its fault.
    virtual CardReading read() = 0;
};

// A card's `index` is the driver's own number for it.
class GpuDriver : public Interface {
public:
    virtual unsigned count_cards() = 0;
    // Does not block. The card must not outlive the driver.
    virtual std::unique_ptr<GpuCard> card(unsigned index) = 0;
    // How well two cards reach each other. Higher is better.
    virtual int link_between(unsigned one, unsigned other) = 0;

    virtual bool can_limit_memory() const = 0;
    // Has allocations fail past `limit`, for the processes in a cgroup of version 2.
    virtual void limit_memory(const std::string& uuid, const std::string& cgroup, Mib limit) = 0;
};

// The first vendor's driver that is installed. Fails, with the reason, if none can be used.
std::unique_ptr<GpuDriver> open_gpu_driver();

}  // namespace berth::node
