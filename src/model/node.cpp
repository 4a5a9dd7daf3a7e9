#include "model/node.h"

#include <algorithm>

#include "base/format.h"

namespace berth {
namespace {

Strings words_of(std::string_view model) { return items(lower(model), " -_[]"); }

// Whether `text` is some neighbouring words run together.
bool is_run_of(std::string_view text, const Strings& words) {
    for (std::size_t first = 0; first < words.size(); ++first) {
        std::string run;
        for (std::size_t last = first; last < words.size() && run.size() < text.size(); ++last) {
            run += words[last];
        }
        // "80g" is as good as "80gb".
        if (run == text || (run.ends_with("gb") && run == std::string(text) + "b")) return true;
    }
    return false;
}

}  // namespace

int Hardware::fenced_cpus() const {
    return static_cast<int>(std::ranges::count(layout, true, &Cpu::fenced));
}

Strings nodes_of(const Allocation& allocation) {
    Strings nodes;
    for (const auto& node_allocation : allocation) nodes.push_back(node_allocation.node);
    return nodes;
}

int gpus_in(const Allocation& allocation) {
    std::size_t gpus = 0;
    for (const auto& node_allocation : allocation) gpus += node_allocation.gpus.size();
    return static_cast<int>(gpus);
}

bool names_model(std::string_view wanted, std::string_view model) {
    if (wanted == model) return true;
    const Strings have = words_of(model);
    const Strings want = words_of(wanted);
    return !want.empty() &&
           std::ranges::all_of(want, [&](const auto& word) { return is_run_of(word, have); });
}

bool is_of_kind(const Gpu& gpu, const GpuKind& kind) {
    // A card sold as 80 GB reports a little less.
    const bool large_enough =
        gpu.memory == 0 || gpu.memory + (gpu.memory / 16) >= kind.least_memory;
    if (!large_enough || kind.model.empty() || kind.model == gpu.model) return large_enough;
    return names_model(kind.model, formatted("{} {}gb", gpu.model, (gpu.memory + 1023) / 1024));
}

bool has_feature(const Node& node, std::string_view feature) {
    const std::string wanted = lower(feature);
    const auto is_wanted = [&](const std::string& name) { return lower(name) == wanted; };
    const auto gpu_fits = [&](const Gpu& gpu) {
        return wanted == "gpu" || is_of_kind(gpu, {.model = wanted});
    };
    return is_wanted(node.name) || is_wanted(node.hardware.architecture) ||
           std::ranges::any_of(node.features, is_wanted) ||
           std::ranges::any_of(node.hardware.gpus, gpu_fits);
}

bool has_features(const Node& node, const Expression<std::string>& features) {
    const auto judge = [&](const std::string& name) {
        return has_feature(node, name) ? Truth::yes : Truth::no;
    };
    return evaluate(features, judge) == Truth::yes;
}

std::string describe_reboot(const Node& node) {
    if (!node.reboot) return {};
    const std::string stage = node.reboot->ordered ? "rebooting" : "to be rebooted when idle";
    return node.reboot->reason.empty() ? stage : stage + ": " + node.reboot->reason;
}

}  // namespace berth
