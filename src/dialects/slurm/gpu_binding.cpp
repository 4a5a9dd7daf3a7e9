#include "dialects/slurm/gpu_binding.h"

#include <algorithm>
#include "base/format.h"
#include "base/suggest.h"
#include "base/units.h"

namespace berth::slurm {
namespace {

using BindingList = std::vector<std::vector<int>>;

BindingList parse_binding_list(std::string_view text,
                               std::vector<int> (*parse_item)(std::string_view)) {
    constexpr std::size_t kMostTasks = 4096;  // on one node, so later items would not be used
    BindingList list;
    for (const auto item : split(text, ",")) {
        const auto [value, times, is_repeated] = cut(item, '*');
        const auto count = static_cast<std::size_t>(is_repeated ? parse_positive(times) : 1);
        list.insert(list.end(), std::min(count, kMostTasks - list.size()), parse_item(value));
    }
    return list;
}

std::vector<int> bits_of_mask(std::string_view text) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    constexpr std::size_t kLongestMask = 1024;
    const std::string lowered = lower(text);
    const std::string digits = lowered.substr(lowered.starts_with("0x") ? 2 : 0);
    if (digits.find_first_not_of(kDigits) != std::string::npos || trim(digits, "0").empty() ||
        digits.size() > kLongestMask) {
        fail(Code::bad_value, in_quotes(text) + " is not a mask",
             "write it in hexadecimal with at least one bit set, as in 0x3");
    }

    std::vector<int> bits;
    for (std::size_t bit = 0; bit < digits.size() * 4; ++bit) {
        const std::size_t digit = kDigits.find(digits[digits.size() - 1 - (bit / 4)]);
        if (((digit >> (bit % 4)) & 1U) != 0) bits.push_back(static_cast<int>(bit));
    }
    return bits;
}

// Empty for "closest", since a job already has the cores that are nearest its GPUs.
std::optional<GpuBinding> parse_gpu_binding(std::string_view text) {
    if (text.starts_with("verbose")) text = cut(text, ',').after;
    const auto [kind, value, has_value] = cut(text, ':');
    if (kind.empty() || kind == "closest") return std::nullopt;
    require_one_of(kind,
                   {"none", "closest", "single", "per_task", "map_gpu", "map", "mask_gpu", "mask"},
                   "a supported binding");

    if (kind == "single") return GpuBinding{.tasks_per_gpu = parse_positive(value)};
    if (kind == "per_task") return GpuBinding{.gpus_per_task = parse_positive(value)};
    if (kind.starts_with("map")) return GpuBinding{.map = parse_binding_map(value)};
    return kind == "none" ? GpuBinding{} : GpuBinding{.map = parse_binding_masks(value)};
}

// "gres/gpu:map:0,1+gres/nic:closest". berth hands out no other device, so it binds no other.
std::optional<GpuBinding> parse_tres_binding(std::string_view text) {
    std::optional<GpuBinding> binding;
    for (const auto& item : items(text, "+")) {
        if (!item.starts_with("gres/") && !item.starts_with("gres:"))
            fail(Code::bad_value, in_quotes(item) + " does not name a resource",
                 "write it like gres/gpu:per_task:1");
        const Cut resource = cut(std::string_view(item).substr(5), ':');
        if (resource.before == "gpu") binding = parse_gpu_binding(resource.after);
    }
    return binding;
}

}  // namespace

BindingList parse_binding_map(std::string_view text) {
    return parse_binding_list(text,
                              [](std::string_view item) { return std::vector{parse_count(item)}; });
}

BindingList parse_binding_masks(std::string_view text) {
    return parse_binding_list(text, bits_of_mask);
}

GpuBinding gpu_binding(const Settings& settings, int gpus_per_task) {
    const int tasks_per_gpu = settings.read("ntasks-per-gpu", parse_positive).value_or(0);
    const auto by_gpu = settings.read("gpu-bind", parse_gpu_binding).value_or(std::nullopt);
    const auto by_tres = settings.read("tres-bind", parse_tres_binding).value_or(std::nullopt);

    const bool tres_wins =
        by_tres && settings.last_of({"gpu-bind", "tres-bind"}) == settings.last("tres-bind");
    return (tres_wins ? by_tres : by_gpu).value_or(GpuBinding{gpus_per_task, tasks_per_gpu});
}

std::vector<int> bind_gpus(const GpuBinding& binding, const std::vector<int>& gpus, int local) {
    const auto task = static_cast<std::size_t>(local);
    if (gpus.empty()) return gpus;
    if (!binding.map.empty()) {
        std::vector<int> own;
        for (const int chosen : binding.map[task % binding.map.size()]) {
            if (chosen >= std::ssize(gpus)) {
                fail(Code::bad_value,
                     formatted("the binding names GPU {}, but the step has {} on a node", chosen,
                               gpus.size()),
                     "count the step's GPUs from 0");
            }
            own.push_back(gpus[static_cast<std::size_t>(chosen)]);
        }
        return own;
    }
    if (binding.tasks_per_gpu > 0)
        return {gpus[task / static_cast<std::size_t>(binding.tasks_per_gpu) % gpus.size()]};

    const auto each = static_cast<std::size_t>(binding.gpus_per_task);
    if (each == 0 || each >= gpus.size()) return gpus;
    std::vector<int> own(each);
    for (std::size_t i = 0; i < each; ++i) own[i] = gpus[((task * each) + i) % gpus.size()];
    return own;
}

}  // namespace berth::slurm
