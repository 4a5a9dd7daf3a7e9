// pbsnodes.
#include <algorithm>

#include "base/format.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"

namespace berth::pbs {
namespace {

std::string node_state(const NodeView& view) {
    const Node& node = view.node;
    if (!node.online) return node.drained ? "offline,down" : "down";
    if (!node.takes_jobs()) return "offline";
    return view.used_cpus + view.fenced_cpus < node.hardware.cpus ? "free" : "job-busy";
}

Attribute job_list(const std::vector<JobOnNode>& jobs, std::string_view server) {
    Strings ids;
    for (const JobOnNode& job : jobs) ids.push_back(job_id(job.view->job.ref(), false, server));
    return {"jobs", ids};
}

// Outside JSON, a job is listed once for each CPU that it holds.
Attribute slot_list(const std::vector<JobOnNode>& jobs, std::string_view server) {
    Strings slots;
    for (const JobOnNode& job : jobs) {
        const std::string id = job_id(job.view->job.ref(), false, server);
        for (int cpu = 0; cpu < std::max(job.node_allocation->cpus, 1); ++cpu)
            slots.push_back(formatted("{}/{}", id, slots.size()));
    }
    return {"jobs", slots};
}

void add_count(Block& block, const std::string& attribute, std::int64_t amount, bool is_size) {
    if (is_size) {
        block.add(attribute, formatted("{}kb", amount * 1024));
    } else {
        block.add(attribute, amount);
    }
}

Block full_block(const NodeView& view, const Attribute& jobs, const Strings& sized_counts) {
    const Node& node = view.node;
    const Hardware& hardware = node.hardware;
    Block block{node.name};
    block.add("Mom", node.name);
    block.add("ntype", "PBS");
    block.add("state", node_state(view));
    block.add("pcpus", hardware.cpus);
    if (!jobs.text().empty()) block.attributes.push_back(jobs);
    block.add("resources_available.arch", "linux");
    for (const auto& feature : node.features) block.add("resources_available." + feature, "True");
    block.add("resources_available.host", node.name);
    block.add("resources_available.mem", formatted("{}kb", hardware.memory * 1024));
    block.add("resources_available.ncpus", hardware.cpus);
    block.add("resources_available.ngpus", std::ssize(hardware.gpus));
    if (!hardware.gpus.empty())
        block.add("resources_available.gpu_model", join(gpu_models(node), ","));
    for (const auto& [name, amount] : node.counts)
        add_count(block, "resources_available." + name, amount, is_among(name, sized_counts));
    block.add("resources_available.Qlist", join(view.queues, ","));
    block.add("resources_available.vnode", node.name);
    block.add("resources_assigned.mem", formatted("{}kb", view.used_memory * 1024));
    block.add("resources_assigned.ncpus", view.used_cpus);
    block.add("resources_assigned.ngpus", std::ssize(hardware.gpus) - free_gpus(view));
    for (const auto& [name, amount] : node.counts)
        add_count(block, "resources_assigned." + name,
                  view.used_counts.contains(name) ? view.used_counts.at(name) : 0,
                  is_among(name, sized_counts));
    if (!node.takes_jobs()) block.add("comment", trouble_of(node));
    block.add("sharing", "default_shared");
    return block;
}

Block hardware_block(const NodeView& view) {
    const Node& node = view.node;
    Block block{node.name};
    block.add("State", node_state(view));
    block.add("OS", "--");
    block.add("hardware", "--");
    block.add("host", node.name);
    block.add("queue", "--");
    block.add("Memory", formatted("{}gb", node.hardware.memory / 1024));
    block.add("ncpus", node.hardware.cpus);
    block.add("nmics", 0);
    block.add("ngpus", std::ssize(node.hardware.gpus));
    block.add("comment", node.takes_jobs() ? "--" : trouble_of(node));
    return block;
}

std::string hardware_table(const Blocks& blocks) {
    std::string text =
        "vnode           state           OS       hardware host            queue        mem     "
        "ncpus   nmics   ngpus  comment\n"
        "--------------- --------------- -------- -------- --------------- ---------- -------- "
        "------- ------- ------- ---------\n";
    for (const Block& block : blocks) {
        const auto at = [&](std::size_t position) {
            return printable(block.attributes.at(position).text());
        };
        text += formatted("{:<15} {:<15} {:<8} {:<8} {:<15} {:<10} {:>8} {:>7} {:>7} {:>7} {}\n",
                          block.name, at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), at(8),
                          at(9));
    }
    return text;
}

Block summary_block(const NodeView& view, const std::vector<JobOnNode>& jobs_on_node,
                    std::string_view server) {
    const Hardware& hardware = view.node.hardware;
    const auto suspended = std::ranges::count_if(jobs_on_node, [](const JobOnNode& job_on_node) {
        return job_on_node.view->job.is_suspended();
    });
    Block block{view.node.name};
    block.add("State", node_state(view));
    block.add("Total Jobs", std::ssize(jobs_on_node));
    block.add("Running Jobs", std::ssize(jobs_on_node) - suspended);
    block.add("Suspended Jobs", suspended);
    block.add("mem f/t", formatted("{}gb/{}gb", (hardware.memory - view.used_memory) / 1024,
                                   hardware.memory / 1024));
    block.add("ncpus f/t",
              formatted("{}/{}", hardware.cpus - view.used_cpus - view.fenced_cpus, hardware.cpus));
    block.add("nmics f/t", "0/0");
    block.add("ngpus f/t", formatted("{}/{}", free_gpus(view), hardware.gpus.size()));
    block.attributes.push_back(job_list(jobs_on_node, server));
    return block;
}

std::string value_of(const Block& block, std::string_view key) {
    const auto found = std::ranges::find(block.attributes, key, &Attribute::name);
    return found == block.attributes.end() ? "" : found->text();
}

std::string summary_table(const Blocks& blocks) {
    std::string text =
        "                                                        mem       ncpus   nmics   ngpus\n"
        "vnode           state           njobs   run   susp      f/t        f/t     f/t     f/t   "
        "jobs\n"
        "--------------- --------------- ------ ----- ------ ------------ ------- ------- ------- "
        "-------\n";
    for (const Block& block : blocks) {
        Strings jobs;
        for (const std::string& id : std::get<Strings>(block.attributes.back().value))
            jobs.emplace_back(cut(id, '.').before);
        const auto at = [&](std::size_t position) { return block.attributes.at(position).text(); };
        text += formatted("{:<15} {:<15} {:>6} {:>5} {:>6} {:>12} {:>7} {:>7} {:>7} {}\n",
                          block.name, at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7),
                          jobs.empty() ? "--" : join(jobs, ","));
    }
    return text;
}

}  // namespace

Blocks node_blocks(const std::vector<const NodeView*>& nodes, const std::vector<JobView>& jobs,
                   const Settings& settings, std::string_view server, const Strings& sized_counts) {
    auto jobs_on_node = jobs_by_node(jobs);
    const bool summary = settings.has("S") && !settings.has("l");
    Blocks blocks;
    for (const NodeView* view : nodes) {
        if (settings.has("l") && view->node.takes_jobs()) continue;
        const std::vector<JobOnNode>& held = jobs_on_node[view->node.name];
        if (!summary) {
            const bool as_json = block_format(settings) == BlockFormat::json;
            blocks.push_back(
                full_block(*view, (as_json ? job_list : slot_list)(held, server), sized_counts));
        } else if (settings.has("j")) {
            blocks.push_back(summary_block(*view, held, server));
        } else {
            blocks.push_back(hardware_block(*view));
        }
    }
    return blocks;
}

std::string nodes_listing(const Blocks& blocks, const Settings& settings) {
    if (settings.has("F") || settings.last_of({"S", "l"}) == nullptr)
        return blocks_text(blocks, {}, settings);
    if (!settings.has("l"))
        return settings.has("j") ? summary_table(blocks) : hardware_table(blocks);
    std::string text;
    for (const Block& block : blocks)
        text += formatted("{:<20} {} {}\n", block.name, value_of(block, "state"),
                          printable(value_of(block, "comment")));
    return text;
}

}  // namespace berth::pbs
