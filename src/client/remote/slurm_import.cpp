// A site, from slurm.conf or from what scontrol prints.
#include <algorithm>

#include "base/encoding.h"
#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "client/remote/slurm.h"
#include "dialects/slurm/slurm.h"
#include "os/files.h"

namespace berth::remote {
namespace slurm_text {
namespace {

// Key=Value. `name` is the key in lower case, and `typed` is the key as it was written.
struct Assignment {
    std::string name;
    std::string typed;
    std::string value;
};
using Assignments = std::vector<Assignment>;

Assignments assignments_in(std::string_view line) {
    Strings words{""};
    bool is_quoted = false;
    for (const char c : line) {
        if (c == '"') {
            is_quoted = !is_quoted;
        } else if ((c == ' ' || c == '\t') && !is_quoted) {
            words.emplace_back();
        } else {
            words.back() += c;
        }
    }

    Assignments found;
    for (const auto& word :
         items(replaced(replaced(join(words, "\n"), "\n=", "="), "=\n\n", "=\n"), "\n")) {
        const auto [name, value, has_value] = cut(word, '=');
        if (has_value) found.push_back({lower(name), std::string(name), std::string(value)});
    }
    return found;
}

bool says_nothing(std::string_view value) {
    return is_among(lower(value), {"", "all", "no", "none", "unlimited", "infinite", "n/a", "0",
                                   "(null)", "off", "up", "0 sec", "0 min", "preempt/none"});
}

class ConfReader {
public:
    explicit ConfReader(bool is_written_by_hand) : by_hand_(is_written_by_hand) {}

    Import read(std::string_view text) {
        std::vector<Assignments> partitions;
        for (const auto line : split(text, "\n")) {
            Assignments found = assignments_in(line);
            const std::string kind = found.empty() ? "" : found[0].name;
            if (kind == "nodename") {
                with_defaults(node_defaults_, found,
                              [&](const Assignments& all) { add_nodes(all); });
            } else if (kind == "partitionname") {
                with_defaults(partition_defaults_, found,
                              [&](const Assignments& all) { partitions.push_back(all); });
            } else if (kind == "nodeset") {
                node_sets_[found[0].value] = found;
            } else {
                for (const Assignment& one : found) set(one);
            }
        }
        for (const Assignments& partition : partitions) add_partition(partition);
        if (!scheduling_.empty()) import_.tables += "\n[scheduling]\n" + scheduling_;
        if (!unused_.empty())
            import_.left.push_back("settings that have no counterpart: " + join(unused_, ", "));
        return import_;
    }

private:
    template <class Add>
    static void with_defaults(Assignments& defaults, const Assignments& line, const Add& add) {
        Assignments all = defaults;
        all.insert(all.end(), line.begin(), line.end());
        if (upper(line[0].value) == "DEFAULT") {
            defaults = all;
        } else {
            add(all);
        }
    }

    static std::string last(const Assignments& all, const Strings& names) {
        std::string value;
        for (const Assignment& one : all) {
            if (is_among(one.name, names)) value = one.value;
        }
        return value == "(null)" ? "" : value;
    }

    void add_nodes(const Assignments& all) {
        const auto number = [&](const Strings& names) {
            return std::max(count_in(last(all, names)), 1);
        };
        const std::string names = last(all, {"nodename"});
        const std::string gres = last(all, {"gres"});
        const int sockets = last(all, {"socketsperboard"}).empty()
                                ? number({"sockets"})
                                : number({"socketsperboard"}) * number({"boards"});
        const int cpus = count_in(last(all, {"cpus", "cputot", "procs"}));
        DeclaredNode node{
            .cpus = cpus > 0 ? cpus
                             : multiply_counts(multiply_counts(sockets, number({"corespersocket"})),
                                               number({"threadspercore"})),
            .memory = size_in(last(all, {"realmemory"}), SizeUnit::mib),
            .gpus = gpus_in_gres(gres),
            .features = items(last(all, {"feature", "features", "availablefeatures"})),
            .platform = {last(all, {"arch"})}};

        for (const auto& item : items(gres)) {
            const std::string kind = gpus_in_gres(item).model;
            const bool is_gpu = item.starts_with("gpu");
            // A node has one model here, which then answers to both names.
            if (node.gpus && is_gpu && !contains(node.gpus->model, kind))
                node.gpus->model += " " + kind;
            const std::string note =
                is_gpu ? formatted("how many GPUs of a second model a node has: {}", kind)
                       : "the resource " + std::string(cut(item, ':').before);
            if (is_letter(item[0]) && (!is_gpu || kind != gpus_in_gres(gres).model) &&
                !is_among(note, import_.left))
                import_.left.push_back(note);
        }
        for (const auto& [name, typed, value] : all) {
            const bool is_usual = says_nothing(value) || (name == "weight" && value == "1") ||
                                  (name == "state" && (!by_hand_ || upper(value) == "UNKNOWN"));
            if (!is_usual &&
                is_among(name, {"memspeclimit", "corespeccount", "cpuspeclist", "weight", "state"}))
                import_.left.push_back(formatted("node {}: {}={}", names, typed, value));
        }
        for (const auto& name :
             upper(last(all, {"state"})) == "FUTURE" ? Strings{} : expand_hosts(names)) {
            node.name = name;
            import_.nodes.push_back(node);
        }
    }

    Strings members(const std::string& list) const {
        Strings nodes;
        for (const auto& name : upper(list) == "ALL" ? Strings{} : expand_hosts(list)) {
            if (!node_sets_.contains(name)) {
                nodes.push_back(name);
                continue;
            }
            const Assignments& set = node_sets_.at(name);
            std::ranges::copy(expand_hosts(last(set, {"nodes"})), std::back_inserter(nodes));
            for (const DeclaredNode& node : import_.nodes) {
                if (is_among(last(set, {"feature"}), node.features)) nodes.push_back(node.name);
            }
        }
        std::ranges::sort(nodes, Queue::shorter_first);
        nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
        return nodes;
    }

    void add_partition(const Assignments& all) {
        const auto time = [&](const char* name) {
            const std::string text = last(all, {name});
            return says_nothing(text) ? std::nullopt : std::optional(slurm::parse_time_limit(text));
        };
        const Mib memory = size_in(last(all, {"defmempercpu"}), SizeUnit::mib);
        Queue queue{.name = last(all, {"partitionname"}),
                    .nodes = members(last(all, {"nodes"})),
                    .default_memory_per_cpu = memory > 0 ? memory : memory_per_cpu_,
                    .default_time = time("defaulttime"),
                    .max_time = time("maxtime"),
                    .qos = says_nothing(last(all, {"qos"})) ? "" : last(all, {"qos"})};
        if (last(all, {"nodes"}).empty()) {
            import_.left.push_back(formatted("queue {}: it has no nodes", queue.name));
            return;
        }

        if (const std::string groups = last(all, {"allowgroups"}); !says_nothing(groups))
            queue.allow = items("@" + replaced(groups, ",", ",@"));
        if (upper(last(all, {"default"})) == "YES") import_.default_queue = queue.name;
        import_.add_limit(queue.name, "max_nodes", count_in(last(all, {"maxnodes"})));

        static const Strings kCarried = items(
            "partitionname nodes default defaulttime maxtime defmempercpu allowgroups qos maxnodes "
            "totalcpus totalnodes tres nodesets",
            " ");
        for (const auto& [name, typed, value] : all) {
            const bool is_usual =
                value == "1" && (name.starts_with("priority") || name == "minnodes");
            if (!is_among(name, kCarried) &&
                (!says_nothing(value) || (name == "defmempernode" && value == "0")) && !is_usual)
                import_.left.push_back(formatted("queue {}: {}={}", queue.name, typed, value));
        }
        import_.queues.push_back(std::move(queue));
    }

    void set(const Assignment& one) {
        const auto& [name, typed, value] = one;
        if (name == "clustername") {
            import_.name = value;
        } else if (name == "defmempercpu") {
            memory_per_cpu_ = size_in(value, SizeUnit::mib);
        } else if (name == "killwait") {
            import_.keys += formatted("kill_grace = \"{}s\"\n", count_in(value));
        } else if (name == "jobrequeue") {
            import_.keys += formatted("requeue = {}\n", value != "0");
        } else if (name == "maxarraysize") {
            import_.add_limit({}, "max_array_size", count_in(value));
            import_.left.push_back(formatted(
                "that an array's indices, and not only their count, stay below {}", value));
        } else {
            const bool is_carried = set_scheduling(name, value);
            if (!is_carried) leave(one);
        }
    }

    bool set_scheduling(const std::string& name, const std::string& value) {
        if (name == "prioritytype")
            scheduling_ +=
                formatted("order = \"{}\"\n", value.ends_with("basic") ? "arrival" : "priority");
        if (name == "schedulertype")
            scheduling_ += formatted("backfill = {}\n", value.ends_with("backfill"));
        if (name == "prioritydecayhalflife" && slurm::parse_time_limit(value) > Seconds{0})
            scheduling_ +=
                formatted("half_life = \"{}s\"\n", slurm::parse_time_limit(value).count());
        for (const auto& [weight, key] :
             {std::pair("fairshare", "fair_share"), {"age", "age"}, {"jobsize", "size"}}) {
            if (name == std::string("priorityweight") + weight)
                scheduling_ += formatted("{} = {}\n", key, count_in(value));
        }
        return is_among(name,
                        {"prioritytype", "schedulertype", "prioritydecayhalflife",
                         "priorityweightfairshare", "priorityweightage", "priorityweightjobsize"});
    }

    // What bears on jobs is named with its value. A running Slurm lists hundreds of other settings.
    void leave(const Assignment& one) {
        static const Strings kPolicy = items(
            "prolog epilog taskprolog taskepilog healthcheckprogram jobsubmitplugins licenses "
            "preemptmode preempttype "
            "defmempernode defmempergpu defcpupergpu maxmempercpu maxmempernode overtimelimit "
            "accountingstorageenforce "
            "priorityweightqos priorityweightpartition priorityweighttres privatedata "
            "schedulerparameters",
            " ");
        if (is_among(one.name, kPolicy)) {
            if (!says_nothing(one.value))
                import_.left.push_back(formatted("{}={}", one.typed, one.value));
        } else if (by_hand_ && !is_among(one.typed, unused_)) {
            unused_.push_back(one.typed);
        }
    }

    bool by_hand_;
    Import import_;
    Assignments node_defaults_;
    Assignments partition_defaults_;
    std::map<std::string, Assignments> node_sets_;
    Mib memory_per_cpu_ = 0;
    std::string scheduling_;
    Strings unused_;
};

// Without its comments, with continued lines joined and included files in place.
std::string conf_text(const std::string& path, int depth, Strings& missing) {
    constexpr int kDeepestInclude = 10;
    if (depth > kDeepestInclude)
        fail(Code::too_large, in_quotes(path) + " includes itself", "remove that Include line");
    std::string text;
    for (const auto& whole : items(decode_text(read_file(path), path), "\n")) {
        const std::string line(trim(cut(plain_punctuation(whole), '#').before));
        if (lower(line).starts_with("include ")) {
            const std::string other =
                resolve_path(parent_of(path), trim(line.substr(line.find(' '))));
            if (is_regular_file(other)) {
                text += conf_text(other, depth + 1, missing);
            } else {
                missing.push_back(formatted("{}, which is included but is not there", other));
            }
        } else {
            text += line.ends_with('\\') ? line.substr(0, line.size() - 1) + " " : line + "\n";
        }
    }
    return text;
}

}  // namespace

Import import_settings(std::string_view text, bool is_written_by_hand) {
    return ConfReader(is_written_by_hand).read(text);
}

}  // namespace slurm_text

Import import_slurm_conf(const std::string& path) {
    Strings missing;
    Import import = slurm_text::import_settings(
        slurm_text::conf_text(resolve_path(current_folder(), path), 0, missing), true);
    if (import.nodes.empty())
        fail(Code::bad_value, in_quotes(path) + " declares no node",
             "give a slurm.conf that has NodeName lines");
    import.left.insert(import.left.end(), missing.begin(), missing.end());
    import.left.emplace_back(
        "accounts and QOS, which are in Slurm's database; import from the running cluster for "
        "those");
    return import;
}

}  // namespace berth::remote
