// Queues, and the site's billing, from Slurm's partitions.
#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "client/remote/slurm.h"
#include "dialects/slurm/slurm.h"

namespace berth::remote::slurm_text {
namespace {

std::optional<Seconds> time_in(const std::string& text) {
    if (says_nothing(text)) return std::nullopt;
    return slurm::parse_time_limit(text);
}

Strings list_in(const std::string& text) { return says_nothing(text) ? Strings{} : items(text); }

// The partition's own value, or else the cluster's. scontrol prints some inside JobDefaults.
std::string default_of(const ConfLine& partition, ClusterSettings& cluster,
                       const std::string& name) {
    std::string value = cluster.take(name);
    for (const std::string& list : {cluster.take("jobdefaults"), partition.last({"jobdefaults"})}) {
        for (const std::string& item : items(list)) {
            if (lower(cut(item, '=').before) == name) value = cut(item, '=').after;
        }
    }
    const std::string own = partition.last({name});
    return own.empty() ? value : own;
}

QueueState state_of(const ConfLine& partition) {
    const std::string state = lower(partition.last({"state"}));
    const auto* known = std::ranges::find(kQueueStates, state);
    if (state.empty()) return QueueState::up;
    if (known == kQueueStates.end())
        fail(Code::bad_value, in_quotes(partition.last({"state"})) + " is not a partition's state",
             "write UP, DOWN, DRAIN or INACTIVE");
    return static_cast<QueueState>(known - kQueueStates.begin());
}

// Slurm ignores each Deny list where there is an Allow list.
void carry_access(const ConfLine& partition, Queue& queue, Import& import) {
    if (const Strings groups = list_in(partition.last({"allowgroups"})); !groups.empty())
        queue.allow = items("@" + join(groups, ",@"));
    if (upper(partition.last({"rootonly"})) == "YES") queue.allow = People{"root"};

    const auto refuse = [&](std::string_view name, ImportedRule rule) {
        rule.name = formatted("{}-{}", name, queue.name);
        rule.queues = {queue.name};
        rule.keys += "action = \"refuse\"\n";
        import.rules.push_back(std::move(rule));
    };
    queue.accounts = list_in(lower(partition.last({"allowaccounts"})));
    const Strings denied = list_in(lower(partition.last({"denyaccounts"})));
    if (queue.accounts.empty() && !denied.empty()) {
        refuse("denied-accounts", {.accounts = denied});
        refuse("name-an-account", {.keys = "require = [\"account\"]\n"});
    }
    if (upper(partition.last({"disablerootjobs"})) == "YES") refuse("no-root", {.users = {"root"}});

    const Strings allowed_qos = list_in(lower(partition.last({"allowqos"})));
    const Strings denied_qos = list_in(lower(partition.last({"denyqos"})));
    if (!allowed_qos.empty()) {
        refuse("allowed-qos", {.other_than_qos = allowed_qos});
    } else if (!denied_qos.empty()) {
        refuse("denied-qos", {.qos = denied_qos});
    }
}

void list_the_rest(const ConfLine& partition, const std::string& queue, Import& import) {
    static const Strings kCarried = items(
        "partitionname nodes default defaulttime maxtime defmempercpu defmempergpu defcpupergpu "
        "jobdefaults allowgroups allowaccounts denyaccounts allowqos denyqos rootonly "
        "disablerootjobs state qos maxnodes tresbillingweights totalcpus totalnodes tres nodesets",
        " ");
    for (const auto& [name, typed, value] : partition.assignments) {
        const bool is_usual = value == "1" && (name.starts_with("priority") || name == "minnodes");
        const bool says_something =
            !says_nothing(value) || (name == "defmempernode" && value == "0");
        const bool is_last = partition.last({name}) == value;
        if (!is_among(name, kCarried) && says_something && !is_usual && is_last)
            import.left.push_back(formatted("queue {}: {}={}", queue, typed, value));
    }
}

// A weight may end in a unit, which it is for each of. Without one, memory's is for a megabyte.
double gigabyte_weight(std::string_view text) {
    constexpr std::string_view kUnits = "KMGTP";
    const std::size_t unit = text.empty() ? kUnits.size() : kUnits.find(upper(text).back());
    const bool has_unit = unit < kUnits.size();
    const double weight = to_decimal(text.substr(0, text.size() - (has_unit ? 1 : 0))).value_or(0);
    return weight * std::pow(1024.0, 2 - (has_unit ? static_cast<int>(unit) : 1));
}

// Slurm bills a GPU of a named model at that model's weight on top of that of any GPU.
std::string billing_table(const std::string& weights, Import& import) {
    Billing billing{.cpu = 0, .gigabyte = 0, .gpu = 0};
    for (const std::string& item : items(weights)) {
        const auto [resource, weight, has_weight] = cut(item, '=');
        const std::string name = lower(trim(resource));
        const double amount = to_decimal(weight).value_or(0);
        if (name == "cpu") {
            billing.cpu = amount;
        } else if (name == "mem") {
            billing.gigabyte = gigabyte_weight(weight);
        } else if (name == "gres/gpu") {
            billing.gpu = amount;
        } else if (name.starts_with("gres/gpu:")) {
            billing.models[std::string(cut(name, ':').after)] = amount;
        } else {
            import.left.push_back("the billing weight " + item);
        }
    }

    Strings models;
    for (const auto& [model, weight] : billing.models)
        models.push_back(formatted("{} = {:f}", toml_string(model), billing.gpu + weight));
    return formatted("\n[billing]\ncpu = {:f}\ngigabyte = {:f}\ngpu = {:f}\n{}", billing.cpu,
                     billing.gigabyte, billing.gpu,
                     models.empty() ? "" : formatted("models = {{ {} }}\n", join(models, ", ")));
}

}  // namespace

void add_partition(const ConfLine& partition, Strings nodes, ClusterSettings& cluster,
                   Import& import) {
    const auto memory = [&](const std::string& name) {
        return size_in(default_of(partition, cluster, name), SizeUnit::mib);
    };
    const std::string qos = lower(partition.last({"qos"}));
    Queue queue{.name = partition.last({"partitionname"}),
                .nodes = std::move(nodes),
                .default_memory_per_cpu = memory("defmempercpu"),
                .default_time = time_in(partition.last({"defaulttime"})),
                .max_time = time_in(partition.last({"maxtime"})),
                .qos = says_nothing(qos) ? "" : qos,
                .default_cpus_per_gpu = count_in(default_of(partition, cluster, "defcpupergpu")),
                .default_memory_per_gpu = memory("defmempergpu"),
                .state = state_of(partition)};
    // A partition's own default for a node takes the place of the cluster's for a CPU.
    if (!says_nothing(partition.last({"defmempernode"}))) queue.default_memory_per_cpu = 0;

    carry_access(partition, queue, import);
    if (upper(partition.last({"default"})) == "YES") import.default_queue = queue.name;
    import.add_limit(queue.name, "max_nodes", count_in(partition.last({"maxnodes"})));
    list_the_rest(partition, queue.name, import);
    import.queues.push_back(std::move(queue));
}

// Slurm has weights for each partition, and berth has one set. It is that which the most partitions
// with GPU weights share, or else the most partitions.
void add_billing(const std::vector<ConfLine>& partitions, Import& import) {
    const auto weights_of = [](const ConfLine& one) { return one.last({"tresbillingweights"}); };
    const auto rank = [&](const ConfLine& one) {
        const std::string weights = weights_of(one);
        return std::tuple(!weights.empty(), contains(lower(weights), "gres/gpu"),
                          std::ranges::count(partitions, weights, weights_of));
    };
    const auto chosen = std::ranges::max_element(partitions, {}, rank);
    if (chosen == partitions.end() || weights_of(*chosen).empty()) {
        import.left.emplace_back("that Slurm bills only CPUs: berth's own weights are used");
        return;
    }

    import.tables += billing_table(weights_of(*chosen), import);
    for (const ConfLine& other : partitions) {
        if (weights_of(other) == weights_of(*chosen)) continue;
        import.left.push_back(
            formatted("queue {}: its billing weights ({}); every queue has those of {}",
                      other.last({"partitionname"}),
                      weights_of(other).empty() ? "CPUs alone" : weights_of(other),
                      chosen->last({"partitionname"})));
    }
}

}  // namespace berth::remote::slurm_text
