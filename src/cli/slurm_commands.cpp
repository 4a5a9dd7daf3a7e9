// sbatch, squeue and scancel.
#include "base/format.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/drop_in.h"
#include "cli/steps.h"
#include "cli/submission.h"
#include "dialect/slurm/queue.h"
#include "dialect/slurm/slurm.h"

namespace berth {
namespace {

Script batch_script(const CommandLine& line) {
    if (const auto command = line.settings.text("wrap")) {
        if (!line.operands.empty()) {
            fail(Code::usage, "Script arguments not permitted with --wrap option",
                 "give a script or --wrap, not both");
        }
        return Script::from_shell_line(*command);
    }
    if (line.operands.empty()) return read_script({});
    Script script = read_script(line.operands.front());
    script.arguments.assign(line.operands.begin() + 1, line.operands.end());
    return script;
}

// `name` is "JOB.STEP".
std::optional<Error> signal_one_step(Cluster& cluster, const std::string& name,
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

// Looking a name up costs a good part of a command's time, so only on request.
std::string me_if_asked(const CommandLine& line) {
    return line.settings.has("me") ? own_user_name() : "";
}

}  // namespace

int sbatch(const Strings& arguments) {
    const DropIn command{slurm::sbatch_grammar(), slurm::kVersionLine, slurm::refusal, true};
    return command.run(arguments, [](const CommandLine& line, Cluster& cluster) {
        const Script script = batch_script(line);
        const Draft draft = draft_job(Dialect::slurm, script, line.settings, current_origin());
        const JobId id = submit_draft(cluster, draft, script).id;
        if (draft.settings.has("parsable")) {
            print(formatted("{}\n", id));
        } else if (!draft.settings.has("quiet")) {
            print(formatted("Submitted batch job {}\n", id));
        }
        return draft.wait ? await_status(cluster, id, slurm::wait_status) : 0;
    });
}

int squeue(const Strings& arguments) {
    const DropIn command{slurm::squeue_grammar(), slurm::kVersionLine, slurm::queue_refusal};
    return command.run(arguments, [](const CommandLine& line, Cluster& cluster) {
        const JobFilter filter = slurm::squeue_filter(line, me_if_asked(line), now());
        const auto jobs = cluster.list(filter).jobs;
        // Among several ids, unknown ones are passed over.
        if (filter.jobs.size() == 1 && jobs.empty() &&
            cluster.list({.jobs = filter.jobs}).jobs.empty()) {
            fail(no_such_job(filter.jobs.front()));
        }
        print(slurm::squeue_listing(jobs, line.settings, own_environment(), now()));
        return 0;
    });
}

int scancel(const Strings& arguments) {
    const DropIn command{slurm::scancel_grammar(), slurm::kVersionLine, slurm::queue_refusal};
    return command.run(arguments, [&](CommandLine line, Cluster& cluster) {
        int exit_code = 0;
        const auto report = [&](const std::optional<Error>& error) {
            if (error && error->code != Code::no_such_job && error->code != Code::job_finished)
                exit_code = command.report(*error);
        };
        const auto is_done_as_step = [&](const std::string& operand) {
            if (!contains(operand, ".") || !is_digit(operand.back())) return false;
            report(signal_one_step(cluster, operand, line.settings));
            return true;
        };
        if (std::erase_if(line.operands, is_done_as_step) > 0 && line.operands.empty())
            return exit_code;
        for (const auto& [job, error] :
             cluster.act(slurm::scancel_request(line, me_if_asked(line))).results)
            report(error);
        return exit_code;
    });
}

}  // namespace berth
