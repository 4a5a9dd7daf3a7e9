#include "dialects/common/listings.h"

#include <algorithm>

#include "base/format.h"

namespace berth {

std::string delimited_value(std::string_view value, std::string_view delimiter) {
    std::string shown = printable(value);
    if (delimiter.empty() || !contains(shown, delimiter)) return shown;
    return replaced(
        shown, delimiter,
        formatted("\\x{:02x}{}", static_cast<unsigned char>(delimiter[0]), delimiter.substr(1)));
}

std::string features_text(const Expression<std::string>& features) {
    if (features.junction == Junction::leaf) return features.leaf;
    const bool negated = features.junction == Junction::negation;
    Strings parts;
    for (const auto& operand : features.operands) {
        const bool grouped =
            operand.operands.size() > 1 && (negated || features.operands.size() > 1);
        parts.push_back(grouped ? "(" + features_text(operand) + ")" : features_text(operand));
    }
    return (negated ? "!" : "") + join(parts, features.junction == Junction::any ? "|" : "&");
}

Mib memory_of(const JobView& view) {
    Mib sum = 0;
    for (const NodeAllocation& node_allocation : view.job.attempt.allocation)
        sum += node_allocation.memory;
    return view.job.attempt.allocation.empty() ? view.spec().resources.memory() : sum;
}

Seconds time_waited(const JobView& view, Instant now) {
    const Instant until =
        view.job.attempt.started.value_or(view.job.outcome ? view.job.outcome->at : now);
    return std::max(std::chrono::floor<Seconds>(until - view.submission->submitted), Seconds{0});
}

bool runs_on_any(const Job& job, const Strings& nodes) {
    return std::ranges::any_of(job.attempt.allocation, [&](const NodeAllocation& node_allocation) {
        return is_among(node_allocation.node, nodes);
    });
}

std::map<std::string, std::vector<JobOnNode>, std::less<>> jobs_by_node(
    const std::vector<JobView>& jobs) {
    std::map<std::string, std::vector<JobOnNode>, std::less<>> jobs_on_node;
    for (const JobView& view : jobs) {
        if (!view.job.on_node()) continue;
        for (const NodeAllocation& node_allocation : view.job.attempt.allocation)
            jobs_on_node[node_allocation.node].push_back({&view, &node_allocation});
    }
    return jobs_on_node;
}

Strings gpu_models(const Node& node) {
    Strings models;
    for (const Gpu& gpu : node.hardware.gpus) {
        if (!is_among(gpu.model, models)) models.push_back(gpu.model);
    }
    return models;
}

int free_gpus(const NodeView& view) {
    return static_cast<int>(std::ranges::count_if(view.node.hardware.gpus, [&](const Gpu& gpu) {
        return !gpu.occupied && gpu.fault.empty() && view.jobs_on(gpu).empty();
    }));
}

std::string trouble_of(const Node& node) {
    if (node.drained) return node.drained->empty() ? "Drained" : *node.drained;
    if (node.is_out_for_reboot()) return describe_reboot(node);
    if (!node.online) return "Not responding";
    return node.has_strays ? "Ending stray jobs" : node.hardware.problem;
}

}  // namespace berth
