// A site, from slurm.conf or from what scontrol prints. This file has its nodes, and leads to the
// rest.
#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "client/remote/slurm.h"
#include "client/remote/slurm_countable.h"
#include "os/files.h"

namespace berth::remote {
namespace slurm_text {
namespace {

// The lines of one kind, each with what the DEFAULT lines before it have set.
class Entities {
public:
    void add(const ConfLine& line) {
        ConfLine whole = defaults_;
        std::ranges::copy(line.assignments, std::back_inserter(whole.assignments));
        if (upper(line.assignments.front().value) == "DEFAULT") {
            defaults_ = std::move(whole);
        } else {
            lines_.push_back(std::move(whole));
        }
    }

    const std::vector<ConfLine>& lines() const { return lines_; }

private:
    ConfLine defaults_;
    std::vector<ConfLine> lines_;
};

class ConfReader {
public:
    explicit ConfReader(bool is_written_by_hand) : by_hand_(is_written_by_hand) {}

    Import read(std::string_view text) {
        for (const ConfLine& line : conf_lines(text)) sort_line(line);
        carry_licenses(cluster_.take("licenses"), import_);
        for (const ConfLine& line : nodes_.lines()) add_nodes(line);
        for (const ConfLine& line : partitions_.lines()) add_queue(line);
        add_billing(partitions_.lines(), import_);
        cluster_.carry(import_, by_hand_);
        return import_;
    }

private:
    void sort_line(const ConfLine& line) {
        // scontrol prints sentences without quotes.
        if (by_hand_ && !line.stray_words.empty())
            import_.left.push_back("words that are no setting: " + join(line.stray_words, " "));

        if (line.kind() == "nodename") {
            nodes_.add(line);
        } else if (line.kind() == "partitionname") {
            partitions_.add(line);
        } else if (line.kind() == "nodeset") {
            node_sets_[line.assignments.front().value] = line;
        } else {
            for (const Assignment& one : line.assignments) cluster_.add(one);
        }
    }

    // With CR_Core, a CPU here is a core, whether Slurm counts cores or their threads.
    int cpus_of(const ConfLine& line) {
        const auto number = [&](const char* name) {
            return std::max(count_in(line.last({name})), 1);
        };
        const int sockets = line.last({"socketsperboard"}).empty()
                                ? number("sockets")
                                : multiply_counts(number("socketsperboard"), number("boards"));
        const int cores = multiply_counts(sockets, number("corespersocket"));
        const int threads = number("threadspercore");
        const int given = count_in(line.last({"cpus", "cputot", "procs"}));
        const int cpus = given > 0 ? given : multiply_counts(cores, threads);
        if (!cluster_.counts_cores() || threads == 1 || cpus == cores) return cpus;

        import_.note(formatted(
            "that Slurm counts a core's {} threads as {} CPUs: here they are one, so a script that "
            "asks for N CPUs gets N cores, and its default memory is for N",
            threads, threads));
        return std::max(cpus / threads, 1);
    }

    void add_nodes(const ConfLine& line) {
        const std::string names = line.last({"nodename"});
        if (upper(line.last({"state"})) == "FUTURE") {
            import_.left.push_back(formatted("node {}: State=FUTURE", names));
            return;
        }

        DeclaredNode node{
            .cpus = cpus_of(line),
            .memory = size_in(line.last({"realmemory"}), SizeUnit::mib),
            .gpus = gpus_of(line.last({"gres"})),
            .features = items(line.last({"feature", "features", "availablefeatures"})),
            .platform = {line.last({"arch"})}};
        carry_node_resources(line.last({"gres"}), line.last({"tmpdisk"}), node, import_);
        for (const auto& [name, typed, value] : line.assignments) {
            const bool is_usual = says_nothing(value) || (name == "weight" && value == "1") ||
                                  (name == "state" && (!by_hand_ || upper(value) == "UNKNOWN"));
            const bool is_another_name = name == "nodehostname" && value != names;
            if (is_another_name ||
                (!is_usual && is_among(name, {"memspeclimit", "corespeccount", "cpuspeclist",
                                              "weight", "state"})))
                import_.left.push_back(formatted("node {}: {}={}", names, typed, value));
        }
        for (const auto& name : expand_hosts(names)) {
            node.name = name;
            import_.nodes.push_back(node);
        }
    }

    DeclaredGpus gpus_of(const std::string& gres) {
        DeclaredGpus gpus = gpus_in_gres(gres);
        const std::string first_model = gpus.model;
        for (const auto& item : items(gres)) {
            const std::string model = gpus_in_gres(item).model;
            if (item.starts_with("gpu") && model != first_model) {
                // A node has one model here, which then answers to both names.
                if (!contains(gpus.model, model)) gpus.model += " " + model;
                import_.note("how many GPUs of a second model a node has: " + model);
            }
        }
        return gpus;
    }

    void add_queue(const ConfLine& line) {
        const std::string list = line.last({"nodes"});
        Strings nodes = members(list);
        if (nodes.empty() && upper(list) != "ALL") {
            import_.left.push_back(
                formatted("queue {}: it has no nodes", line.last({"partitionname"})));
            return;
        }
        add_partition(line, std::move(nodes), cluster_, import_);
    }

    Strings members(const std::string& list) const {
        Strings nodes;
        for (const auto& name : upper(list) == "ALL" ? Strings{} : expand_hosts(list)) {
            if (!node_sets_.contains(name)) {
                nodes.push_back(name);
                continue;
            }
            const ConfLine& set = node_sets_.at(name);
            const bool has_all = upper(set.last({"nodes"})) == "ALL";
            if (!has_all)
                std::ranges::copy(expand_hosts(set.last({"nodes"})), std::back_inserter(nodes));
            for (const DeclaredNode& node : import_.nodes) {
                if (has_all || is_among(set.last({"feature"}), node.features))
                    nodes.push_back(node.name);
            }
        }
        std::ranges::sort(nodes, Queue::shorter_first);
        nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
        return nodes;
    }

    bool by_hand_;
    Import import_;
    ClusterSettings cluster_;
    Entities nodes_;
    Entities partitions_;
    std::map<std::string, ConfLine> node_sets_;
};

// slurm.conf says how many GPUs a node has, but may leave their model to gres.conf.
void add_gres_conf(std::string_view text, Import& import) {
    for (const ConfLine& line : conf_lines(text)) {
        if (lower(line.last({"name"})) != "gpu") continue;
        const std::string model = line.last({"type"});
        const Strings names = expand_hosts(line.last({"nodename"}));
        for (DeclaredNode& node : import.nodes) {
            if (!node.gpus || node.gpus->count == 0) continue;
            if (!names.empty() && !is_among(node.name, names)) continue;
            if (node.gpus->model.empty()) {
                node.gpus->model = model;
            } else if (!contains(node.gpus->model, model)) {
                node.gpus->model += " " + model;
                import.note("how many GPUs of a second model a node has: " + model);
            }
        }
        if (!line.last({"file", "multiplefiles"}).empty())
            import.note(
                "which cards gres.conf names: a node with more than its count uses the first");
    }
}

}  // namespace

Import import_settings(std::string_view text, bool is_written_by_hand) {
    return ConfReader(is_written_by_hand).read(text);
}

}  // namespace slurm_text

Import import_slurm_conf(const std::string& path) {
    const std::string conf = resolve_path(current_folder(), path);
    Strings left;
    Import import = slurm_text::import_settings(slurm_text::conf_text(conf, left), true);
    if (import.nodes.empty()) {
        fail(Code::bad_value, in_quotes(path) + " declares no node",
             left.empty() ? "give a slurm.conf that has NodeName lines"
                          : "it lacks " + left.front());
    }

    const std::string gres = resolve_path(parent_of(conf), "gres.conf");
    if (is_regular_file(gres)) slurm_text::add_gres_conf(slurm_text::conf_text(gres, left), import);
    std::ranges::copy(left, std::back_inserter(import.left));
    import.left.emplace_back(
        "accounts and QOS, with their members and limits, which are in Slurm's database. So anyone "
        "may name any of them; import from the running cluster for those");
    return import;
}

}  // namespace berth::remote
