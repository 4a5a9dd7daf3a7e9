// From -N, -n, -c and the GPU and memory options to chunks.
#include <algorithm>

#include <set>
#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/slurm.h"
#include "model/boolean.h"

namespace berth::slurm {
namespace {

// "2", "a100:2" or "a100".
int parse_gpus(std::string_view text, GpuKind& kind) {
    const auto [model, count, has_count] = cut(text, ':');
    const bool model_only = !has_count && !text.empty() && is_letter(text.front());
    if (!has_count && !model_only) return parse_count(text);
    if (all_digits(model) && !all_digits(count)) {
        fail(Code::bad_value, "the model comes before the count",
             formatted("write {}:{}", count, model));
    }
    kind.model = model;
    return model_only ? 1 : parse_count(count);
}

// The GPUs on each node, from a list such as "gpu:a100:2,lscratch:50".
int parse_gres(std::string_view list, Place place, GpuKind& kind, Draft& draft) {
    int gpus = 0;
    kind = {};
    for (std::string_view item : split(list, ",")) {
        if (item.starts_with("gres:") || item.starts_with("gres/")) item.remove_prefix(5);
        const auto [name, amount, has_amount] = cut(item, ':');
        if (name == "gpu") {
            const std::string earlier = kind.model;
            gpus = std::min(gpus + (has_amount ? parse_gpus(amount, kind) : 1), kMaxCount);
            if (!earlier.empty() && kind.model != earlier) {
                fail(Code::unsupported, "a job's GPUs must be of one model", "name only one");
            }
        } else if (name == "shard" || name == "mps") {
            gpus = std::max(gpus, 1);
            draft.note(RuleId::whole_gpu, place,
                       "GPUs are not divided here, so the job gets a whole one");
        } else if (name == "gpumem") {
            kind.least_memory = parse_size(amount, SizeUnit::bytes);
        } else if (name.empty() || contains(lower(name), "gpu") || is_digit(name.front())) {
            fail(Code::bad_value, in_quotes(item) + " is not a resource",
                 "write it like gpu:1 or gpu:a100:2");
        } else if (name != "none") {
            draft.note_site_resource(name, place, {});
        }
    }
    return gpus;
}

Expression<std::string> parse_constraint(std::string_view text) {
    if (trim(text).empty()) return {};
    const std::string plain = replaced(replaced(replaced(text, ",", "&"), "[", "("), "]", ")");
    // A count, as in "a100*2", is dropped: every node must have the feature.
    return substitute(parse_boolean(plain), [](const std::string& leaf) {
        return Expression<std::string>::of(std::string(cut(leaf, '*').before));
    });
}

// "--tres-per-task=cpu=4,gres/gpu:1" is a newer way to write two older options.
void spell_out_tres(Settings& settings) {
    const Place place = settings.place("tres-per-task");
    for (const auto& item : items(settings.text("tres-per-task").value_or(""))) {
        const std::string plain =
            replaced(replaced(replaced(item, "=", ":"), "gres/", ""), "gres:", "");
        const auto [name, amount, has_amount] = cut(plain, ':');
        settings.blaming(*settings.last("tres-per-task"), [&plain] {
            require_one_of(cut(plain, ':').before, {"cpu", "gpu"},
                           "a resource that tasks have here");
        });
        settings.add(formatted("{}s-per-task", name), std::string(has_amount ? amount : "1"),
                     place);
    }
}

// `about` is the refusal that the cluster would give about the same resource.
void refuse_together(const Settings& settings, std::string_view one, std::string_view other,
                     Code about) {
    if (!settings.has(one) || !settings.has(other)) return;

    const Setting& later = *settings.last_of({one, other});
    fail({.code = Code::conflict,
          .message = formatted("--{} and --{} cannot be used together", one, other),
          .fix = "keep only one of them",
          .subject = settings.grammar().spelling(*later.option),
          .value = later.value,
          .place = later.place,
          .cause = about});
}

// Works out the numbers that the options leave open, as Slurm does: first the tasks, from the nodes
// and GPUs; then the nodes, from the tasks; and then a chunk for each node or task.
class ChunkBuilder {
public:
    explicit ChunkBuilder(Draft& draft)
        : draft_(draft),
          settings_(draft.settings),
          resources_(draft.spec.resources),
          asked_(resources_.phrasing) {}

    void build() {
        read_numbers();
        settle_tasks();
        settle_nodes();
        make_chunks();
    }

private:
    void read_numbers() {
        const auto gpus = [&](std::string_view text) { return parse_gpus(text, kind_); };
        settings_.each("gres", [&](std::string_view text, const Setting& setting) {
            const int count = parse_gres(text, setting.place, kind_, draft_);
            const bool had_gpus = resources_.gpus_per_host > 0;
            resources_.gpus_per_host = count;
            if (had_gpus && count == 0 && !contains(text, "gpu")) {
                draft_.warn(RuleId::no_gpu, setting.place,
                            "this --gres replaces the one that asks for a GPU",
                            "join them with a comma");
            }
        });

        asked_ = {.tasks = settings_.read("ntasks", parse_positive),
                  .tasks_per_host = settings_.read("ntasks-per-node", parse_positive),
                  .cpus_per_task = settings_.read("cpus-per-task", parse_positive),
                  .cpus_per_gpu = settings_.read("cpus-per-gpu", parse_positive),
                  .gpus = settings_.read("gpus", gpus),
                  .gpus_per_host = settings_.read("gpus-per-node", gpus),
                  .gpus_per_task = settings_.read("gpus-per-task", gpus)};
        const int per_socket = settings_.read("gpus-per-socket", gpus).value_or(0);
        resources_.gpus_per_host =
            asked_.gpus_per_host.value_or(std::max(resources_.gpus_per_host, per_socket));
        refuse_together(settings_, "cpus-per-task", "cpus-per-gpu", Code::short_of_cpus);
        total_gpus_ = asked_.gpus.value_or(0);
        std::set<std::string> seen;
        for (auto& host : settings_.read("nodelist", expand_hosts).value_or(Strings{})) {
            if (seen.insert(host).second) hosts_.push_back(std::move(host));
        }

        if (const auto range = settings_.read("nodes", parse_node_range)) {
            // With a task count, "1-4" leaves the number of nodes to the scheduler.
            const bool open =
                range->least == 1 && range->most > 1 && asked_.tasks && !asked_.tasks_per_host;
            resources_.most_hosts = open ? range->most : 0;
            const int filled =
                divide_up(asked_.tasks.value_or(1), asked_.tasks_per_host.value_or(kMaxCount));
            nodes_ = open ? 0 : std::clamp(filled, range->least, range->most);
        }

        const int named = static_cast<int>(hosts_.size());
        if (nodes_ > 0 && nodes_ < named) resources_.candidate_hosts = std::exchange(hosts_, {});
        if (nodes_ == 0) nodes_ = named;
        if (nodes_ == 0 && total_gpus_ > 0 && resources_.gpus_per_host > 0) {
            nodes_ = divide_up(total_gpus_, resources_.gpus_per_host);
        }
    }

    void settle_tasks() {
        const int nodes = std::max(nodes_, 1);
        const int gpus = std::max(total_gpus_, multiply_counts(resources_.gpus_per_host, nodes));
        const int per_task = asked_.gpus_per_task.value_or(0);
        const auto per_gpu = settings_.read("ntasks-per-gpu", parse_positive);
        if (per_gpu && asked_.tasks && gpus == 0) total_gpus_ = divide_up(*asked_.tasks, *per_gpu);

        if (!asked_.tasks && asked_.tasks_per_host)
            asked_.tasks = multiply_counts(*asked_.tasks_per_host, nodes);
        if (!asked_.tasks && per_gpu && gpus > 0) asked_.tasks = multiply_counts(*per_gpu, gpus);
        if (!asked_.tasks && per_task > 0 && gpus > 0) asked_.tasks = divide_up(gpus, per_task);
        if (!asked_.tasks && per_task > 0 && nodes_ == 0) {
            settings_.refuse(*settings_.last("gpus-per-task"), Code::conflict,
                             "--gpus-per-task needs a number of tasks",
                             "add --ntasks, or use --gpus");
        }
        tasks_ = asked_.tasks.value_or(nodes);
    }

    void settle_nodes() {
        if (nodes_ == 0 && asked_.tasks_per_host)
            nodes_ = divide_up(tasks_, *asked_.tasks_per_host);
        // These give amounts for a whole node, so the nodes must be known.
        const bool by_node = settings_.has("mincpus") || settings_.has("overcommit") ||
                             (asked_.cpus_per_gpu && resources_.gpus_per_host > 0);
        if (nodes_ == 0 && by_node) nodes_ = 1;
        if (nodes_ > tasks_) {
            draft_.warn(RuleId::fewer_tasks_than_nodes, settings_.place("nodes"),
                        formatted("can't run {} processes on {} nodes, setting nnodes to {}",
                                  tasks_, nodes_, tasks_),
                        "ask for as many tasks as nodes");
            nodes_ = tasks_;
        }
        if (asked_.gpus && total_gpus_ > 0 && total_gpus_ < nodes_) {
            settings_.refuse(
                *settings_.last("gpus"), Code::conflict,
                formatted("--gpus={} is fewer than one for each of {} nodes", total_gpus_, nodes_),
                "--gpus counts over the whole job: raise it, or use --gpus-per-node");
        }
    }

    // A piece is one node's part of the job. If the number of nodes is open, it is the smallest
    // group of tasks that must stay together.
    void make_chunks() {
        const int per_task = asked_.gpus_per_task.value_or(0);
        const int least_cpus = settings_.read("mincpus", parse_positive).value_or(1);
        if (per_task > 0 || resources_.gpus_per_host > 0) total_gpus_ = 0;
        if (per_task > 0) resources_.gpus_per_host = 0;
        int pieces = total_gpus_ > 0 ? std::min(tasks_, total_gpus_) : tasks_;
        if (nodes_ > 0) pieces = nodes_;
        resources_.spread = nodes_ > 0 ? Spread::scatter : Spread::free;

        auto& chunks = resources_.chunks;
        for (int piece = 0; piece < pieces; ++piece) {
            const auto share_of = [&](int total) {
                return (total / pieces) + (piece < total % pieces ? 1 : 0);
            };
            const int tasks = share_of(tasks_);
            const int gpus = share_of(total_gpus_) + multiply_counts(tasks, per_task);
            const auto index = static_cast<std::size_t>(piece);
            if (index > hosts_.size() && chunks.back().tasks == tasks &&
                chunks.back().gpus == gpus) {
                ++chunks.back().count;
                continue;
            }

            const int cpus = std::max(
                {multiply_counts(settings_.has("overcommit") ? 1 : tasks,
                                 asked_.cpus_per_task.value_or(1)),
                 multiply_counts(gpus + resources_.gpus_per_host, asked_.cpus_per_gpu.value_or(0)),
                 least_cpus});
            chunks.push_back({.cpus = cpus,
                              .tasks = tasks,
                              .gpus = gpus,
                              .gpu_kind = kind_,
                              .host = index < hosts_.size() ? hosts_[index] : ""});
        }
    }

    Draft& draft_;
    const Settings& settings_;
    Resources& resources_;
    Phrasing& asked_;
    GpuKind kind_;
    Strings hosts_;
    int nodes_ = 0;  // 0 while it is open
    int tasks_ = 1;
    int total_gpus_ = 0;
};

void read_memory(const Settings& settings, Resources& resources) {
    const auto size = [](std::string_view text) { return parse_size(text, SizeUnit::mib); };
    const auto per_host = settings.read("mem", size);
    resources.memory_per_host = per_host.value_or(0);
    resources.all_memory = per_host == 0;
    resources.memory_per_cpu = settings.read("mem-per-cpu", size).value_or(0);
    resources.memory_per_gpu = settings.read("mem-per-gpu", size).value_or(0);
    refuse_together(settings, "mem", "mem-per-cpu", Code::short_of_memory);
    refuse_together(settings, "mem", "mem-per-gpu", Code::short_of_memory);
    refuse_together(settings, "mem-per-cpu", "mem-per-gpu", Code::short_of_memory);
    if (resources.memory_per_gpu > 0 && resources.gpus() == 0) {
        settings.refuse(*settings.last("mem-per-gpu"), Code::conflict,
                        "--mem-per-gpu is given, but no GPU is asked for",
                        "add --gpus=1, or use --mem");
    }
}

}  // namespace

void read_resources(Draft& draft) {
    spell_out_tres(draft.settings);
    const Settings& settings = draft.settings;
    Resources& resources = draft.spec.resources;
    ChunkBuilder(draft).build();
    check_bounds(resources);
    read_memory(settings, resources);
    resources.features = settings.read("constraint", parse_constraint).value_or(resources.features);
    resources.excluded_hosts = settings.read("exclude", expand_hosts).value_or(Strings{});
    resources.exclusive = settings.has("exclusive");

    draft.blame_on(Code::short_of_cpus,
                   {"cpus-per-task", "cpus-per-gpu", "ntasks-per-node", "ntasks", "mincpus"});
    draft.blame_on(Code::short_of_gpus, {"gres", "gpus", "gpus-per-node", "gpus-per-task"});
    draft.blame_on(Code::short_of_memory, {"mem", "mem-per-cpu", "mem-per-gpu"});
    draft.blame_on(Code::short_of_nodes, {"nodes", "nodelist", "exclude"});
    draft.blame_on(Code::unknown_host, {"nodelist"});
    draft.blame_on(Code::unknown_feature, {"constraint"});
}

}  // namespace berth::slurm
