// bkill, bstop, bresume, brequeue, bmod, bswitch, bpeek, btop and bbot.
#include <unistd.h>

#include <algorithm>
#include <set>

#include <array>
#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/follow.h"
#include "base/format.h"
#include "base/signal_names.h"
#include "client/operations/drafting.h"
#include "client/operations/jobs.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"

namespace berth::cli {
namespace {

// The jobs that are named. Job 0 means all that match the options. With no job, -J means all that
// match too, and any other option the newest.
std::vector<JobRef> picked_jobs(const CommandLine& line, BerthCluster& cluster) {
    const Settings& settings = line.settings;
    const JobFilter filter = lsf::common_filter(line, std::to_string(geteuid()));
    if (!filter.jobs.empty()) return filter.jobs;

    const JobPage page = cluster.list(filter);
    const bool by_task = lsf::picks_single_tasks(settings, page.cluster);
    std::vector<JobRef> jobs;
    for (const JobView& view : page.jobs) {
        if (!lsf::passes_other_options(view, settings, page.cluster)) continue;
        if (by_task) {
            jobs.push_back(view.job.ref());
        } else if (jobs.empty() || jobs.back().id != view.job.submission) {
            jobs.push_back({.id = view.job.submission});
        }
    }

    if (jobs.empty()) {
        fail({.code = Code::no_such_job,
              .message = "no job matches",
              .value = settings.all().empty() ? "No unfinished job found" : ""});
    }
    return line.operands.empty() && !settings.has("J") ? std::vector{jobs.back()} : jobs;
}

void require_job_or_filter(const CommandLine& line) {
    const auto is_given = [&](const char* option) { return line.settings.has_if_known(option); };
    constexpr std::array kFilters{"J", "q", "u", "m", "g", "app", "sla", "stat"};
    if (line.operands.empty() && std::ranges::none_of(kFilters, is_given))
        require_operands(line, 1, 1);
}

// A job counts as done if any of the requests applied to it.
int act_as_lsf(const DropIn& command, const CommandLine& line, BerthCluster& cluster,
               std::vector<ActRequest> requests, std::string_view done) {
    require_job_or_filter(line);
    const std::vector<JobRef> jobs = picked_jobs(line, cluster);

    std::vector<ActResult> results;
    for (ActRequest& request : requests) {
        request.filter.jobs = jobs;
        const std::vector<ActResult> latest = cluster.act(request).results;
        if (results.empty()) results = latest;
        for (std::size_t i = 0; i < latest.size(); ++i) {
            const auto& earlier = results.at(i).error;
            if (earlier && earlier->code == Code::wrong_state) results[i] = latest[i];
        }
    }
    int exit_code = 0;
    for (const auto& [job, error] : results) {
        // LSF resumes a job that is running already without a complaint.
        const bool is_moot = error && error->code == Code::wrong_state &&
                             requests.back().verb == Verb::resume && error->fix.empty();
        if (error && !is_moot) {
            exit_code = command.report(lsf::about(*error, job));
        } else {
            print(formatted("Job <{}> is being {}\n", lsf::job_id(job), done));
        }
    }
    return exit_code;
}

// Holding comes first, so that no task starts between the two.
std::vector<ActRequest> stopping() { return {{.verb = Verb::hold}, {.verb = Verb::suspend}}; }
std::vector<ActRequest> resuming() { return {{.verb = Verb::release}, {.verb = Verb::resume}}; }

std::vector<JobState> states_to_requeue(const Settings& settings) {
    std::vector<JobState> states;
    if (settings.has("e"))
        states = {JobState::failed, JobState::cancelled, JobState::timed_out, JobState::node_failed,
                  JobState::out_of_memory};
    if (settings.has("d")) states.push_back(JobState::completed);
    if (settings.has("r")) states.push_back(JobState::running);
    return states;
}

void peek(BerthCluster& cluster, std::string_view stream, JobView view, const LogFile& log) {
    print(formatted("<< output from {} >>\n", stream));
    view.job.attempt.logs = Logs{log};
    show_logs(cluster, {view});
}

// A job's place comes from its priority, and so cannot be set.
int refuse_to_reorder(const Grammar& grammar, const Strings& arguments) {
    const DropIn command{grammar, lsf::kVersionLine, lsf::refusal};
    return command.run(arguments, [](const CommandLine&, BerthCluster&) -> int {
        fail(Code::unsupported, "berth cannot move a job to a place in the queue",
             "let the jobs that may wait go later: berth change JOB --nice 100, or bstop JOB");
    });
}

}  // namespace

int btop(const Strings& arguments) { return refuse_to_reorder(lsf::kBtop, arguments); }
int bbot(const Strings& arguments) { return refuse_to_reorder(lsf::kBbot, arguments); }

int bkill(const Strings& arguments) {
    const DropIn command{lsf::kBkill, lsf::kVersionLine, lsf::refusal};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        const int number = line.settings.read("s", parse_signal).value_or(SIGKILL);
        std::vector<ActRequest> requests{{.verb = number == SIGKILL ? Verb::cancel : Verb::signal,
                                          .signal = number,
                                          .as_success = line.settings.has("d")}};
        if (number == SIGSTOP) requests = stopping();
        if (number == SIGCONT) requests = resuming();
        return act_as_lsf(command, line, cluster, requests,
                          number == SIGKILL ? "terminated" : "signaled");
    });
}

int bstop(const Strings& arguments) {
    const DropIn command{lsf::kBstop, lsf::kVersionLine, lsf::refusal};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        return act_as_lsf(command, line, cluster, stopping(), "stopped");
    });
}

int bresume(const Strings& arguments) {
    const DropIn command{lsf::kBresume, lsf::kVersionLine, lsf::refusal};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        return act_as_lsf(command, line, cluster, resuming(), "resumed");
    });
}

int brequeue(const Strings& arguments) {
    const DropIn command{lsf::kBrequeue, lsf::kVersionLine, lsf::refusal};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        outlive_own_requeue();
        const ActRequest request{
            .verb = line.settings.has("H") ? Verb::requeue_held : Verb::requeue,
            .filter = {.states = states_to_requeue(line.settings)}};
        return act_as_lsf(command, line, cluster, {request}, "requeued");
    });
}

int bmod(const Strings& arguments) {
    const DropIn command{lsf::kBmod, lsf::kVersionLine, lsf::refusal, true};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        require_operands(line, 1, 1);
        const JobRef job = operations::parse_job(line.operands.front());
        Origin origin = operations::current_origin();
        origin.lsf = cluster.describe().lsf;
        operations::Reviser reviser(cluster, {job});
        const auto error = change_job(reviser, job, [&](const JobView& view) {
            return lsf::job_change(line.settings, view, origin);
        });
        if (error) return command.report(lsf::about(*error, job));
        print(formatted("Parameters of job <{}> are being changed\n", lsf::job_id(job)));
        return 0;
    });
}

int bswitch(const Strings& arguments) {
    const DropIn command{lsf::kBswitch, lsf::kVersionLine, lsf::refusal, true};
    return command.run(arguments, [&](CommandLine line, BerthCluster& cluster) {
        if (line.operands.empty()) require_operands(line, 1, 1);
        const std::string queue = line.operands.front();
        line.operands.erase(line.operands.begin());
        require_job_or_filter(line);
        int exit_code = 0;
        const std::vector<JobRef> jobs = picked_jobs(line, cluster);
        operations::Reviser reviser(cluster, jobs);
        for (const JobRef& job : jobs) {
            if (const auto error = change_job(
                    reviser, job, [&](const JobView&) { return JobChange{.queue = queue}; })) {
                exit_code = command.report(lsf::about(*error, job));
            } else {
                print(formatted("Job <{}> is switched to queue <{}>\n", lsf::job_id(job), queue));
            }
        }
        return exit_code;
    });
}

int bpeek(const Strings& arguments) {
    const DropIn command{lsf::kBpeek, lsf::kVersionLine, lsf::refusal};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        require_operands(line, 0, 1);
        const JobRef job = picked_jobs(line, cluster).back();
        const auto tasks = cluster.list({.jobs = {job}}).jobs;
        if (tasks.empty()) return command.report(lsf::about(no_such_job(job), job));
        if (tasks.front().restricted)
            return command.report(lsf::about({.code = Code::denied}, job));
        const auto running =
            std::ranges::find_if(tasks, [](const JobView& task) { return task.job.on_node(); });
        if (running == tasks.end()) {
            print_error(
                formatted("Job <{}> : {}.\n", lsf::job_id(job),
                          tasks.back().job.finished() ? "Already finished" : "Not yet started"));
            return 255;
        }

        const Logs logs = running->job.attempt.logs.value_or(Logs{});
        if (line.settings.has("f")) {
            print("<< output from stdout >>\n");
            follow_job(cluster, running->job.ref(), {});
            return 0;
        }
        peek(cluster, "stdout", *running, logs.output);
        if (!logs.error.path.empty()) peek(cluster, "stderr", *running, logs.error);
        return 0;
    });
}

}  // namespace berth::cli
