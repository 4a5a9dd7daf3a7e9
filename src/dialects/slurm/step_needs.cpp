// How many tasks a step has, on how many nodes, and with what.
#include <algorithm>
#include <numeric>

#include <set>
#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

// From "2", "a100:2" or "a100".
int gpu_count(std::string_view text) {
    const std::string_view last = text.substr(text.rfind(':') + 1);
    return is_gpu_model(last) ? 1 : parse_count(last);
}

int gpus_in_gres(std::string_view list) {
    for (const auto& item : items(replaced(replaced(list, "gres:", ""), "gres/", ""))) {
        if (cut(item, ':').before == "gpu") return gpu_count(item);
    }
    return 0;
}

// An external launcher shares out the job's CPUs, memory and GPUs itself, so it asks for none.
Settings sizing_options(const StepCall& call) {
    if (!call.settings.has("external-launcher")) return call.settings;
    Settings kept(kSrun);
    for (const Setting& setting : call.settings.all()) {
        const auto starts = [&](const std::string& start) {
            return setting.option->name.starts_with(start);
        };
        const bool is_per_node = setting.option->name == "ntasks-per-node";
        if (is_per_node ||
            std::ranges::none_of(Strings{"ntasks-per", "mem", "cpus", "gpus", "gres", "tres"},
                                 starts))
            kept.add(setting);
    }
    return kept;
}

// Reads a step's needs from srun's options, and takes what they leave open from the job.
class NeedsReader {
public:
    NeedsReader(const StepCall& call, Strings& warnings)
        : call_(call),
          settings_(sizing_options(call)),
          nodes_(call.view.job.attempt.allocation),
          warnings_(warnings) {}

    StepNeeds read() {
        if (!call_.made_the_job) {
            read_hosts();
            read_step_gpus();
            read_step_memory();
        }
        read_counts();
        read_distribution();
        read_cpus();
        read_task_gpus();

        needs_.name = base_name(call_.program.arguments.front());
        if (settings_.has("job-name")) needs_.name = settings_.text("job-name").value_or("");
        needs_.overlap = settings_.last_of({"overlap", "interactive"}) != nullptr ||
                         call_.terminal || starts_mpi_daemons(call_);
        if (const int parent = inherited("SLURM_STEP_ID", -1); parent >= 0) needs_.parent = parent;
        return needs_;
    }

private:
    int inherited(std::string_view name, int otherwise = 0) const {
        const std::string text = variable(call_.environment, name);
        const auto number = to_number(text.substr(text.rfind(':') + 1));
        return number && *number <= kMaxCount ? static_cast<int>(*number) : otherwise;
    }

    void read_hosts() {
        needs_.hosts = settings_.read("nodelist", expand_hosts).value_or(Strings{});
        std::ranges::sort(needs_.hosts);
        needs_.hosts.erase(std::ranges::unique(needs_.hosts).begin(), needs_.hosts.end());
        needs_.excluded_hosts = settings_.read("exclude", expand_hosts).value_or(Strings{});
        const auto skipped = std::min<std::int64_t>(
            settings_.read("relative", parse_count).value_or(0), std::ssize(nodes_));
        for (const NodeAllocation& node_allocation :
             std::span(nodes_).first(static_cast<std::size_t>(skipped)))
            needs_.excluded_hosts.push_back(node_allocation.node);
        std::erase_if(nodes_, [&](const NodeAllocation& node_allocation) {
            return is_among(node_allocation.node, needs_.excluded_hosts);
        });
    }

    // The tasks of a step that names no count and runs on `nodes` of the job's nodes: their part of
    // the job's tasks.
    int inherited_tasks(int nodes) const {
        const Allocation& all = call_.view.job.attempt.allocation;
        const auto tasks_on = [](const Allocation& allocation) {
            return std::accumulate(allocation.begin(), allocation.end(), 0,
                                   [](int sum, const NodeAllocation& node_allocation) {
                                       return sum + node_allocation.tasks;
                                   });
        };
        const int tasks = inherited("SLURM_NTASKS");
        if (tasks == 0) return nodes;

        Allocation chosen = nodes_;
        if (std::ssize(needs_.hosts) >= nodes)
            std::erase_if(chosen, [&](const NodeAllocation& node_allocation) {
                return !is_among(node_allocation.node, needs_.hosts);
            });
        chosen.resize(std::min(chosen.size(), static_cast<std::size_t>(nodes)));
        if (tasks == tasks_on(all)) return tasks_on(chosen);
        return static_cast<int>(tasks * std::ssize(chosen) / std::ssize(all));
    }

    int unasked_tasks(int nodes) const {
        if (needs_.tasks_per_node > 0) return multiply_counts(needs_.tasks_per_node, nodes);
        const int gpus = std::max(needs_.gpus, multiply_counts(needs_.gpus_per_node, nodes));
        const int per_gpu = settings_.read("ntasks-per-gpu", parse_positive).value_or(0);
        return gpus > 0 && per_gpu > 0 ? multiply_counts(gpus, per_gpu) : inherited_tasks(nodes);
    }

    void read_counts() {
        const auto asked =
            call_.made_the_job ? std::nullopt : settings_.read("nodes", parse_node_range);
        const int least = asked ? asked->least : 1;
        const int per_node = settings_.read("ntasks-per-node", parse_positive).value_or(0);
        needs_.tasks_per_node = per_node;

        int nodes = static_cast<int>(needs_.hosts.empty() ? nodes_.size() : needs_.hosts.size());
        if (needs_.gpus > 0) nodes = std::min(nodes, needs_.gpus);
        nodes = std::clamp(nodes, least, asked ? asked->most : kMaxCount);
        needs_.tasks = settings_.read("ntasks", parse_positive)
                           .value_or(std::max(unasked_tasks(nodes), least));
        if (!asked && per_node > 0 && !call_.made_the_job)
            nodes = divide_up(needs_.tasks, per_node);

        if (least > needs_.tasks) {
            warnings_.push_back(
                formatted("can't run {0} processes on {1} nodes, setting nnodes to {0}",
                          needs_.tasks, least));
        }
        needs_.nodes = std::min(nodes, needs_.tasks);
    }

    // With "arbitrary", the list of nodes has an entry for each task.
    void read_distribution() {
        if (!is_arbitrary(settings_)) {
            needs_.distribution = settings_.read("distribution", parse_step_distribution)
                                      .value_or(Distribution::block);
            return;
        }

        Strings listed = settings_.read("nodelist", expand_hosts).value_or(Strings{});
        if (!settings_.has("ntasks")) needs_.tasks = static_cast<int>(listed.size());
        if (listed.empty() || std::ssize(listed) < needs_.tasks) {
            fail(Code::bad_value,
                 formatted("an arbitrary distribution needs a node for each task, and {} named",
                           listed.empty() ? "none is" : "too few are"),
                 "list them with --nodelist, or in the file that SLURM_HOSTFILE names");
        }
        listed.resize(static_cast<std::size_t>(needs_.tasks));

        const std::set<std::string> hosts(listed.begin(), listed.end());
        needs_.hosts.assign(hosts.begin(), hosts.end());
        needs_.nodes = static_cast<int>(hosts.size());
        needs_.tasks_per_node = 0;
        needs_.task_hosts = std::move(listed);
    }

    // Whether the step's nodes could give each task so many of what `has` counts.
    template <class Has>
    bool could_give(int each, Has has) const {
        std::vector<int> room;
        for (const NodeAllocation& node_allocation : nodes_) {
            if (std::ssize(needs_.hosts) < needs_.nodes ||
                is_among(node_allocation.node, needs_.hosts))
                room.push_back(has(node_allocation) / each);
        }
        std::ranges::sort(room, std::greater{});
        room.resize(static_cast<std::size_t>(needs_.nodes));

        std::int64_t tasks = 0;
        for (const int most : room)
            tasks += needs_.tasks_per_node > 0 ? std::min(most, needs_.tasks_per_node) : most;
        return room.back() > 0 && tasks >= needs_.tasks;
    }

    // A step inherits the job's CPUs per task only if its tasks would fit with that many.
    void read_cpus() {
        const int of_job = std::max(inherited("SLURM_CPUS_PER_TASK"), 1);
        const bool fits = could_give(
            of_job, [](const NodeAllocation& node_allocation) { return node_allocation.cpus; });
        needs_.cpus_per_task =
            settings_.read("cpus-per-task", parse_positive).value_or(fits ? of_job : 1);
        needs_.whole_nodes = settings_.has("whole");
        needs_.overcommit = settings_.has("overcommit");
    }

    void read_step_memory() {
        const auto size = [](std::string_view text) { return parse_size(text, SizeUnit::mib); };
        needs_.memory_per_node = settings_.read("mem", size).value_or(0);
        needs_.memory_per_cpu = settings_.read("mem-per-cpu", size).value_or(0);
    }

    void read_step_gpus() {
        gpu_share_of_step(call_);  // refuses too large a share before the step waits
        needs_.gpus = settings_.read("gpus", gpu_count).value_or(0);
        needs_.gpus_per_node = settings_.read("gpus-per-node", gpu_count)
                                   .value_or(settings_.read("gres", gpus_in_gres).value_or(0));
    }

    void read_task_gpus() {
        const int of_job = inherited("SLURM_GPUS_PER_TASK");
        const bool holds = of_job > 0 && !starts_mpi_daemons(call_) &&
                           settings_.last_of({"gpus", "gpus-per-node", "gres"}) == nullptr &&
                           could_give(of_job, [](const NodeAllocation& node_allocation) {
                               return static_cast<int>(node_allocation.gpus.size());
                           });
        needs_.gpus_per_task =
            settings_.read("gpus-per-task", gpu_count).value_or(holds ? of_job : 0);

        const Setting* some = settings_.last_of({"gpus", "gpus-per-node", "gpus-per-task", "gres"});
        const bool wants_none = some != nullptr && (some->value == "none" || some->value == "0" ||
                                                    some->value.ends_with(":0"));
        needs_.all_gpus =
            !wants_none && needs_.gpus + needs_.gpus_per_node + needs_.gpus_per_task == 0;
    }

    const StepCall& call_;
    Settings settings_;
    Allocation nodes_;  // the job's nodes that the step may use
    Strings& warnings_;
    StepNeeds needs_;
};

}  // namespace

bool starts_mpi_daemons(const StepCall& call) {
    return call.settings.has("external-launcher") ||
           is_among(base_name(call.program.arguments.front()),
                    {"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy"});
}

std::optional<PhrasedShare> gpu_share_of_step(const StepCall& call) {
    std::optional<PhrasedShare> of_job = granted_share(call.view.spec().resources);
    if (!of_job) return std::nullopt;

    for (const auto& item : items(replaced(
             replaced(call.settings.text("gres").value_or(""), "gres:", ""), "gres/", ""))) {
        std::optional<PhrasedShare> asked = share_in_gres(item);
        if (!asked || asked->unit != of_job->unit) continue;
        if (asked->amount <= of_job->amount) return asked;
        fail(Code::bad_resource,
             formatted("the step asks for {}, and the job has only {}", in_quotes(item),
                       asked_share_text(call.view.spec().resources)),
             "ask for no more than the job has");
    }
    return of_job;
}

bool is_arbitrary(const Settings& settings) {
    return settings.text("distribution").value_or("").starts_with("arbitrary");
}

Distribution parse_step_distribution(std::string_view text) {
    return text.starts_with("arbitrary") ? Distribution::block : parse_distribution(text);
}

StepNeeds step_needs(const StepCall& call, Strings& warnings) {
    return NeedsReader(call, warnings).read();
}

std::optional<Seconds> timeout_of(const Settings& settings) {
    return settings.read("immediate", [](std::string_view text) {
        return Seconds{text.empty() ? 1 : parse_count(text)};
    });
}

}  // namespace berth::slurm
