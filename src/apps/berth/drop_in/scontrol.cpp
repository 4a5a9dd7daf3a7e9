// scontrol.
#include <algorithm>
#include <array>

#include "apps/berth/console.h"
#include "apps/berth/drop_in/scontrol_show.h"
#include "apps/berth/drop_in/slurm_command.h"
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
#include "os/files.h"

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

class Control {
public:
    Control(const CommandLine& line, BerthCluster& cluster)
        : cluster_(cluster), settings_(line.settings), words_(line.operands) {}

    int run() {
        if (words_.empty())
            fail(Code::usage, "scontrol needs a command here", "'scontrol --help' lists them");
        const std::string keyword = words_.front();
        words_.erase(words_.begin());
        if (keyword.size() > 1 && abbreviates(keyword, "show"))
            return scontrol_show(words_, settings_, cluster_);
        if (keyword.size() > 1 && abbreviates(keyword, "update")) return update();
        if (keyword == "write") return write_script();
        for (const auto& [name, verb] : kControlVerbs) {
            if (keyword.size() > 2 && abbreviates(keyword, name)) return act(verb);
        }

        if (is_among(keyword, {"ping", "version"}) && wants_json(settings_))
            fail(Code::unsupported, "there is no JSON for " + keyword, "leave out --json");
        if (keyword == "ping") {
            print(slurm::ping_text(cluster_.describe()));
        } else if (keyword == "version") {
            print(slurm::kVersionLine);
        } else if (is_among(keyword, {"reboot", "reboot_nodes", "cancel_reboot"})) {
            AdminRequest request = slurm::reboot_request(words_);
            if (keyword == "cancel_reboot") request.operation = Operation::cancel_reboot;
            cluster_.administer(request);
        } else if (is_among(keyword,
                            {"top", "listpids", "reconfigure", "create", "delete", "notify"})) {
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

    int write_script() {
        if (words_.size() < 2 || !abbreviates(words_[0], "batch_script")) {
            fail(Code::unsupported, "scontrol can write only a job's script",
                 "write it like: scontrol write batch_script 12");
        }
        const std::vector<JobRef> jobs = slurm::parse_jobs(words_[1], "Invalid job id ");
        if (jobs.size() != 1) fail(Code::usage, "name one job");
        const std::string script = cluster_.payload(jobs.front()).script;
        const std::string id = jobs.front().text();
        const std::string file = words_.size() > 2 ? words_[2] : formatted("slurm-{}.sh", id);
        if (file == "-") {
            print(script);
        } else {
            write_file(file, script, 0666);
            print(formatted("batch script for job {} written to {}\n", id, printable(file)));
        }
        return 0;
    }

    BerthCluster& cluster_;
    const Settings& settings_;
    Strings words_;
};

}  // namespace

int scontrol(const Strings& arguments) {
    const DropIn command{slurm::kScontrol, slurm::kVersionLine, slurm::control_refusal};
    return run_slurm_command(command, arguments,
                             [](const CommandLine& line, BerthCluster& cluster) {
                                 return Control(line, cluster).run();
                             });
}

}  // namespace berth::cli
