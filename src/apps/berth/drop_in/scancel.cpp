// scancel.
#include <unistd.h>

#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/steps.h"
#include "base/signal_names.h"
#include "dialects/slurm/slurm.h"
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

// Narrows the request to the jobs that its filter alone cannot pick. False if there are none.
bool pick_jobs(BerthCluster& cluster, const Settings& settings, ActRequest& request) {
    const bool own_only = request.filter.jobs.empty() && request.filter.users.empty();
    const auto jobs = cluster.list(request.filter).jobs;
    request.filter.jobs.clear();
    for (const JobView* view : slurm::squeue_selection(jobs, settings)) {
        if (!own_only || view->submission->owner.uid == geteuid())
            request.filter.jobs.push_back(view->job.ref());
    }
    return !request.filter.jobs.empty();
}

}  // namespace

int scancel(const Strings& arguments) {
    const DropIn command{slurm::kScancel, slurm::kVersionLine, slurm::queue_refusal};
    return command.run(arguments, [&](CommandLine line, BerthCluster& cluster) {
        int exit_code = 0;
        const auto report = [&](const std::optional<Error>& error) {
            if (error && error->code != Code::no_such_job && error->code != Code::job_finished)
                exit_code = command.report(*error);
        };

        const auto is_step = [](const std::string& operand) {
            return contains(operand, ".") && is_digit(operand.back());
        };
        for (const auto& operand : line.operands) {
            if (is_step(operand)) report(signal_one_step(cluster, operand, line.settings));
        }
        const auto steps_named = std::erase_if(line.operands, is_step);
        if (steps_named > 0 && line.operands.empty()) return exit_code;

        ActRequest request = slurm::scancel_request(line, std::to_string(geteuid()));
        if (slurm::scancel_needs_selection(line.settings)) {
            const bool any_picked = pick_jobs(cluster, line.settings, request);
            if (!any_picked) return exit_code;
        }
        for (const auto& [job, error] : cluster.act(request).results) report(error);
        return exit_code;
    });
}

}  // namespace berth::cli
