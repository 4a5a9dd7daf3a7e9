// scontrol.
#include <algorithm>
#include <array>

#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/table.h"
#include "base/format.h"
#include "base/host_list.h"
#include "client/operations/drafting.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/control.h"
#include "dialects/slurm/status/queue.h"
#include "os/clock.h"
#include "os/environment.h"

namespace berth::cli {
namespace {

constexpr auto kControlVerbs = std::to_array<std::pair<std::string_view, Verb>>({
    {"hold", Verb::hold},
    {"uhold", Verb::hold},
    {"release", Verb::release},
    {"requeue", Verb::requeue},
    {"requeuehold", Verb::requeue_held},
    {"suspend", Verb::suspend},
    {"resume", Verb::resume},
});

bool abbreviates(std::string_view typed, std::string_view word) {
    return !typed.empty() && word.starts_with(lower(typed));
}

class Control {
public:
    Control(const CommandLine& line, BerthCluster& cluster)
        : cluster_(cluster), one_line_(line.settings.has("oneliner")), words_(line.operands) {}

    int run() {
        if (words_.empty())
            fail(Code::usage, "scontrol needs a command here", "'scontrol --help' lists them");
        const std::string keyword = words_.front();
        words_.erase(words_.begin());
        if (keyword.size() > 1 && abbreviates(keyword, "show")) return show();
        if (keyword.size() > 1 && abbreviates(keyword, "update")) return update();
        for (const auto& [name, verb] : kControlVerbs) {
            if (keyword.size() > 2 && abbreviates(keyword, name)) return act(verb);
        }

        if (keyword == "ping") {
            print(formatted("Slurmctld(primary) at {} is UP\n", cluster_.describe().host));
        } else if (keyword == "version") {
            print(slurm::kVersionLine);
        } else if (is_among(keyword, {"reboot", "reboot_nodes", "cancel_reboot"})) {
            AdminRequest request = slurm::reboot_request(words_);
            if (keyword == "cancel_reboot") request.operation = Operation::cancel_reboot;
            cluster_.administer(request);
        } else if (is_among(keyword, {"write", "top", "listpids", "reconfigure", "create", "delete",
                                      "notify"})) {
            fail(Code::unsupported, formatted("'scontrol {}' is not supported", keyword),
                 "'scontrol --help' lists what is");
        } else {
            fail(Code::usage, "invalid keyword: " + printable(keyword));
        }
        return 0;
    }

private:
    // Slurm's own words are enough for three errors. The others get berth's diagnosis too.
    static int complain(Error error, const JobRef& job, std::optional<Verb> verb) {
        error.subject = job.text();
        print_error(slurm::job_complaint(error, verb));
        if (error.code != Code::no_such_job && error.code != Code::job_finished &&
            error.code != Code::wrong_state)
            print_diagnosis(error, "scontrol");
        return 1;
    }

    int act(Verb verb) {
        ActRequest request{.verb = verb, .started_too = true};
        for (const std::string& word : words_) {
            const auto [key, value, has_value] = cut(word, '=');
            if (has_value && contains(lower(key), "name")) {
                request.filter.names.emplace_back(value);
            } else if (lower(word) != "job" && lower(word) != "jobid") {
                std::ranges::copy(slurm::parse_jobs(has_value ? value : key, "Invalid job id "),
                                  std::back_inserter(request.filter.jobs));
            }
        }
        if (request.filter.jobs.empty() && request.filter.names.empty())
            fail(Code::usage, "too few arguments: name a job");

        outlive_own_requeue();
        int exit_code = 0;
        for (const auto& [job, error] : cluster_.act(request).results) {
            if (error) exit_code = complain(*error, job, verb);
        }
        return exit_code;
    }

    int update() {
        const slurm::Assignments assignments = slurm::parse_assignments(words_);
        const auto named = std::ranges::find_if(assignments, [](const auto& one) {
            return one.first == "job" || one.first == "jobid";
        });
        if (named == assignments.end()) {
            const AdminRequest request = slurm::node_or_queue_change(assignments);
            cluster_.administer(request);
            return 0;
        }
        int exit_code = 0;
        const std::vector<JobRef> jobs = slurm::parse_jobs(named->second, "Invalid job id ");
        operations::Reviser reviser(cluster_, jobs);
        for (const JobRef& job : jobs) {
            const auto error = change_job(reviser, job, [&](const JobView& view) {
                return slurm::job_change(assignments, view, operations::current_origin());
            });
            if (error) exit_code = complain(*error, job, std::nullopt);
        }
        return exit_code;
    }

    int show() {
        if (words_.empty()) fail(Code::usage, "too few arguments for keyword:show");
        const auto [entity, glued, is_glued] = cut(words_[0], '=');
        const std::string name = words_.size() > 1 ? words_[1] : std::string(glued);
        if (abbreviates(entity, "jobs") || abbreviates(entity, "jobid")) return show_jobs(name);
        if (abbreviates(entity, "nodes") || abbreviates(entity, "nodename"))
            return show_nodes(name);
        if (abbreviates(entity, "partitions") || abbreviates(entity, "partitionname"))
            return show_partitions(name);
        if (abbreviates(entity, "config")) {
            print(slurm::show_config(cluster_.describe()));
        } else if (abbreviates(entity, "hostnames")) {
            show_host_names(name.empty() ? own_variable("SLURM_JOB_NODELIST") : name);
        } else if (abbreviates(entity, "hostlistsorted")) {
            Strings hosts = expand_hosts(name);
            if (lower(entity) == "hostlistsorted")
                std::ranges::sort(hosts, {}, [](const std::string& host) {
                    return std::tuple(std::string(trim_end(host, "0123456789")), host.size(), host);
                });
            print(compress_hosts(hosts) + "\n");
        } else if (abbreviates(entity, "reservations")) {
            print(slurm::show_reservations(cluster_.describe(), name));
        } else {
            fail(Code::usage, formatted("invalid entity:{} for keyword:show ", printable(entity)));
        }
        return 0;
    }

    static void show_host_names(const std::string& list) {
        if (list.empty()) {
            print_error("scontrol: error: host list is empty\n");
            return;
        }

        print(join(expand_hosts(list), "\n") + "\n");
    }

    int show_jobs(const std::string& id) {
        const JobFilter filter{.jobs = slurm::parse_jobs(id, "Invalid job id "),
                               .finished_since = now() - slurm::kMinJobAge,
                               .forecast = true};
        bool has_jobs = false;
        cluster_.each_page(filter, [&](const JobPage& page) {
            const Viewpoint from = current_viewpoint(page.cluster);
            std::string text;
            for (const JobView& view : page.jobs) text += slurm::show_job(view, from, one_line_);
            print(text);
            has_jobs = has_jobs || !page.jobs.empty();
        });
        if (!has_jobs && !filter.jobs.empty()) fail(no_such_job(filter.jobs.front()));
        if (!has_jobs) print("No jobs in the system\n");
        return 0;
    }

    int show_nodes(const std::string& list) {
        const ClusterView cluster = cluster_.describe();
        Strings missing = list.empty() ? Strings{} : expand_hosts(list);
        for (const NodeView& view : cluster.nodes) {
            const bool chosen =
                list.empty() ? view.node.role == Role::compute : is_among(view.node.name, missing);
            std::erase(missing, view.node.name);
            if (chosen) print(slurm::show_node(view, one_line_));
        }
        for (const auto& name : missing) print(formatted("Node {} not found\n", printable(name)));
        return missing.empty() ? 0 : 1;
    }

    int show_partitions(const std::string& name) {
        const ClusterView cluster = cluster_.describe();
        for (const Queue& queue : cluster.queues) {
            if (name.empty() || name == queue.name)
                print(slurm::show_partition(queue, cluster, one_line_));
        }
        if (name.empty() || cluster.find_queue(name) != nullptr) return 0;
        print(formatted("Partition {} not found\n", printable(name)));
        return 1;
    }

    BerthCluster& cluster_;
    bool one_line_;
    Strings words_;
};

}  // namespace

int scontrol(const Strings& arguments) {
    const DropIn command{slurm::kScontrol, slurm::kVersionLine, slurm::control_refusal};
    return command.run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
        return Control(line, cluster).run();
    });
}

}  // namespace berth::cli
