// LSF's own words and exit codes, which tools match.
#include "base/format.h"
#include "dialects/lsf/lsf.h"

namespace berth::lsf {
namespace {

std::string reason_not_submitted(const Error& error) {
    switch (error.code) {
    case Code::unknown_queue: return error.subject + ": No such queue";
    case Code::unknown_host:
        return error.subject + ": Bad host name, host group name or cluster name";
    case Code::bad_license:
    case Code::short_of_scratch:
    case Code::bad_resource:
        if (error.cause != Code::internal) return "Bad resource requirement syntax";
        [[fallthrough]];
    case Code::unknown_feature:
    case Code::short_of_memory:
    case Code::short_of_gpus:
    case Code::short_of_nodes: return "There are not enough hosts to meet the job's requirement";
    case Code::unknown_account:
    case Code::site_rule:
    case Code::cannot_run: return "Request aborted by esub";
    case Code::empty_script: return "No command is specified";
    case Code::short_of_cpus: return "Too many tasks requested";
    case Code::over_time_limit: return "RUNLIMIT: Cannot exceed queue's hard limit(s)";
    case Code::bad_dependency: return error.subject + ": No matching job found";
    case Code::bad_value:
        if (error.subject == "-R" || error.subject == "-gpu")
            return "Bad resource requirement syntax";
        if (error.subject == "-w") return error.value + ": Dependency condition syntax error";
        if (error.subject == "-W") return error.value + ": Bad RUNLIMIT specification";
        if (error.subject == "-c") return error.value + ": Bad CPULIMIT specification";
        if (error.subject == "-b") return error.value + ": Bad time specification";
        return formatted("{}: Bad argument for option {}", error.value, error.subject);
    default: return {};
    }
}

}  // namespace

std::string job_id(const JobRef& job) {
    return job.tasks.empty() ? std::to_string(job.id)
                             : formatted("{}[{}]", job.id, job.tasks.text());
}

std::string job_name(const JobView& view) {
    const IndexSet& tasks = view.job.tasks;
    return tasks.empty() ? view.spec().name : formatted("{}[{}]", view.spec().name, tasks.text());
}

std::string submission_reply(const Receipt& receipt, bool queue_was_named) {
    return formatted("Job <{}> is submitted to {}queue <{}>.\n", receipt.id,
                     queue_was_named ? "" : "default ", receipt.queue);
}

int wait_status(const Job& job) {
    if (!job.attempt.started || !job.outcome) return 126;
    const int code = job.outcome->status.shell_code();
    return code == 0 && job.state != JobState::completed ? 1 : code;
}

Error about(Error error, const JobRef& job) {
    if (error.subject.empty() || error.subject == job.text()) error.subject = job_id(job);
    return error;
}

Refusal refusal(std::string_view command, const Error& error) {
    const auto say = [](std::string_view text) { return Refusal{printable(text) + "\n", 255}; };
    if (command == "bsub") {
        const std::string reason = reason_not_submitted(error);
        return say(reason.empty() ? "Job not submitted." : reason + ". Job not submitted.");
    }
    if (command == "blaunch") return {.exit_code = 255};
    const std::string job = formatted("Job <{}>", error.subject);
    switch (error.code) {
    case Code::no_such_job:
        if (error.subject.empty())
            return say(error.value.empty() ? "No matching job found" : error.value);
        return say(job + (is_among(command, {"bjobs", "bpeek"}) ? " is not found"
                                                                : ": No matching job found"));
    case Code::job_finished: return say(job + ": Job has already finished");
    case Code::denied:
        if (error.subject.empty()) break;
        return say(job + ": User permission denied");
    case Code::wrong_state:
        if (command == "bresume") break;
        return say(job + (is_among(command, {"bmod", "bswitch"}) ? ": Job has already started"
                                                                 : ": Job has not started yet"));
    case Code::unknown_queue: return say(error.subject + ": No such queue");
    case Code::bad_value:
        if (error.subject == "-s") return say(error.value + ": Illegal signal value");
        if (!error.subject.empty() && !error.subject.starts_with('-'))
            return say(error.subject + ": Illegal job ID.");
        break;
    default: break;
    }
    return {.exit_code = 255};
}

}  // namespace berth::lsf
