// The parts of NVIDIA's nvml.h that berth uses, so that it builds without that header. The tests'
// stand-in for the library checks these layouts and numbers against the real one.
#pragma once

#include <array>
#include <cstdint>

namespace berth::node::nvml {

using Device = void*;
using EventSet = void*;
using Text = std::array<char, 96>;

constexpr int kSuccess = 0;
constexpr int kNotFound = 6;
constexpr int kInsufficientSize = 7;
constexpr int kTimeout = 10;
constexpr int kInterruptIssue = 11;
constexpr int kFunctionNotFound = 13;
constexpr int kGpuIsLost = 15;
constexpr int kResetRequired = 16;
constexpr int kUnknownError = 999;

constexpr std::uint64_t kNotAvailable = ~std::uint64_t{0};
constexpr std::uint64_t kXidEvent = 8;
constexpr unsigned kRecoveryActionField = 230;
constexpr unsigned kMigEnabled = 1;
constexpr int kNvlinkCapability = 2;
constexpr int kPathAcrossTheSystem = 50;

constexpr unsigned kNoRecovery = 0;
constexpr unsigned kRecoverByReset = 1;
constexpr unsigned kRecoverByReboot = 2;
constexpr unsigned kRecoverByDrainingPeers = 3;
constexpr unsigned kRecoverByDrainAndReset = 4;

constexpr std::uint8_t kFabricNotStarted = 1;
constexpr std::uint8_t kFabricInProgress = 2;
constexpr std::uint8_t kFabricCompleted = 3;

template <class Struct>
constexpr unsigned version_of(unsigned number) {
    return static_cast<unsigned>(sizeof(Struct)) | (number << 24U);
}

struct PciInfo {
    std::array<char, 16> legacy_bus_id;
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned device_id;
    unsigned subsystem_id;
    std::array<char, 32> bus_id;
};

// `used` includes what the driver keeps for itself.
struct Memory {
    std::uint64_t total;
    std::uint64_t free;
    std::uint64_t used;
};

struct MemoryV2 {
    unsigned version;
    std::uint64_t total;
    std::uint64_t reserved;
    std::uint64_t free;
    std::uint64_t used;
};

struct Utilization {
    unsigned gpu;
    unsigned memory;
};

struct Process {
    unsigned pid;
    std::uint64_t memory;
    unsigned gpu_instance;
    unsigned compute_instance;
};

struct ProcessUtilization {
    unsigned pid;
    std::uint64_t microseconds;
    unsigned gpu;
    unsigned memory;
    unsigned encoder;
    unsigned decoder;
};

struct FieldValue {
    unsigned field;
    unsigned scope;
    std::int64_t microseconds;
    std::int64_t latency;
    int type;
    int status;
    unsigned value;  // the first half of a union of eight bytes
    unsigned rest_of_value;
};

struct Event {
    Device device;
    std::uint64_t type;
    std::uint64_t xid;
    unsigned gpu_instance;
    unsigned compute_instance;
};

struct Fabric {
    std::array<std::uint8_t, 16> cluster;
    int status;
    unsigned clique;
    std::uint8_t state;
};

struct FabricV2 {
    unsigned version;
    std::array<std::uint8_t, 16> cluster;
    int status;
    unsigned clique;
    std::uint8_t state;
    unsigned health;
};

struct SliceAttributes {
    std::array<unsigned, 6> engines;
    unsigned gpu_instance_units;
    unsigned compute_instance_units;
    std::uint64_t memory_mib;
};

// From driver 615. This one follows NVIDIA's manual, since the tests' header is older.
struct MemoryLimits {
    const char* cgroup;
    std::uint64_t soft_bytes;
    std::uint64_t hard_bytes;
};

}  // namespace berth::node::nvml
