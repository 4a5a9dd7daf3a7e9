// [[nodes]] and [[queues]].
#include <algorithm>

#include <set>
#include "base/host_list.h"
#include "config/site/parts.h"
#include "config/site/values.h"

namespace berth {
namespace {

// A name that no binary has would refuse every program.
std::string parse_architecture(std::string_view text) {
    std::string name = replaced(replaced(text, "arm64", "aarch64"), "amd64", "x86_64");
    require_one_of(name, known_architectures(), "an architecture");
    return name;
}

std::string parse_glibc(std::string_view text) {
    if (text.starts_with("2.") && all_digits(text.substr(2))) return std::string(text);
    fail(Code::bad_value, in_quotes(text) + " is not a version of glibc",
         R"(write it like "2.34"; ldd --version tells)");
}

Platform read_platform(const Section& nodes) {
    const auto level = [](std::string_view text) {
        return static_cast<int>(parse_number(text, 1, 4));
    };
    return {.architecture = nodes.read("architecture", parse_architecture).value_or(""),
            .os = nodes.read("os", parse_text).value_or(""),
            .glibc = nodes.read("glibc", parse_glibc).value_or(""),
            .cpu_level = nodes.read("cpu_level", level).value_or(0)};
}

// The "a" of "sm_90a".
std::string read_gpu_code_suffix(const Section& nodes) {
    const toml::node* gpus = nodes.get("gpus");
    if (gpus == nullptr || !gpus->is_table()) return {};
    const std::string text =
        lower(Section(*gpus, "gpus", keys_of(*gpus)).read("capability", parse_text).value_or(""));
    return text.substr(trim_end(text, "af").size());
}

Software read_software(const Section& nodes) {
    return {.modules = nodes.read("modules", parse_paths).value_or(Strings{}),
            .path = nodes.read("path", parse_paths).value_or(Strings{}),
            .least_modules = nodes.list("least_modules").value_or(Strings{}),
            .load_first = nodes.list("load_first").value_or(Strings{}),
            .needs_module_use = !nodes.flag("modules_on_path", true),
            .gpu_code_suffix = read_gpu_code_suffix(nodes)};
}

class NodeReader {
public:
    NodeReader(const std::string& host, Site& site) : host_(host), site_(site) {}

    void read(const Section& top) {
        const Strings node_keys = items(
            "names cpus memory gpus features role summary architecture os glibc cpu_level modules "
            "path least_modules load_first modules_on_path owners resources",
            " ");
        for (const auto* node : top.tables("nodes")) read_nodes({*node, "[[nodes]]", node_keys});
        if (site_.nodes.empty()) add_node({.name = host_});

        const Strings queue_keys = items(
            "name nodes default default_memory_per_cpu default_time default_cpus default_account "
            "max_time allow share_gpus summary qos guest_time guests accounts state "
            "default_cpus_per_gpu default_memory_per_gpu",
            " ");
        for (const auto* node : top.tables("queues")) read_queue({*node, "[[queues]]", queue_keys});
        if (site_.queues.empty()) site_.queues.push_back({.name = "main", .has_every_node = true});
        if (site_.default_queue.empty()) site_.default_queue = site_.queues.front().name;
    }

private:
    Strings read_hosts(const Section& section, std::string_view key) const {
        Strings hosts = section.read(key, expand_hosts).value_or(node_names_);
        if (hosts.empty())
            section.refuse_key(key, formatted("{} is empty", key), "name at least one node");
        std::ranges::replace(hosts, std::string("localhost"), host_);
        return hosts;
    }

    // Sorted, so that the same people in another order are the same owners.
    People read_owners(const Section& nodes) {
        People owners = nodes.list("owners").value_or(People{});
        std::ranges::sort(owners);
        if (!owners.empty()) sets_of_owners_.insert(owners);
        if (sets_of_owners_.size() + site_.qos.size() > kMostQosAndOwners) {
            nodes.refuse_key(
                "owners",
                formatted("there are more than {} QOS and sets of owners", kMostQosAndOwners),
                "merge some");
        }
        return owners;
    }

    void read_nodes(const Section& nodes) {
        nodes.require("names", R"("gpu[01-04]")");
        DeclaredNode node{
            .cpus = nodes.read("cpus", parse_positive),
            .memory = nodes.read("memory", parse_memory),
            .features = nodes.list("features").value_or(Strings{}),
            .role =
                nodes.read("role", choice_of<Role>({"compute", "login"})).value_or(Role::compute),
            .platform = read_platform(nodes),
            .software = read_software(nodes),
            .summary = nodes.read("summary", parse_text).value_or(""),
            .owners = read_owners(nodes),
            .counts = read_node_resources(nodes, site_)};
        if (nodes.get("gpus") != nullptr) node.gpus = read_node_gpus(nodes);
        for (const auto& name : read_hosts(nodes, "names")) {
            if (is_among(name, node_names_))
                nodes.refuse_key("names",
                                 formatted("the node {} is declared twice", in_quotes(name)),
                                 "remove one of them");
            node.name = name;
            add_node(node);
        }
    }

    void add_node(const DeclaredNode& node) {
        site_.nodes.push_back(node);
        node_names_.push_back(node.name);
    }

    void read_queue(const Section& section) {
        section.require("name", R"("main")");
        Queue queue{
            .name = section.read("name", parse_name).value_or(""),
            .nodes = read_hosts(section, "nodes"),
            .has_every_node = section.get("nodes") == nullptr,
            .default_memory_per_cpu =
                section.read("default_memory_per_cpu", parse_memory).value_or(0),
            .default_time = section.read("default_time", parse_duration),
            .max_time = section.read("max_time", parse_duration),
            .allow = section.list("allow"),
            .shares_gpus = section.flag("share_gpus"),
            .default_cpus = section.read("default_cpus", parse_positive).value_or(0),
            .default_account =
                join(read_names(section, "default_account", site_.accounts, "an account"), ","),
            .summary = section.read("summary", parse_text).value_or(""),
            .qos = section.read("qos", parse_name).value_or(""),
            .guest_time = section.read("guest_time", at_least(Seconds{1})),
            .guests = section.list("guests"),
            .default_cpus_per_gpu =
                section.read("default_cpus_per_gpu", parse_positive).value_or(0),
            .default_memory_per_gpu =
                section.read("default_memory_per_gpu", parse_memory).value_or(0),
            .accounts = read_names(section, "accounts", site_.accounts, "an account"),
            .state = section
                         .read("state",
                               choice_of<QueueState>({kQueueStates.begin(), kQueueStates.end()}))
                         .value_or(QueueState::up),
            .times_are_in_hours =
                section
                    .read(section.get("max_time") != nullptr ? "max_time" : "default_time",
                          is_in_hours)
                    .value_or(false)};
        std::ranges::sort(queue.nodes, Queue::shorter_first);
        check_queue(section, queue);
        if (section.flag("default")) site_.default_queue = queue.name;
        site_.queues.push_back(std::move(queue));
    }

    void check_queue(const Section& section, const Queue& queue) const {
        if (!queue.qos.empty() && site_.find_qos(queue.qos) == nullptr)
            section.refuse_key("qos", "there is no QOS " + in_quotes(queue.qos),
                               "declare it under [[qos]]");
        if (section.get("accounts") != nullptr && queue.accounts.empty())
            section.refuse_key("accounts", "accounts is empty",
                               R"(name some, or close the queue with state = "drain")");
        if (queue.guests && !queue.guest_time)
            section.refuse_key("guests", "the queue takes no guests without a guest_time",
                               R"(add guest_time = "2h")");
        if (site_.find_queue(queue.name) != nullptr)
            section.refuse_key("name",
                               formatted("the queue {} is declared twice", in_quotes(queue.name)),
                               "rename one of them");
        for (const auto& node : queue.nodes) {
            if (is_among(node, node_names_)) continue;
            section.refuse_key("nodes", "there is no node " + in_quotes(node),
                               suggestion(node, node_names_));
        }
        if (queue.max_time == Seconds{0})
            section.refuse_key("max_time", "max_time is zero", "leave it out for no limit");
        if (queue.max_time && queue.default_time > queue.max_time)
            section.refuse_key("default_time", "default_time is longer than max_time",
                               "lower it, or raise max_time");
        if (section.flag("default") && !site_.default_queue.empty())
            section.refuse_key("default",
                               in_quotes(site_.default_queue) + " is the default queue already",
                               "keep only one default");
    }

    const std::string& host_;
    Site& site_;
    Strings node_names_;
    std::set<People> sets_of_owners_;
};

}  // namespace

void read_nodes_and_queues(const Section& top, const std::string& host, Site& site) {
    NodeReader(host, site).read(top);
}

}  // namespace berth
