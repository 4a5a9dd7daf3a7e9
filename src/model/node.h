// A node's hardware, and the part of it that a job holds.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "model/resources.h"

namespace berth {

struct Gpu {
    std::string uuid;
    std::string model;
    Mib memory = 0;
    int index = 0;          // in PCI order
    std::string cuda_name;  // how CUDA_VISIBLE_DEVICES names it, under CUDA_DEVICE_ORDER=PCI_BUS_ID
    bool occupied = false;  // a compute process, ours or not, holds real memory on it

    friend bool operator==(const Gpu&, const Gpu&) = default;
};

struct Hardware {
    int cpus = 0;
    Mib memory = 0;
    std::string architecture;
    std::vector<Gpu> gpus;
    std::string gpu_problem;  // why some or all GPUs could not be read
    std::string problem;      // why it can start no job at present

    friend bool operator==(const Hardware&, const Hardware&) = default;
};

struct Node {
    std::string name;
    Hardware hardware;
    Strings features;
    bool online = false;
};

// What a job holds on one node.
struct Share {
    std::string node;
    int cpus = 0;
    int tasks = 0;
    Mib memory = 0;
    std::vector<Gpu> gpus;
};

// The script runs on the first share's node.
using Allocation = std::vector<Share>;

Strings nodes_of(const Allocation& allocation);

// Whether `wanted` names the model: "a100" and "A100_80GB" name "NVIDIA A100-SXM4-80GB"; "a10" does
// not.
bool names_model(std::string_view wanted, std::string_view model);
bool is_of_kind(const Gpu& gpu, const GpuKind& kind);
// Beside its declared features, a node has its name, its architecture, its GPUs' model and "gpu".
bool has_feature(const Node& node, std::string_view feature);
bool has_features(const Node& node, const Expression<std::string>& features);

}  // namespace berth
