#include "dialects/slurm/gpu_binding.h"

#include "base/format.h"
#include "base/suggest.h"
#include "base/units.h"

namespace berth::slurm {
namespace {

// "0,1" or "0*2,1*2".
std::vector<int> parse_gpu_map(std::string_view text) {
    constexpr std::int64_t kMostRepeats = 4096;
    std::vector<int> map;
    for (const auto item : split(text, ",")) {
        const auto [gpu, times, repeated] = cut(item, '*');
        map.insert(map.end(),
                   static_cast<std::size_t>(repeated ? parse_number(times, 1, kMostRepeats) : 1),
                   parse_count(gpu));
    }
    return map;
}

// Empty for "closest", since a job already has the cores that are nearest its GPUs.
std::optional<GpuBinding> parse_gpu_binding(std::string_view text) {
    if (text.starts_with("verbose")) text = cut(text, ',').after;
    const auto [kind, value, has_value] = cut(text, ':');
    if (kind.empty() || kind == "closest") return std::nullopt;
    require_one_of(kind, {"none", "closest", "single", "per_task", "map_gpu"},
                   "a supported binding");
    if (kind == "single") return GpuBinding{.tasks_per_gpu = parse_positive(value)};
    if (kind == "per_task") return GpuBinding{.gpus_per_task = parse_positive(value)};
    return kind == "none" ? GpuBinding{} : GpuBinding{.map = parse_gpu_map(value)};
}

}  // namespace

GpuBinding gpu_binding(const Settings& settings, int gpus_per_task) {
    const int tasks_per_gpu = settings.read("ntasks-per-gpu", parse_positive).value_or(0);
    return settings.read("gpu-bind", parse_gpu_binding)
        .value_or(std::nullopt)
        .value_or(GpuBinding{gpus_per_task, tasks_per_gpu});
}

std::vector<int> bind_gpus(const GpuBinding& binding, const std::vector<int>& gpus, int local) {
    const auto task = static_cast<std::size_t>(local);
    if (gpus.empty()) return gpus;
    if (!binding.map.empty()) {
        const auto chosen = static_cast<std::size_t>(binding.map[task % binding.map.size()]);
        if (chosen < gpus.size()) return {gpus[chosen]};
        fail(Code::bad_value,
             formatted("--gpu-bind names GPU {}, but the step has {} on a node", chosen,
                       gpus.size()),
             "count the step's GPUs from 0");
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
