// srun's --cpu-bind.
#include <algorithm>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/slurm/gpu_binding.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

// A list has commas of its own, so it runs on until the next word that is a keyword.
Strings binding_terms(std::string_view text) {
    Strings terms;
    for (const auto& item : items(lower(text))) {
        const bool is_number = item.find_first_not_of("0123456789abcdefx*") == std::string::npos;
        if (is_number && !terms.empty()) {
            terms.back() += "," + item;
        } else {
            terms.push_back(replaced(item, "=", ":"));
        }
    }
    return terms;
}

std::string mask_text(const std::vector<int>& threads) {
    std::vector<unsigned> digits(static_cast<std::size_t>(std::ranges::max(threads) / 4) + 1);
    for (const int thread : threads)
        digits[static_cast<std::size_t>(thread / 4)] |= 1U << static_cast<unsigned>(thread % 4);

    std::string text;
    for (const unsigned digit : digits) text.insert(0, formatted("{:x}", digit));
    return "0x" + text;
}

}  // namespace

// berth does not know a job's sockets or NUMA domains, so a binding to one leaves a task all the
// step's CPUs.
CpuBinding parse_cpu_binding(std::string_view text) {
    static const Strings kKinds = items(
        "none no cores core threads thread rank map_cpu mask_cpu verbose v quiet q sockets socket "
        "ldoms ldom boards board rank_ldom map_ldom mask_ldom",
        " ");
    CpuBinding binding;
    for (const std::string& term : binding_terms(text)) {
        const auto [kind, list, has_list] = cut(term, ':');
        require_one_of(kind, kKinds, "a CPU binding");
        if (kind.starts_with('v') || kind.starts_with('q')) {
            binding.is_verbose = kind.starts_with('v');
            continue;
        }

        binding.by_task = is_among(kind, {"cores", "core", "threads", "thread", "rank"});
        binding.map.clear();
        if (kind == "map_cpu") binding.map = parse_binding_map(list);
        if (kind == "mask_cpu") binding.map = parse_binding_masks(list);
    }
    return binding;
}

// An emulated node has no CPUs of its own, and so no `threads`.
std::vector<int> bind_cpus(const CpuBinding& binding, const NodeAllocation& node_allocation,
                           const StepShare& share, int cpus_per_task, int local) {
    const std::vector<int>& threads = node_allocation.threads;
    const auto task = static_cast<std::size_t>(local);
    if (threads.empty() || share.cpus.empty()) return {};

    if (!binding.map.empty()) {
        std::vector<int> chosen = binding.map[task % binding.map.size()];
        std::erase_if(chosen, [&](int cpu) { return std::ranges::count(threads, cpu) == 0; });
        if (!chosen.empty()) return chosen;
        fail(Code::bad_value,
             formatted("--cpu-bind gives a task none of the job's CPUs on {}, which are {}",
                       node_allocation.node, mask_text(threads)),
             "use --cpu-bind=cores, or take whole nodes with --exclusive");
    }
    if (!binding.by_task) return {};

    // A CPU may be a whole core, whose threads are a count of CPUs apart in the list.
    std::vector<int> own;
    const auto each = std::min(static_cast<std::size_t>(cpus_per_task), share.cpus.size());
    for (std::size_t nth = task * each; nth < (task + 1) * each; ++nth) {
        for (auto at = static_cast<std::size_t>(share.cpus[nth % share.cpus.size()]);
             at < threads.size(); at += static_cast<std::size_t>(node_allocation.cpus))
            own.push_back(threads[at]);
    }
    return own;
}

std::string describe_cpu_binding(const StepPlan& plan, const Allocation& allocation) {
    std::string text;
    for (const NodeWork& work : plan.nodes) {
        for (const Task& task : work.tasks) {
            const bool is_bound = !task.threads.empty();
            text += formatted("cpu-bind={} - {}, task {:2} {:>2}{}\n", is_bound ? "MASK" : "NONE",
                              allocation.at(work.part).node, task.rank,
                              variable(task.variables, "SLURM_LOCALID"),
                              is_bound ? formatted(": mask {} set", mask_text(task.threads)) : "");
        }
    }
    return text;
}

}  // namespace berth::slurm
