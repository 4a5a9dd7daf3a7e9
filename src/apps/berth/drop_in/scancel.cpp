// scancel.
#include <unistd.h>

#include <iostream>
#include "apps/berth/console.h"
#include "apps/berth/drop_in/slurm_command.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/steps.h"
#include "base/format.h"
#include "base/signal_names.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/queue.h"

namespace berth::cli {
namespace {

// `name` is "JOB.STEP".
std::optional<Error> signal_one_step(BerthCluster& cluster, const std::string& name,
                                     const Settings& settings) {
    const int number = settings.read("signal", parse_signal).value_or(SIGKILL);
    const auto [job_text, step_text, dotted] = cut(name, '.');
    const auto job = JobRef::parse(job_text);
    if (!job || !all_digits(step_text)) return Error{Code::bad_value, "Invalid job id " + name};
    try {
        enter_job(cluster, *job).signal_step({parse_count(step_text), number});
        return std::nullopt;
    } catch (const Failure& failure) {
        return failure.error();
    }
}

// The end of the input is a no.
bool user_confirms(const JobView& view, const ActRequest& request) {
    const std::string what =
        request.verb == Verb::signal ? formatted("Signal {} to", request.signal) : "Cancel";
    for (;;) {
        print(formatted("{} job_id={} name={} partition={} [y/n]? ", what, slurm::job_id(view),
                        printable(view.spec().name), view.spec().queue));
        std::string answer;
        if (!std::getline(std::cin, answer) || lower(answer).starts_with('n')) return false;
        if (lower(answer).starts_with('y')) return true;
    }
}

// Narrows the request to the jobs that its filter alone cannot pick. False if there are none.
bool pick_jobs(BerthCluster& cluster, const Settings& settings, ActRequest& request) {
    const bool own_only = request.filter.jobs.empty() && request.filter.users.empty();
    const auto jobs = cluster.list(request.filter).jobs;
    request.filter.jobs.clear();
    for (const JobView* view : slurm::squeue_selection(jobs, settings, current_viewpoint())) {
        if (own_only && view->submission->owner.uid != geteuid()) continue;
        if (!settings.has("interactive") || user_confirms(*view, request))
            request.filter.jobs.push_back(view->job.ref());
    }
    return !request.filter.jobs.empty();
}

}  // namespace

int scancel(const Strings& arguments) {
    const DropIn command = slurm_lister(slurm::kScancel);
    return run_slurm_command(command, arguments, [&](CommandLine line, BerthCluster& cluster) {
        int exit_code = 0;
        const auto report = [&](const std::optional<Error>& error) {
            if (error && error->code != Code::no_such_job && error->code != Code::job_finished)
                exit_code = command.report(*error);
        };

        const auto is_step = [](const std::string& operand) {
            return contains(operand, ".") && is_digit(operand.back());
        };
        const std::string me = std::to_string(geteuid());
        slurm::scancel_request(line, me);  // so that a mistake is found before anything is ended
        for (const auto& operand : line.operands) {
            if (!is_step(operand)) continue;
            ActRequest of_job = slurm::scancel_request({line.settings, {operand}}, me);
            if (pick_jobs(cluster, line.settings, of_job))
                report(signal_one_step(cluster, operand, line.settings));
        }
        const auto steps_named = std::erase_if(line.operands, is_step);
        if (steps_named > 0 && line.operands.empty()) return exit_code;

        ActRequest request = slurm::scancel_request(line, me);
        if (slurm::needs_selection(line.settings) || line.settings.has("interactive")) {
            const bool any_picked = pick_jobs(cluster, line.settings, request);
            if (!any_picked) return exit_code;
        }
        for (const auto& [job, error] : cluster.act(request).results) report(error);
        return exit_code;
    });
}

}  // namespace berth::cli
