#include "steps/layout/layout.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/format.h"
#include "base/host_list.h"

namespace berth::steps {
namespace {

constexpr int kMostTasksOnANode = 4096;

std::vector<int> first_numbers(std::int64_t count) {
    std::vector<int> numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

std::vector<int> first_of(const std::vector<int>& free, std::int64_t count) {
    return {free.begin(), free.begin() + std::min(count, std::ssize(free))};
}

// A node that could take part, and how much of the step it has so far.
struct Candidate {
    std::size_t part = 0;
    int most_tasks = 0;
    int most_gpus = 0;
    int tasks = 0;
    int gpus = 0;
};

int room_for_tasks(const StepNeeds& needs, const NodeAllocation& node_allocation,
                   const Vacancy& vacancy) {
    const int cpus = static_cast<int>(vacancy.cpus.size());
    const int gpus = static_cast<int>(vacancy.gpus.size());
    if (needs.whole_nodes && cpus < node_allocation.cpus) return 0;
    if (gpus < std::max(needs.gpus_per_node, needs.gpus > 0 ? 1 : 0)) return 0;
    if (needs.all_gpus && vacancy.gpus.size() < node_allocation.gpus.size()) return 0;
    if (node_allocation.memory > 0 && vacancy.memory < needs.memory_per_node) return 0;

    int most = kMostTasksOnANode;
    if (node_allocation.memory > 0 && needs.memory_per_cpu > 0)
        most = static_cast<int>(
            std::min<Mib>(most, vacancy.memory / needs.memory_per_cpu / needs.cpus_per_task));
    if (!needs.overcommit || cpus == 0) most = std::min(most, cpus / needs.cpus_per_task);
    if (needs.gpus_per_task > 0) most = std::min(most, gpus / needs.gpus_per_task);
    return needs.tasks_per_node > 0 ? std::min(most, needs.tasks_per_node) : most;
}

// The named nodes first. With more names than nodes, the names are those to choose from.
std::vector<Candidate> candidates_for(const StepNeeds& needs, const Allocation& allocation,
                                      const std::vector<Vacancy>& vacancies) {
    const bool only_named = std::ssize(needs.hosts) >= needs.nodes;
    std::vector<Candidate> candidates;
    std::vector<Candidate> others;
    for (std::size_t part = 0; part < allocation.size(); ++part) {
        const NodeAllocation& node_allocation = allocation[part];
        const bool named = is_among(node_allocation.node, needs.hosts);
        const Candidate candidate{part, room_for_tasks(needs, node_allocation, vacancies.at(part)),
                                  static_cast<int>(vacancies.at(part).gpus.size())};
        const bool usable =
            candidate.most_tasks > 0 && !is_among(node_allocation.node, needs.excluded_hosts);
        if (named && !usable && std::ssize(needs.hosts) <= needs.nodes) return {};
        if (usable && named) candidates.push_back(candidate);
        if (usable && !named && !only_named) others.push_back(candidate);
    }

    // Nodes that could take an even part of the step stay in the job's order. The rest follow, by
    // how far they fall short.
    const int even_tasks = divide_up(needs.tasks, needs.nodes);
    const int even_gpus = divide_up(needs.gpus, needs.nodes);
    const auto shortfall = [&](const Candidate& candidate) {
        return std::pair(std::max(even_gpus - candidate.most_gpus, 0),
                         std::max(even_tasks - candidate.most_tasks, 0));
    };
    std::ranges::stable_sort(only_named ? candidates : others, {}, shortfall);
    candidates.insert(candidates.end(), others.begin(), others.end());
    return candidates;
}

// Gives out `count` tasks or GPUs, one to each candidate in turn for as long as it has room.
// Returns whether all were placed.
bool distribute(std::vector<Candidate>& candidates, int count, int Candidate::* has,
                int Candidate::* most) {
    for (int before = -1; count > 0 && count != before;) {
        before = count;
        for (Candidate& candidate : candidates) {
            if (count == 0 || candidate.*has == candidate.*most) continue;
            ++(candidate.*has);
            --count;
        }
    }
    return count == 0;
}

// A step of the job's own shape is laid out as the job is, which an even distribution might not do.
bool copy_job_layout(std::vector<Candidate>& candidates, int tasks, const Allocation& allocation) {
    int total = 0;
    for (const Candidate& candidate : candidates) {
        const int own = allocation[candidate.part].tasks;
        if (own == 0 || own > candidate.most_tasks) return false;
        total += own;
    }
    if (total != tasks) return false;
    for (Candidate& candidate : candidates) candidate.tasks = allocation[candidate.part].tasks;
    return true;
}

// Returns whether each node has room for the tasks that the user has put on it.
bool place_as_listed(std::vector<Candidate>& candidates, const StepNeeds& needs,
                     const Allocation& allocation) {
    for (Candidate& candidate : candidates)
        candidate.tasks =
            static_cast<int>(std::ranges::count(needs.task_hosts, allocation[candidate.part].node));
    return std::ranges::all_of(candidates, [](const Candidate& candidate) {
        return candidate.tasks <= candidate.most_tasks;
    });
}

bool place_tasks(std::vector<Candidate>& candidates, const StepNeeds& needs,
                 const Allocation& allocation) {
    if (!needs.task_hosts.empty()) return place_as_listed(candidates, needs, allocation);
    return copy_job_layout(candidates, needs.tasks, allocation) ||
           distribute(candidates, needs.tasks, &Candidate::tasks, &Candidate::most_tasks);
}

void number_as_listed(std::vector<StepShare>& nodes, const StepNeeds& needs,
                      const Allocation& allocation) {
    for (StepShare& node : nodes) {
        for (std::size_t rank = 0; rank < needs.task_hosts.size(); ++rank) {
            if (needs.task_hosts[rank] == allocation[node.part].node)
                node.ranks.push_back(static_cast<int>(rank));
        }
    }
}

void number_tasks(std::vector<StepShare>& nodes, const std::vector<Candidate>& candidates,
                  const StepNeeds& needs) {
    for (int rank = 0; rank < needs.tasks;) {
        for (std::size_t i = 0; i < nodes.size(); ++i) {
            const int left = candidates[i].tasks - static_cast<int>(nodes[i].ranks.size());
            const int now = needs.distribution == Distribution::block ? left : std::min(left, 1);
            for (int count = 0; count < now; ++count) nodes[i].ranks.push_back(rank++);
        }
    }
}

[[noreturn]] void refuse_step(Code code, std::string message) {
    fail(code, std::move(message), "ask for more in the job, or for less in this step");
}

}  // namespace

std::vector<Vacancy> all_of(const Allocation& allocation) {
    std::vector<Vacancy> vacancies;
    vacancies.reserve(allocation.size());
    for (const NodeAllocation& node_allocation : allocation)
        vacancies.push_back({first_numbers(node_allocation.cpus),
                             first_numbers(std::ssize(node_allocation.gpus)),
                             node_allocation.memory});
    return vacancies;
}

std::optional<std::vector<StepShare>> lay_out(const StepNeeds& needs, const Allocation& allocation,
                                              const std::vector<Vacancy>& vacancies) {
    std::vector<Candidate> candidates = candidates_for(needs, allocation, vacancies);
    if (std::ssize(candidates) < needs.nodes) return std::nullopt;
    candidates.resize(static_cast<std::size_t>(needs.nodes));
    std::ranges::sort(candidates, {}, &Candidate::part);

    const bool tasks_placed = place_tasks(candidates, needs, allocation);
    if (!tasks_placed) return std::nullopt;
    const bool gpus_placed =
        distribute(candidates, needs.gpus, &Candidate::gpus, &Candidate::most_gpus);
    if (!gpus_placed) return std::nullopt;

    std::vector<StepShare> nodes;
    for (const Candidate& candidate : candidates) {
        const Vacancy& vacancy = vacancies.at(candidate.part);
        const std::int64_t cpus = std::int64_t{candidate.tasks} * needs.cpus_per_task;
        const int gpus =
            std::max({candidate.gpus, needs.gpus_per_node, candidate.tasks * needs.gpus_per_task});
        nodes.push_back({.part = candidate.part,
                         .cpus = needs.whole_nodes ? vacancy.cpus : first_of(vacancy.cpus, cpus),
                         .gpus = needs.all_gpus ? vacancy.gpus : first_of(vacancy.gpus, gpus),
                         .memory = std::min(vacancy.memory,
                                            std::max(needs.memory_per_node,
                                                     needs.memory_per_cpu *
                                                         std::min<Mib>(cpus, vacancy.memory)))});
    }
    if (needs.task_hosts.empty()) {
        number_tasks(nodes, candidates, needs);
    } else {
        number_as_listed(nodes, needs, allocation);
    }
    return nodes;
}

void require_step_fits(const StepNeeds& needs, const Allocation& allocation) {
    const auto in_range = [](int count, int least) { return count >= least && count <= kMaxCount; };
    if (!in_range(needs.nodes, 1) || !in_range(needs.tasks, needs.nodes) ||
        !in_range(needs.cpus_per_task, 1) || !in_range(needs.gpus, 0) ||
        !in_range(needs.gpus_per_node, 0) || !in_range(needs.gpus_per_task, 0) ||
        needs.memory_per_node < 0 || needs.memory_per_cpu < 0) {
        fail(Code::bad_value, "a step needs at least a node, and a task for each");
    }
    if (needs.gpus > 0 && needs.gpus < needs.nodes) {
        fail(Code::short_of_gpus,
             formatted("the step has {} for {}", counted(needs.gpus, "GPU"),
                       counted(needs.nodes, "node")),
             "count GPUs over the whole step, or ask for them by node");
    }

    const Strings names = nodes_of(allocation);
    for (const auto& host : needs.hosts) {
        if (is_among(host, names)) continue;
        fail(Code::unknown_host, in_quotes(host) + " is not one of the job's nodes",
             "choose among " + compress_hosts(names));
    }

    const auto fits = [&](const StepNeeds& tried) {
        return lay_out(tried, allocation, all_of(allocation)).has_value();
    };
    if (fits(needs)) return;

    // To name what is short, drop one need after another until the step fits.
    StepNeeds less = needs;
    less.memory_per_node = less.memory_per_cpu = 0;
    if (fits(less))
        refuse_step(Code::short_of_memory, "the step needs more memory than the job has");
    less.gpus = less.gpus_per_node = less.gpus_per_task = 0;
    if (fits(less)) refuse_step(Code::short_of_gpus, "the step needs more GPUs than the job has");
    less.tasks = less.nodes;
    less.cpus_per_task = 1;
    less.task_hosts.clear();
    if (!fits(less)) {
        refuse_step(Code::short_of_nodes,
                    formatted("the step needs {}, and the job has {}{}",
                              counted(needs.nodes, "node"), compress_hosts(names),
                              needs.excluded_hosts.empty() ? "" : ", less those excluded"));
    }
    refuse_step(Code::short_of_cpus,
                formatted("{} of {} each will not fit in the job's CPUs on {}",
                          counted(needs.tasks, "task"), counted(needs.cpus_per_task, "CPU"),
                          counted(needs.nodes, "node")));
}

}  // namespace berth::steps
