// PBS's own words and exit codes, which tools match. An exit code is PBS's error number modulo 256.
#include <csignal>
#include "base/format.h"
#include "dialects/pbs/pbs.h"

namespace berth::pbs {
namespace {

struct Complaint {
    std::string text;
    int exit_code = 1;
};

Complaint about_bad_value(const Error& error) {
    const std::string& subject = error.subject;
    const bool is_in_chunk = subject.starts_with("select.");
    if (!is_in_chunk && !subject.starts_with(kResourcePrefix)) {
        if (!subject.starts_with('-')) return {"illegally formed job identifier: " + subject, 1};
        if (subject == "-l") return {"Illegal attribute or resource value", 166};
        return {"illegal " + subject + " value", 2};
    }

    const std::string name(cut(subject, '.').after);
    if (error.cause == Code::conflict)
        return {R"(Resource invalid in "select" specification: )" + name, 4};
    if (error.cause == Code::unknown_feature)
        return {is_in_chunk ? "Unknown resource: " + name : "Unknown resource " + subject, 187};
    return {"Illegal attribute or resource value" + (name == "select" ? "" : " " + subject), 166};
}

Complaint about_conflict(const std::string& subject) {
    if (subject == "-J") return {"interactive and array job submission cannot be used together", 2};
    if (subject == "nodes") return {"Cannot be used with select or place: nodes", 6};
    return {R"("-lresource=" cannot be used with "select" or "place", resource is: )" + subject, 5};
}

}  // namespace

std::string job_id(const JobRef& job, bool is_array, std::string_view server) {
    if (job.tasks.empty() && !is_array) return formatted("{}.{}", job.id, server);
    return formatted("{}[{}].{}", job.id, job.tasks.text(), server);
}

int exit_status(const JobView& view) {
    const Job& job = view.job;
    const Outcome outcome = job.outcome.value_or(Outcome{});
    if (outcome.reason == EndReason::cpu_time_limit) return -28;
    if (outcome.reason == EndReason::virtual_memory_limit) return -26;
    if (outcome.reason == EndReason::hung) return 256 + SIGTERM;
    if (outcome.cause == Cause::time_limit) return -29;
    if (outcome.cause == Cause::out_of_memory) return -27;
    // PBS runs a script below a login shell, and reports that shell's ending. qdel's signal kills
    // the shell, whatever the script makes of it.
    if (job.state == JobState::cancelled) return 256 + SIGTERM;
    if (outcome.cause == Cause::launch_failed || job.state == JobState::node_failed) return -2;
    if (outcome.status.signal == 0) return outcome.status.code;

    const JobSpec& spec = view.spec();
    const bool has_shell_survived = spec.dialect == Dialect::pbs && spec.program.login &&
                                    outcome.reason != EndReason::requested_signal;
    return (has_shell_survived ? 128 : 256) + outcome.status.signal;
}

int wait_status(const JobView& view) {
    return view.job.attempt.started ? (exit_status(view) + 256) % 256 : 3;
}

std::string describe_task_exit(int number, ExitStatus status, bool verbose) {
    const int code = status.signal == 0 ? status.code : 256 + status.signal;
    return code == 0 && !verbose
               ? ""
               : formatted("pbsdsh: task 0x{:08X} exit status {}\n", number, code);
}

Refusal launcher_refusal(std::string_view command, const Error& error) {
    const int code = command == "pbsdsh" ? 1 : 255;
    if (error.code == Code::wrong_state)
        return {formatted("{}: not executing under PBS\n", command), code};
    if (error.code != Code::unknown_host) return {.exit_code = code};
    return {formatted("{}: host \"{}\" is not a node in job <{}>\n", command,
                      printable(error.subject), error.value),
            code};
}

Error malformed_id(const std::string& text) {
    return {
        .code = Code::bad_value, .message = in_quotes(text) + " is not a job id", .subject = text};
}

Error about(Error error, const JobRef& job, std::string_view server) {
    error.subject = job_id(job, false, server);
    return error;
}

Refusal refusal(std::string_view command, const Error& error) {
    const auto say = [&](std::string_view text, int exit_code) {
        return Refusal{formatted("{}: {}\n", command, printable(text)), exit_code};
    };
    const std::string& subject = error.subject;
    switch (error.code) {
    case Code::unknown_option:
        return say(formatted("invalid option -- '{}'", subject.substr(1, 1)),
                   error.place.line > 0 ? 1 : 2);
    case Code::usage: return {.exit_code = 2};
    case Code::stray_word: return say("directive error: " + subject, 1);
    case Code::bad_quoting: return say("unmatched " + subject, 1);
    case Code::bad_value:
    case Code::conflict: {
        const Complaint complaint =
            error.code == Code::conflict ? about_conflict(subject) : about_bad_value(error);
        return say(complaint.text, complaint.exit_code);
    }
    case Code::unreadable_script: return say("script file:: No such file or directory", 1);
    case Code::unknown_queue:
        return say(command == "qsub" ? "Unknown queue" : "Unknown queue " + subject, 170);
    case Code::unknown_account: return say("Invalid account", 176);
    case Code::bad_license:
    case Code::short_of_scratch:
    case Code::bad_resource:
        if (error.cause == Code::unknown_feature) return say("Unknown resource: " + subject, 187);
        if (error.cause == Code::bad_value) return say("Illegal attribute or resource value", 166);
        [[fallthrough]];
    case Code::site_rule:
    case Code::unknown_host:
    case Code::unknown_feature:
    case Code::short_of_cpus:
    case Code::short_of_memory:
    case Code::short_of_gpus:
    case Code::short_of_nodes:
    case Code::over_time_limit: return say("Job violates queue and/or server resource limits", 188);
    case Code::bad_dependency: return say("illegal -W value", 2);
    case Code::denied:
        return command == "qsub" ? say("Unauthorized Request", 159)
                                 : say("Unauthorized Request  " + subject, 159);
    case Code::no_such_job: return say("Unknown Job Id " + subject, 153);
    case Code::job_finished:
        if (command != "qstat") return say("Job has finished " + subject, 35);
        return say(subject + " Job has finished, use -x or -H to obtain historical job information",
                   35);
    case Code::wrong_state:
        if (command == "qalter")
            return say("Cannot modify attribute while job running  " + subject, 167);
        return say("Request invalid for state of job " + subject, 168);
    case Code::unreachable: return say(trim("cannot connect to server " + error.value), 1);
    default: return {};
    }
}

}  // namespace berth::pbs
