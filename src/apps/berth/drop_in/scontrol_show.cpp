#include "apps/berth/drop_in/scontrol_show.h"

#include <algorithm>

#include "apps/berth/console.h"
#include "apps/berth/drop_in/slurm_command.h"
#include "base/format.h"
#include "base/host_list.h"
#include "client/views/slurm_json.h"
#include "dialects/slurm/status/control.h"
#include "dialects/slurm/status/queue.h"
#include "os/clock.h"
#include "os/environment.h"

namespace berth::cli {
namespace {

void show_host_names(const std::string& list) {
    if (list.empty()) {
        print_error("scontrol: error: host list is empty\n");
        return;
    }
    print(join(expand_hosts(list), "\n") + "\n");
}

void show_host_list(const std::string& list, bool sorts) {
    Strings hosts = expand_hosts(list);
    if (sorts) {
        std::ranges::sort(hosts, {}, [](const std::string& host) {
            return std::tuple(std::string(trim_end(host, "0123456789")), host.size(), host);
        });
    }
    print(compress_hosts(hosts) + "\n");
}

// Prints records as text or as JSON. Given an empty name, a show_ method prints every record.
class RecordPrinter {
public:
    RecordPrinter(const Settings& settings, BerthCluster& cluster)
        : cluster_(cluster),
          style_{settings.has("oneliner"), settings.has("details")},
          is_json_(wants_json(settings)) {}

    int show_jobs(const std::string& id) {
        const JobFilter filter{.jobs = slurm::parse_jobs(id, "Invalid job id "),
                               .finished_since = now() - slurm::kMinJobAge,
                               .forecast = true};
        bool has_jobs = false;
        std::optional<json::Writer> writer;
        cluster_.each_page(filter, [&](const JobPage& page) {
            const Viewpoint from = current_viewpoint(page.cluster);
            if (is_json_ && !writer) writer = json::Writer::for_slurm("jobs", from);
            std::string text;
            for (const JobView& view : page.jobs) {
                text += writer ? writer->add_item(json::slurm_job(view, from))
                               : slurm::show_job(view, from, style_);
            }
            print(text);
            has_jobs = has_jobs || !page.jobs.empty();
        });
        if (!has_jobs && !filter.jobs.empty()) fail(no_such_job(filter.jobs.front()));
        if (writer) print(writer->finish());
        if (!has_jobs && !writer) print("No jobs in the system\n");
        return 0;
    }

    int show_steps(const std::string& id) {
        const std::vector<slurm::StepRef> wanted = slurm::parse_steps(id, "Invalid job id ");
        JobPage page = cluster_.list(
            {.jobs = slurm::jobs_of(wanted), .states = {JobState::running, JobState::stopping}});
        std::vector<const JobView*> jobs;
        for (JobView& view : page.jobs) {
            cluster_.add_steps(view);
            jobs.push_back(&view);
        }
        const Viewpoint from = current_viewpoint(page.cluster);
        Strings records;
        for (const auto& [view, step] : slurm::running_steps(jobs, wanted)) {
            records.push_back(is_json_ ? json::slurm_step(*view, step, from)
                                       : slurm::show_step(*view, step, from, style_));
        }
        print_records("steps", records, page.cluster);
        if (records.empty() && id.empty() && !is_json_) print("No job steps in the system\n");
        return report_missing("Job step", records.empty() ? items(id) : Strings{});
    }

    int show_nodes(const std::string& list) {
        const ClusterView cluster = cluster_.describe();
        Strings missing = list.empty() ? Strings{} : expand_hosts(list);
        Strings records;
        for (const NodeView& view : cluster.nodes) {
            const bool chosen =
                list.empty() ? view.node.role == Role::compute : is_among(view.node.name, missing);
            std::erase(missing, view.node.name);
            if (chosen)
                records.push_back(is_json_ ? json::slurm_node(view)
                                           : slurm::show_node(view, style_));
        }
        print_records("nodes", records, cluster.name);
        return report_missing("Node", missing);
    }

    int show_partitions(const std::string& name) {
        const ClusterView cluster = cluster_.describe();
        Strings records;
        for (const Queue& queue : cluster.queues) {
            if (!name.empty() && name != queue.name) continue;
            records.push_back(is_json_ ? json::slurm_partition(queue, cluster)
                                       : slurm::show_partition(queue, cluster, style_));
        }
        print_records("partitions", records, cluster.name);
        return report_missing("Partition",
                              records.empty() && !name.empty() ? Strings{name} : Strings{});
    }

    int show_reservations(const std::string& name) {
        const ClusterView cluster = cluster_.describe();
        Strings records;
        if (is_json_) {
            std::ranges::transform(slurm::reservations_named(cluster, name),
                                   std::back_inserter(records), json::slurm_reservation);
        } else {
            records = {slurm::show_reservations(cluster, name, current_viewpoint())};
        }
        print_records("reservations", records, cluster.name);
        return 0;
    }

private:
    void print_records(const std::string& key, const Strings& records,
                       const std::string& cluster) const {
        if (is_json_) {
            print_json_list(key, records, current_viewpoint(cluster));
        } else {
            print(join(records, ""));
        }
    }

    // Slurm says this on standard output, but there it would spoil the JSON.
    int report_missing(std::string_view kind, const Strings& names) const {
        for (const std::string& name : names)
            (is_json_ ? print_error : print)(formatted("{} {} not found\n", kind, printable(name)));
        return names.empty() ? 0 : 1;
    }

    BerthCluster& cluster_;
    slurm::ShowStyle style_;
    bool is_json_;
};

}  // namespace

bool abbreviates(std::string_view typed, std::string_view word) {
    return !typed.empty() && word.starts_with(lower(typed));
}

int scontrol_show(const Strings& words, const Settings& settings, BerthCluster& cluster) {
    if (words.empty()) fail(Code::usage, "too few arguments for keyword:show");
    const Cut first = cut(words[0], '=');
    const std::string name = words.size() > 1 ? words[1] : std::string(first.after);
    const auto is = [&](std::string_view entity) { return abbreviates(first.before, entity); };

    RecordPrinter printer(settings, cluster);
    if (is("jobs") || is("jobid")) return printer.show_jobs(name);
    if (is("nodes") || is("nodename")) return printer.show_nodes(name);
    if (is("partitions") || is("partitionname")) return printer.show_partitions(name);
    if (is("reservations")) return printer.show_reservations(name);
    if (is("steps")) return printer.show_steps(name);

    if (wants_json(settings)) {
        fail(Code::unsupported, formatted("there is no JSON for {}", in_quotes(first.before)),
             "leave out --json");
    }
    if (is("config")) {
        print(slurm::show_config(cluster.describe()));
    } else if (is("licenses")) {
        print(slurm::show_licenses(cluster.describe(), name,
                                   {.is_one_line = settings.has("oneliner")}));
    } else if (is("hostnames")) {
        show_host_names(name.empty() ? own_variable("SLURM_JOB_NODELIST") : name);
    } else if (is("hostlistsorted")) {
        show_host_list(name, lower(first.before) == "hostlistsorted");
    } else {
        fail(Code::usage,
             formatted("invalid entity:{} for keyword:show ", printable(first.before)));
    }
    return 0;
}

}  // namespace berth::cli
