#include "client/remote/import.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/host_list.h"

namespace berth::remote {
namespace {

constexpr std::size_t kLongestSiteName = 64;

std::string as_site_name(std::string_view text) {
    std::string name(text.substr(0, kLongestSiteName));
    std::ranges::replace_if(
        name, [](char c) { return !is_letter(c) && !is_digit(c) && c != '_' && c != '.'; }, '-');
    return name;
}

std::string toml_key(const std::string& name) {
    return name.find_first_of(".@") == std::string::npos ? name : toml_string(name);
}

std::string toml_list(const Strings& values) {
    Strings quoted;
    quoted.reserve(values.size());
    for (const auto& value : values) quoted.push_back(toml_string(value));
    return "[" + join(quoted, ", ") + "]";
}

std::string list_key(std::string_view key, const Strings& values) {
    return values.empty() ? "" : formatted("{} = {}\n", key, toml_list(values));
}

std::string exact_time(Seconds time) {
    if (time.count() % 3600 == 0) return formatted("\"{}h\"", time.count() / 3600);
    return time.count() % 60 == 0 ? formatted("\"{}m\"", time.count() / 60)
                                  : formatted("\"{}s\"", time.count());
}

std::string resources_key(const Counts& counts, const Strings& sized_counts) {
    Strings keys;
    keys.reserve(counts.size());
    for (const auto& [name, amount] : counts) {
        keys.push_back(formatted(
            "{} = {}", toml_key(name),
            is_among(name, sized_counts) ? formatted("\"{}M\"", amount) : std::to_string(amount)));
    }
    return keys.empty() ? "" : formatted("resources = {{ {} }}\n", join(keys, ", "));
}

std::string countable_tables(const Import& import) {
    std::string text;
    const GpuSharing& sharing = import.gpu_sharing;
    if (sharing.shards > 0 || sharing.mps) text += "\n[gpus]\nshare = \"everyone\"\n";
    if (sharing.shards > 0) text += formatted("shards = {}\n", sharing.shards);
    if (sharing.mps) text += "mps = true\n";

    if (!import.licenses.empty()) text += "\n[licenses]\n";
    for (const auto& [name, count] : import.licenses)
        text += formatted("{} = {}\n", toml_key(name), count);
    return text;
}

std::string hardware_keys(const DeclaredNode& node) {
    std::string text;
    if (node.cpus > 0) text += formatted("cpus = {}\n", node.cpus.value_or(0));
    if (node.memory > 0) text += formatted("memory = \"{}M\"\n", node.memory.value_or(0));
    if (const DeclaredGpus gpus = node.gpus.value_or(DeclaredGpus{}); gpus.count > 0) {
        text +=
            formatted("gpus = {{ {}count = {} }}\n",
                      gpus.model.empty() ? "" : formatted("model = {}, ", toml_string(gpus.model)),
                      std::min(gpus.count, kMostGpusOnNode));
    }
    if (!node.features.empty()) text += formatted("features = {}\n", toml_list(node.features));
    if (is_among(node.platform.architecture, known_architectures()))
        text += formatted("architecture = \"{}\"\n", node.platform.architecture);
    return text;
}

// Nodes that are alike share a table.
std::string node_tables(const Import& import) {
    Strings kinds;
    std::map<std::string, Strings> names;
    for (const DeclaredNode& node : import.nodes) {
        const std::string keys =
            hardware_keys(node) + resources_key(node.counts, import.sized_counts);
        if (!names.contains(keys)) kinds.push_back(keys);
        names[keys].push_back(node.name);
    }
    std::string text;
    for (const auto& keys : kinds)
        text += formatted("\n[[nodes]]\nnames = {}\n{}", toml_string(compress_hosts(names[keys])),
                          keys);
    return text;
}

Strings in_declared_order(Strings nodes, const Import& import) {
    std::ranges::sort(nodes);
    Strings ordered = names_in(import.nodes);
    std::erase_if(ordered,
                  [&](const auto& name) { return !std::ranges::binary_search(nodes, name); });
    return ordered;
}

std::string queue_table(Queue queue, const Strings& known, Import& import) {
    if (as_site_name(queue.name) != queue.name)
        import.left.push_back(formatted("queue {}: that cannot be a name here, so it is {}",
                                        queue.name, as_site_name(queue.name)));
    std::string text =
        formatted("\n[[queues]]\nname = {}\n", toml_string(as_site_name(queue.name)));

    const auto is_unknown = [&](const std::string& node) {
        return !std::ranges::binary_search(known, node);
    };
    Strings unknown;
    std::ranges::copy_if(queue.nodes, std::back_inserter(unknown), is_unknown);
    std::erase_if(queue.nodes, is_unknown);
    if (!unknown.empty())
        import.left.push_back(
            formatted("queue {}: {} is not among the nodes", queue.name, compress_hosts(unknown)));
    if (!queue.nodes.empty()) {
        const Strings members = in_declared_order(queue.nodes, import);
        text += formatted("nodes = {}\n", toml_string(compress_hosts(members)));
    }
    if (queue.name == import.default_queue) text += "default = true\n";

    const Seconds most = queue.max_time.value_or(Seconds{0});
    const Seconds usual = queue.default_time.value_or(Seconds{0});
    if (most > Seconds{0}) text += formatted("max_time = {}\n", exact_time(most));
    if (usual > Seconds{0})
        text += formatted("default_time = {}\n",
                          exact_time(most > Seconds{0} ? std::min(usual, most) : usual));
    if (queue.default_memory_per_cpu > 0)
        text += formatted("default_memory_per_cpu = \"{}M\"\n", queue.default_memory_per_cpu);
    if (queue.default_cpus_per_gpu > 0)
        text += formatted("default_cpus_per_gpu = {}\n", queue.default_cpus_per_gpu);
    if (queue.default_memory_per_gpu > 0)
        text += formatted("default_memory_per_gpu = \"{}M\"\n", queue.default_memory_per_gpu);
    if (queue.state != QueueState::up) text += formatted("state = \"{}\"\n", queue.state_name());
    text += list_key("accounts", queue.accounts);
    if (queue.allow) text += formatted("allow = {}\n", toml_list(*queue.allow));
    if (!queue.qos.empty())
        import.left.push_back(formatted("queue {}: the limits of QOS {}", queue.name, queue.qos));
    return text;
}

std::string sharing_tables(Import& import) {
    std::string text;
    for (const Account& account : import.accounts) {
        text += formatted("\n[[accounts]]\nname = {}\n", toml_string(account.name));
        if (find_named(import.accounts, account.parent) != nullptr)
            text += formatted("parent = {}\n", toml_string(account.parent));
        if (account.shares > 1) text += formatted("shares = {}\n", account.shares);
        if (account.budget) text += formatted("budget = {:f}\n", *account.budget);
        if (account.allow) text += formatted("allow = {}\n", toml_list(*account.allow));
    }

    for (Qos qos : import.qos) {
        std::erase_if(qos.preempts, [&](const std::string& name) {
            const Qos* other = find_named(import.qos, name);
            if (other != nullptr && other->priority < qos.priority) return false;
            import.left.push_back(
                formatted("QOS {}: it preempts {}, whose priority is no lower", qos.name, name));
            return true;
        });
        text += formatted("\n[[qos]]\nname = {}\npriority = {}\n",
                          toml_string(as_site_name(qos.name)), qos.priority);
        if (!qos.preempts.empty()) text += formatted("preempts = {}\n", toml_list(qos.preempts));
        if (qos.allow) text += formatted("allow = {}\n", toml_list(*qos.allow));
        if (qos.cost != 1) text += formatted("cost = {:f}\n", qos.cost);
    }
    return text;
}

// A site file may name only the QOS that it declares, and likewise the accounts if it declares any.
void declare_names(Import& import) {
    const auto declare_accounts = [&](const Strings& names) {
        for (const std::string& name : import.accounts.empty() ? Strings{} : names) {
            if (find_named(import.accounts, name) == nullptr)
                import.accounts.push_back({.name = name, .allow = People{}});
        }
    };
    const auto declare_qos = [&](const Strings& names) {
        for (const std::string& name : names) {
            if (name != kUsualQos && find_named(import.qos, name) == nullptr)
                import.qos.push_back({.name = name});
        }
    };
    for (const Queue& queue : import.queues) declare_accounts(queue.accounts);
    for (const ImportedRule& rule : import.rules) {
        declare_accounts(rule.accounts);
        declare_qos(rule.qos);
        declare_qos(rule.other_than_qos);
    }
}

Strings as_site_names(Strings names) {
    for (std::string& name : names) name = as_site_name(name);
    return names;
}

std::string rule_tables(const Import& import) {
    std::string text;
    std::map<std::string, int> uses;
    for (const ImportedRule& rule : import.rules) {
        const auto is_carried = [&](const auto& queue) {
            return find_named(import.queues, queue) != nullptr;
        };
        if (!std::ranges::all_of(rule.queues, is_carried)) continue;
        std::string name = as_site_name(rule.name.substr(0, kLongestSiteName - 4));
        const int use = ++uses[name];
        if (use > 1) name += formatted("-{}", use);

        text += formatted("\n[[rules]]\nname = {}\n", toml_string(name)) +
                list_key("queues", as_site_names(rule.queues)) +
                list_key("accounts", rule.accounts) + list_key("qos", as_site_names(rule.qos)) +
                list_key("users", rule.users) + list_key("except", rule.except);
        if (!rule.other_than_qos.empty())
            text += formatted("when = \"qos != {}\"\n",
                              join(as_site_names(rule.other_than_qos), " and qos != "));
        text += formatted("{}reason = \"This limit was imported from {}.\"\n", rule.keys,
                          title_of(import.kind));
    }
    return text;
}

// A queue that was for some nodes must not come to have all.
void drop_queues_without_nodes(Import& import, const Strings& known) {
    std::erase_if(import.queues, [&](const Queue& queue) {
        const auto is_known = [&](const std::string& node) {
            return std::ranges::binary_search(known, node);
        };
        if (queue.nodes.empty() || std::ranges::any_of(queue.nodes, is_known)) return false;
        import.left.push_back(formatted("queue {}: {} is not among the nodes, so it has none",
                                        queue.name, compress_hosts(queue.nodes)));
        return true;
    });
}

}  // namespace

std::string toml_string(std::string_view text) {
    return "\"" + replaced(replaced(printable(text), "\\", "\\\\"), "\"", "\\\"") + "\"";
}

void Import::add_nodes(const ClusterView& cluster) {
    for (const NodeView& view : cluster.nodes) {
        const Hardware& hardware = view.node.hardware;
        nodes.push_back({.name = view.node.name,
                         .cpus = hardware.cpus,
                         .memory = hardware.memory,
                         .gpus = DeclaredGpus{hardware.gpus.empty() ? "" : hardware.gpus[0].model,
                                              static_cast<int>(hardware.gpus.size())},
                         .features = view.node.features});
    }
}

void Import::add_limit(const std::string& queue, std::string_view key, int most) {
    if (most <= 0) return;
    rules.push_back(
        {.name = formatted("{}{}{}", replaced(key, "_", "-"), queue.empty() ? "" : "-", queue),
         .queues = queue.empty() ? Strings{} : Strings{queue},
         .keys = formatted("{} = {}\n", key, most)});
}

void Import::note(std::string item) {
    if (!is_among(item, left)) left.push_back(std::move(item));
}

std::string site_file_from(Import& import) {
    std::string text = formatted(
        "# Imported from {0}. Add the site's rules and storage.\n"
        "# reference/site-file.md in berth's manual has every key.\n"
        "name = {1}\ndialect = \"{2}\"\n{3}\n# Jobs go to {0}. Without this table, `berth up` runs "
        "them itself.\n[engine]\nkind = \"{2}\"\n",
        title_of(import.kind),
        toml_string(import.name.empty() ? "cluster" : as_site_name(import.name)),
        name_of(import.kind), import.keys);
    text += node_tables(import);
    Strings known = names_in(import.nodes);
    std::ranges::sort(known);
    drop_queues_without_nodes(import, known);
    declare_names(import);
    for (const Queue& queue : import.queues) text += queue_table(queue, known, import);
    text += sharing_tables(import) + countable_tables(import) + rule_tables(import) + import.tables;

    if (import.queues.size() > 1 && find_named(import.queues, import.default_queue) == nullptr)
        import.left.emplace_back("the default queue, which is taken to be the first");
    if (std::ranges::any_of(import.nodes,
                            [](const DeclaredNode& node) { return node.memory.value_or(0) == 0; }))
        import.left.emplace_back("the memory of some nodes");
    import.left.push_back(formatted(
        "the GPUs' memory and capability, and the nodes' OS and glibc, which {} does not know",
        title_of(import.kind)));

    text += "\n# Not carried over:\n";
    for (const auto& item : import.left) text += formatted("# - {}\n", printable(item));
    return text;
}

}  // namespace berth::remote
