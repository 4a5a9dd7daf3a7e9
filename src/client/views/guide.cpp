#include "client/views/guide.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "client/views/guide_examples.h"

namespace berth::views {
namespace {

std::string code(const std::string& text) { return text.empty() ? "" : "`" + text + "`"; }
std::string codes(const Strings& texts) {
    return texts.empty() ? "" : "`" + join(texts, "`, `") + "`";
}
std::string size_or_blank(Mib size) { return size > 0 ? format_size(size) : ""; }

// A heading and a table, without the columns that are empty throughout. With no rows, it is nothing
// at all.
std::string section(std::string_view title, const Strings& header,
                    const std::vector<Strings>& rows) {
    const auto line = [&](const Strings& cells) {
        std::string text = "|";
        for (std::size_t i = 0; const auto& cell : cells) {
            if (std::ranges::any_of(rows, [&](const Strings& row) { return !row[i].empty(); }))
                text +=
                    formatted(" {} |", replaced(printable(replaced(cell, "\n", " ")), "|", "\\|"));
            ++i;
        }
        return text + "\n";
    };
    if (rows.empty()) return {};
    std::string text =
        formatted("\n## {}\n\n{}{}", title, line(header), line(Strings(header.size(), "---")));
    for (const Strings& row : rows) text += line(row);
    return text;
}

// Nodes of which `describe` says the same share a row.
template <class Describe>
std::vector<Strings> rows_by_node(const SiteView& view, const Describe& describe) {
    std::vector<std::pair<Strings, Strings>> groups;
    for (const Node& node : view.nodes) {
        const Strings cells = describe(node);
        if (std::ranges::all_of(cells, &std::string::empty)) continue;
        const auto alike = std::ranges::find(groups, cells, &std::pair<Strings, Strings>::first);
        if (alike == groups.end()) {
            groups.emplace_back(cells, Strings{node.name});
        } else {
            alike->second.push_back(node.name);
        }
    }

    std::vector<Strings> rows;
    for (auto& [cells, names] : groups) {
        cells.insert(cells.begin(), code(compress_hosts(names)));
        rows.push_back(cells);
    }
    return rows;
}

// Lists each model of GPU that the node has. Each MIG profile counts as a model.
std::string gpus_of(const Node& node) {
    const std::vector<Gpu>& gpus = node.hardware.gpus;
    Strings models;
    for (const Gpu& gpu : gpus) {
        const bool is_first = &*std::ranges::find(gpus, gpu.model, &Gpu::model) == &gpu;
        if (!is_first) continue;
        models.push_back(formatted("{} × {}{}{}", std::ranges::count(gpus, gpu.model, &Gpu::model),
                                   gpu.model, gpu.memory > 0 ? ", " + format_size(gpu.memory) : "",
                                   gpu.capability > 0 ? formatted(", sm_{}{}", gpu.capability,
                                                                  node.software.gpu_code_suffix)
                                                      : ""));
    }
    return join(models, "; ");
}

std::string hardware_section(const SiteView& view) {
    return section("Hardware", {"Nodes", "CPUs", "Memory", "GPUs", "System", "Notes"},
                   rows_by_node(view, [&](const Node& node) {
                       const Hardware& hardware = node.hardware;
                       const DeclaredNode* declared = view.site.find_node(node.name);
                       return Strings{
                           node.role == Role::login ? "login node" : std::to_string(hardware.cpus),
                           size_or_blank(hardware.memory), gpus_of(node),
                           join(items(hardware.architecture + "\n" + hardware.os, "\n"), ", "),
                           declared == nullptr ? "" : declared->summary};
                   }));
}

std::string defaults_of(const Queue& queue, std::optional<Seconds> longest) {
    Strings defaults;
    if (const auto time = queue.default_time)
        defaults.push_back(format_limit(std::min(*time, longest.value_or(Seconds::max())),
                                        queue.times_are_in_hours));
    if (queue.default_cpus > 0) defaults.push_back(counted(queue.default_cpus, "CPU"));
    if (queue.default_memory_per_cpu > 0)
        defaults.push_back(format_size(queue.default_memory_per_cpu) + " for each CPU");
    if (queue.default_cpus_per_gpu > 0)
        defaults.push_back(counted(queue.default_cpus_per_gpu, "CPU") + " for each GPU");
    if (queue.default_memory_per_gpu > 0)
        defaults.push_back(format_size(queue.default_memory_per_gpu) + " for each GPU");
    if (!queue.default_account.empty())
        defaults.push_back("account " + code(queue.default_account));
    return join(defaults, ", ");
}

// The lowest of the queue's own time limit and the limits of the rules that apply to all its jobs.
std::optional<Seconds> longest_job(const Site& site, const Queue& queue) {
    std::optional<Seconds> longest = queue.max_time;
    for (const Rule& rule : site.policy) {
        const bool is_for_all = rule.when.empty() && rule.users.empty() && rule.accounts.empty() &&
                                rule.qos.empty() &&
                                (rule.queues.empty() || is_among(queue.name, rule.queues));
        for (const Test& limit : rule.limits) {
            if (is_for_all && rule.action >= Rule::Action::hold && limit.fact == Fact::time)
                longest = std::min(longest.value_or(Seconds::max()), Seconds{limit.number});
        }
    }
    return longest;
}

// The longest job may be a rule's, and is then written as that rule has it.
bool limits_are_in_hours(const Site& site, const Queue& queue) {
    const auto longest = longest_job(site, queue);
    for (const Rule& rule : site.policy) {
        for (const Test& limit : rule.limits) {
            if (limit.fact == Fact::time && Seconds{limit.number} == longest &&
                longest != queue.max_time)
                return is_in_hours(limit.text);
        }
    }
    return queue.times_are_in_hours;
}

std::string queue_section(const SiteView& view) {
    std::vector<Strings> rows;
    for (const Queue& queue : view.site.queues) {
        Strings nodes;
        for (const Node& node : view.nodes) {
            if (queue.has(node)) nodes.push_back(node.name);
        }

        const auto longest = longest_job(view.site, queue);
        People allowed = queue.allow.value_or(People{});
        for (const auto& account : queue.accounts) allowed.push_back("--account " + account);

        std::string notes = queue.summary + (queue.shares_gpus ? " Its jobs share GPUs." : "");
        if (const auto time = queue.guest_time)
            notes += formatted(
                " While it is idle, other queues' jobs of up to {} may be its guests, and must "
                "give way.",
                format_duration(*time));
        rows.push_back(
            {code(queue.name) + (queue.name == view.site.default_queue ? " (default)" : ""),
             code(compress_hosts(nodes)),
             longest ? format_limit(*longest, limits_are_in_hours(view.site, queue)) : "",
             defaults_of(queue, longest), codes(allowed), notes});
    }
    return section("Queues",
                   {"Queue", "Nodes", "Longest job", "If a job does not say", "Only for", "Notes"},
                   rows);
}

std::string rule_section(const Site& site) {
    constexpr std::array kOutcomes{"a note", "a warning", "waits for approval", "refused"};
    std::vector<Strings> rows;
    for (const Rule& rule : site.policy) {
        Strings scope = rule.queues;
        for (const Strings& more : {rule.accounts, rule.qos, rule.users})
            scope.insert(scope.end(), more.begin(), more.end());
        const std::string advice = rule.fix.empty() ? "" : formatted(" Fix: {}.", rule.fix);
        rows.push_back({code(rule.name),
                        (scope.empty() ? "all" : codes(scope)) +
                            (rule.except.empty() ? "" : ", but not " + codes(rule.except)),
                        code(condition_text(rule.when)), limits_text(rule),
                        rule.limits_running() && rule.limits.empty()
                            ? "waits"
                            : kOutcomes.at(static_cast<std::size_t>(rule.action)),
                        rule.reason + advice +
                            (rule.ask.empty() || rule.ask == site.guide.ask
                                 ? ""
                                 : formatted(" Ask {}.", rule.ask))});
    }
    const std::string text =
        section("Rules", {"Rule", "For", "When", "Limit", "Outcome", "Why"}, rows);
    return text.empty() ? text
                        : text +
                              "\n`berth check job.sh` tries a script against these, and against "
                              "the node that it would get.\n";
}

std::string spelt_out(std::string text, const Site& site) {
    for (const Area& area : site.site_environment.areas)
        text = replaced(text, "{" + area.name + "}", area.path);
    for (const auto& [name, words] : {std::pair("{home}", "~"),
                                      {"{user}", "$USER"},
                                      {"{account}", "PROJECT"},
                                      {"{gpu_capability}", "that of the job's GPUs"}})
        text = replaced(text, name, words);
    return text;
}

std::string sharing_sections(const SiteView& view) {
    const Site& site = view.site;
    std::vector<Strings> costs;
    for (const Node& node : view.nodes) {
        for (const Gpu& gpu : node.hardware.gpus) {
            const Strings row{"One " + gpu.model, formatted("{:g}", site.billing.weight_of(gpu))};
            if (std::ranges::find(costs, row) == costs.end()) costs.push_back(row);
        }
    }
    costs.insert(costs.end(), {{"One CPU", formatted("{:g}", site.billing.cpu)},
                               {"One gigabyte", formatted("{:g}", site.billing.gigabyte)}});

    std::vector<Strings> levels;
    levels.reserve(site.qos.size());
    for (const Qos& qos : site.qos)
        levels.push_back({code(qos.name), std::to_string(qos.priority), codes(qos.preempts),
                          formatted("× {:g}", qos.cost), codes(qos.allow.value_or(People{}))});
    std::string text =
        section("What an hour costs", {"Of", "Units"}, costs) +
        (site.scheduling.by_priority ? "\nThose who have been billed less of late go first."
                                     : "\nJobs start in order of arrival.") +
        " `berth why JOB` explains a wait.\n";
    if (site.idle.action != IdleRule::Action::report) {
        text += formatted("\nA job that leaves its GPUs idle for {} is warned",
                          format_duration(site.rules.idle.window));
        if (site.idle.action == IdleRule::Action::end)
            text += formatted(", and ended {} later{}", format_duration(site.idle.notice),
                              site.idle.only_if_wanted ? " if another is waiting for them" : "");
        text += ".\n";
    }
    return text + section("Quality of service", {"QOS", "Priority", "Preempts", "Cost", "Only for"},
                          levels);
}

std::string provision_sections(const SiteView& view) {
    constexpr std::array kKinds{"environments", "images", "models"};
    const Site& site = view.site;
    std::vector<Strings> areas;
    areas.reserve(site.site_environment.areas.size());
    for (const Area& area : site.site_environment.areas) {
        areas.push_back({area.name, code(spelt_out(area.path, site)),
                         code(area.link.empty() ? "" : "~/" + area.link),
                         area.quota == 0 && area.is_small ? "small" : size_or_blank(area.quota),
                         size_or_blank(area.size), area.backed_up ? "yes" : "no", area.summary});
    }

    std::vector<Strings> defaults;
    defaults.reserve(site.site_environment.defaults.size());
    for (const auto& [name, value] : site.site_environment.defaults)
        defaults.push_back({code(name), code(spelt_out(value, site))});

    std::vector<Strings> shared;
    shared.reserve(site.collections.size());
    for (const Collection& one : site.collections)
        shared.push_back(
            {kKinds.at(static_cast<std::size_t>(one.kind)), code(one.path), one.summary});

    std::vector<Strings> commands;
    commands.reserve(site.commands.size());
    for (const SiteCommand& command : site.commands)
        commands.push_back({code(command.name), command.summary});
    const auto software = rows_by_node(view, [](const Node& node) {
        const std::string how = node.software.needs_module_use ? ", after `module use`" : "";
        return Strings{codes(node.software.modules) + how, codes(node.software.path),
                       codes(node.software.least_modules), codes(node.software.load_first)};
    });
    return section("Storage", {"Area", "Path", "Link", "Quota", "In all", "Backed up", "Notes"},
                   areas) +
           (areas.empty() ? "" : "\n`berth quota` shows your use.\n") +
           section("Software",
                   {"Nodes", "Modules", "First on `PATH`", "No older than",
                    "Load before an environment"},
                   software) +
           section("Variables that jobs get, unless you set them", {"Variable", "Value"},
                   defaults) +
           section("Shared with everyone", {"What", "Where", "Notes"}, shared) +
           (shared.empty() ? "" : "\n`berth envs --queue QUEUE` lists what fits.\n") +
           section("Commands", {"Command", "Does"}, commands);
}

}  // namespace

std::string site_guide(const SiteView& view) {
    const Site& site = view.site;
    std::string text = formatted("# {}\n", site.name);
    if (!site.guide.summary.empty()) text += formatted("\n{}\n", trim(site.guide.summary, " \n"));
    if (!site.guide.ask.empty()) text += formatted("\nFor help, ask {}.\n", site.guide.ask);
    text += hardware_section(view) + queue_section(view) + rule_section(site) +
            sharing_sections(view) + provision_sections(view);
    if (!site.guide.notes.empty())
        text += formatted("\n## Good to know\n\n{}\n", trim(site.guide.notes, " \n"));
    text += "\n## Examples\n";
    for (const Queue& queue : site.queues)
        text += formatted("\n### {}\n\n{}", queue.name, queue_example(view, queue));
    return text;
}

}  // namespace berth::views
