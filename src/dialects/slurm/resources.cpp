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
    const bool model_only = !has_count && is_gpu_model(text);
    if (!has_count && !model_only) return parse_count(text);
    if (all_digits(model) && !all_digits(count)) {
        fail(Code::bad_value, "the model comes before the count",
             formatted("write {}:{}", count, model));
    }
    kind.model = model;
    return model_only ? 1 : parse_count(count);
}

// What a --gres such as "gpu:a100:2,lscratch:50" asks for on each node.
struct Gres {
    int gpus = 0;
    std::optional<PhrasedShare> share;
    NamedResources others;
};

Gres parse_gres(std::string_view list, GpuKind& kind) {
    Gres gres;
    kind = {};
    for (std::string_view item : split(list, ",")) {
        if (item.starts_with("gres:") || item.starts_with("gres/")) item.remove_prefix(5);
        const auto [name, amount, has_amount] = cut(item, ':');
        if (name == "gpu") {
            const std::string earlier = kind.model;
            gres.gpus =
                std::min(gres.gpus + (has_amount ? parse_gpus(amount, kind) : 1), kMaxCount);
            if (!earlier.empty() && kind.model != earlier) {
                fail(Code::unsupported, "a job's GPUs must be of one model", "name only one");
            }
        } else if (const auto share = share_in_gres(item)) {
            gres.share = share;
        } else if (name == "gpumem") {
            kind.least_memory = parse_size(amount, SizeUnit::bytes);
        } else if (name.empty() || contains(lower(name), "gpu") || is_digit(name.front())) {
            fail(Code::bad_value, in_quotes(item) + " is not a resource",
                 "write it like gpu:1 or gpu:a100:2");
        } else if (name != "none") {
            gres.others.push_back(
                {.name = std::string(name), .amount = std::string(has_amount ? amount : "1")});
        }
    }
    return gres;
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
        Gres gres;
        settings_.each("gres", [&](std::string_view text, const Setting& setting) {
            gres = parse_gres(text, kind_);
            const int count = std::max(gres.gpus, gres.share ? 1 : 0);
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
        keep_rest_of_gres(gres);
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

    void keep_rest_of_gres(const Gres& gres) {
        const Place place = settings_.place("gres");
        for (const NamedResource& other : gres.others)
            draft_.name_resource(resources_.named, other, place);
        if (!gres.share) return;

        if (gres.gpus == 0 && settings_.last_of({"gpus", "gpus-per-node", "gpus-per-task",
                                                 "gpus-per-socket"}) == nullptr) {
            asked_.share = gres.share;
            draft_.note_up_to_site(
                RuleId::whole_gpu, place,
                "the job gets a whole GPU, unless the site has turned such shares on");
            return;
        }
        draft_.note(RuleId::whole_gpu, place,
                    "the job asks for whole GPUs too, so it gets no share of one",
                    "ask for only one of the two");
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

void read_licenses_and_scratch(Draft& draft) {
    const Settings& settings = draft.settings;
    NamedResources& named = draft.spec.resources.named;
    for (const NamedResource& license :
         settings.read("licenses", licenses_in).value_or(NamedResources{}))
        draft.name_resource(named, license, settings.place("licenses"));
    if (const auto size = settings.text("tmp"); size && size != "0")
        draft.name_resource(named, {.name = kScratch, .amount = *size}, settings.place("tmp"));
}

}  // namespace

bool is_gpu_model(std::string_view text) {
    return !text.empty() && (is_letter(text.front()) || contains(text, "g."));
}

std::optional<PhrasedShare> share_in_gres(std::string_view item) {
    const auto [name, rest, has_rest] = cut(item, ':');
    if (name != "shard" && name != "mps") return std::nullopt;

    PhrasedShare share{
        .unit = name == "shard" ? PhrasedShare::Unit::shards : PhrasedShare::Unit::percent,
        .amount = 1};
    const auto [model, count, has_both] = cut(rest, ':');
    if (has_both || is_gpu_model(model)) share.model = model;
    if (has_both || (has_rest && share.model.empty()))
        share.amount = to_number(has_both ? count : rest).value_or(0);
    return share;
}

void set_share_variable(const PhrasedShare& share, Environment& variables) {
    if (share.unit == PhrasedShare::Unit::shards)
        variables["SLURM_SHARDS_ON_NODE"] = std::to_string(share.amount);
    if (share.unit == PhrasedShare::Unit::percent)
        variables["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] = std::to_string(share.amount);
}

std::optional<PhrasedShare> granted_share(const Resources& resources) {
    const std::optional<PhrasedShare>& share = resources.phrasing.share;
    const bool is_granted = resources.gpu_share && resources.gpu_share->is_limit;
    return is_granted && share && share->unit != PhrasedShare::Unit::mib ? share : std::nullopt;
}

void read_resources(Draft& draft) {
    spell_out_tres(draft.settings);
    const Settings& settings = draft.settings;
    Resources& resources = draft.spec.resources;
    ChunkBuilder(draft).build();
    check_bounds(resources);
    read_memory(settings, resources);
    read_licenses_and_scratch(draft);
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
