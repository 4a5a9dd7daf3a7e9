#include "steps/layout/allocator.h"

#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"

namespace berth::steps {
namespace {

constexpr std::size_t kMostBlockersNamed = 4;

void take_from(std::vector<int>& free, const std::vector<int>& held) {
    std::erase_if(free, [&](int position) { return std::ranges::binary_search(held, position); });
}

std::string describe_holding(const std::vector<StepShare>& held, const Allocation& allocation) {
    std::int64_t cpus = 0;
    std::int64_t gpus = 0;
    Mib memory = 0;
    Strings nodes;
    for (const StepShare& node : held) {
        cpus += std::ssize(node.cpus);
        gpus += std::ssize(node.gpus);
        memory += node.memory;
        nodes.push_back(allocation.at(node.part).node);
    }
    Strings amounts{counted(cpus, "CPU")};
    if (gpus > 0) amounts.push_back(counted(gpus, "GPU"));
    if (memory > 0) amounts.push_back(format_size(memory));
    return formatted("{} on {}", join(amounts, " and "), compress_hosts(nodes));
}

}  // namespace

std::map<int, const StepAllocator::Step*> StepAllocator::rivals_of(const StepNeeds& needs) const {
    std::map<int, const Step*> rivals;
    if (needs.overlap) return rivals;
    for (const auto& [number, step] : steps_) rivals[number] = &step;
    for (auto ancestor = needs.parent; ancestor && rivals.contains(*ancestor);)
        ancestor = rivals.extract(*ancestor).mapped()->parent;
    return rivals;
}

std::optional<Grant> StepAllocator::reserve(const StepNeeds& needs, std::optional<int> number) {
    std::vector<Vacancy> vacancies = all_of(allocation_);
    require_step_fits(needs, allocation_);
    for (const auto& [rival, step] : rivals_of(needs)) {
        for (const StepShare& node : step->held) {
            take_from(vacancies.at(node.part).cpus, node.cpus);
            take_from(vacancies.at(node.part).gpus, node.gpus);
            vacancies.at(node.part).memory -= node.memory;
        }
    }

    const auto nodes = lay_out(needs, allocation_, vacancies);
    if (!nodes) return std::nullopt;
    const int granted = number ? *number : take_number();
    steps_[granted] = {.name = needs.name,
                       .parent = needs.parent,
                       .held = needs.overlap ? std::vector<StepShare>{} : *nodes,
                       .nodes = *nodes};
    return Grant{granted, *nodes};
}

std::optional<Grant> StepAllocator::grant_of(int step) const {
    const auto found = steps_.find(step);
    if (found == steps_.end()) return std::nullopt;
    return Grant{step, found->second.nodes};
}

std::string StepAllocator::blockers_of(const StepNeeds& needs) const {
    const bool only_named = std::ssize(needs.hosts) >= needs.nodes;
    const auto is_wanted = [&](const StepShare& node) {
        const std::string& name = allocation_.at(node.part).node;
        return !is_among(name, needs.excluded_hosts) &&
               (!only_named || is_among(name, needs.hosts));
    };

    Strings named;
    std::int64_t unnamed = 0;
    for (const auto& [number, step] : rivals_of(needs)) {
        if (std::ranges::none_of(step->held, is_wanted)) continue;
        if (named.size() == kMostBlockersNamed) {
            ++unnamed;
        } else {
            named.push_back(formatted("step {} ({}) holds {}", number, step->name,
                                      describe_holding(step->held, allocation_)));
        }
    }
    if (unnamed > 0) named.push_back(formatted("and {} more", unnamed));
    return join(named, "; ");
}

}  // namespace berth::steps
