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

// A MIG profile or its start, such as "3g", "3g.20gb" or "1c.3g.20gb". A card has at most seven
// compute units, which tells "3g" from a size such as "80g".
bool is_profile(std::string_view word) {
    if (word.size() < 2 || word[0] < '1' || word[0] > '7') return false;
    const std::string_view rest = word.substr(1);
    return rest == "g" || rest.starts_with("g.") || rest.starts_with("c.");
}

bool names_profile(const std::string& wanted, const Strings& words) {
    return std::ranges::any_of(words, [&](const std::string& word) {
        return is_profile(word) &&
               (word == wanted || word == wanted + "b" || word.starts_with(wanted + "."));
    });
}

// A card sold as 80 GB reports a little less.
Mib nominal_memory(const Gpu& gpu) { return gpu.memory + (gpu.memory / 16); }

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

bool can_hold(const Gpu& gpu, const GpuShare& share) {
    // 80G is taken for all of a card that reports 81559 MiB.
    return !share.is_limit || (gpu.memory > 0 && share.memory <= gpu.memory + (gpu.memory / 100));
}

Mib memory_taken(const GpuShare& share, const Gpu& gpu) {
    return std::min(share.of_card_with(gpu.memory), gpu.memory);
}

double fraction_of(const Gpu& gpu, const std::optional<GpuShare>& share) {
    if (!share || !share->is_limit || gpu.memory == 0) return 1;
    if (share->memory == 0) return share->thousandths / 1000.0;
    return static_cast<double>(memory_taken(*share, gpu)) / static_cast<double>(gpu.memory);
}

int thousandths_of(const Gpu& gpu, const std::optional<GpuShare>& share) {
    if (!share || !share->is_limit || gpu.memory == 0) return 1000;
    if (share->memory == 0) return share->thousandths;
    return std::max(static_cast<int>(memory_taken(*share, gpu) * 1000 / gpu.memory), 1);
}

std::int64_t gpu_thousandths_in(const NodeAllocation& node_allocation) {
    if (!node_allocation.gpu_share) return 1000 * std::ssize(node_allocation.gpus);
    std::int64_t sum = 0;
    for (const Gpu& gpu : node_allocation.gpus)
        sum += thousandths_of(gpu, node_allocation.gpu_share);
    return sum;
}

std::int64_t gpu_thousandths_in(const Allocation& allocation) {
    std::int64_t sum = 0;
    for (const auto& node_allocation : allocation) sum += gpu_thousandths_in(node_allocation);
    return sum;
}

bool names_model(std::string_view wanted, std::string_view model) {
    if (wanted == model) return true;
    const Strings have = words_of(model);
    const Strings want = words_of(wanted);
    // Beside a model that has no profile, "6g" is a size.
    const bool has_profile = std::ranges::any_of(have, is_profile);
    return !want.empty() && std::ranges::all_of(want, [&](const std::string& word) {
        return has_profile && is_profile(word) ? names_profile(word, have) : is_run_of(word, have);
    });
}

bool names_slices(std::string_view wanted) {
    return !wanted.empty() && std::ranges::any_of(words_of(wanted), [](const std::string& word) {
        return word == "mig" || is_profile(word);
    });
}

bool is_of_kind(const Gpu& gpu, const GpuKind& kind) {
    const bool large_enough = gpu.memory == 0 || nominal_memory(gpu) >= kind.least_memory;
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
