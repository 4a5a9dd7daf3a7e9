// A job's history in prose: bjobs -l, bhist, and the report that ends its output. No line is
// wrapped.
#include <algorithm>

#include "base/format.h"
#include "base/utf8.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"
#include "model/runs.h"
#include "model/wording.h"

namespace berth::lsf {
namespace {

constexpr std::string_view kRule = "------------------------------------------------------------\n";

std::string event_time(Instant at) { return format_time(at, "%a %b %e %H:%M:%S"); }
std::string full_time(Instant at) { return format_time(at, "%a %b %e %H:%M:%S %Y"); }
double in_seconds(Millis time) { return static_cast<double>(time.count()) / 1000; }

std::string host_slots(const Job& job) {
    Strings hosts;
    for (const NodeAllocation& node_allocation : job.attempt.allocation)
        hosts.push_back(node_allocation.tasks > 1
                            ? formatted("<{}*{}>", node_allocation.tasks, node_allocation.node)
                            : "<" + node_allocation.node + ">");
    return join(hosts, " ");
}

bool succeeded(const Outcome& outcome) {
    return outcome.cause == Cause::exited && outcome.status.shell_code() == 0;
}

std::string exit_sentence(const Outcome& outcome) {
    const int code = outcome.status.shell_code();
    return code == 0 ? "Exited." : formatted("Exited with exit code {}.", code);
}

// The seconds spent waiting and running. berth does not keep how long a job was held or suspended.
std::string time_columns(const JobView& view, Instant now) {
    const Job& job = view.job;
    Seconds ran_before{0};
    for (const Run& run : job.earlier_runs) ran_before += view_of_run(view, run).job.elapsed(now);
    const auto waited = std::max(time_waited(view, now) - ran_before, Seconds{0}).count();
    const auto ran = (ran_before + job.elapsed(now)).count();
    return formatted("{:<8}{:<8}{:<8}{:<8}{:<8}{:<8}{}", waited, 0, ran, 0, 0, 0, waited + ran);
}

std::string earlier_run(const JobView& view, const Run& run) {
    return formatted("{}: Started on {};\n{}: Pending: The run has ended as {};\n",
                     event_time(run.started), host_slots(view_of_run(view, run).job),
                     event_time(run.outcome.at), ending_of(run));
}

// ", NAME <VALUE>", or nothing for an empty value.
std::string clause(std::string_view name, const std::string& value) {
    return value.empty() ? "" : formatted(", {} <{}>", name, value);
}

std::string submission_event(const JobView& view) {
    const JobSpec& spec = view.spec();
    std::string text =
        formatted("{}: Submitted from host <{}>{}", event_time(view.submission->submitted),
                  spec.submit_host, spec.hold ? " with hold" : "");
    text += clause("Specified Start Time", spec.not_before ? event_time(*spec.not_before) : "");
    text += formatted(", CWD <{}>", spec.submit_folder);
    text += clause("Output File", spec.streams.output) + clause("Error File", spec.streams.error);
    text += clause("Output Directory", spec.staging.output_folder);
    text += clause("Pre-execute Command", spec.staging.pre_command);
    text += clause("Post-execute Command", spec.staging.post_command);
    text += clause("Requeue Exit Values", IndexSet::of(spec.requeue_codes).text());
    text += formatted(", {} Task(s)", spec.resources.tasks());

    // A job that was given no -R has only berth's own description of its request.
    const std::string requirements = label_of(spec, "R");
    text += clause("Requested Resources",
                   requirements.empty() ? describe(spec.resources) : requirements);
    text += clause("Requested GPU", label_of(spec, "gpu")) +
            clause("Specified Hosts", label_of(spec, "m"));
    text += clause("Dependency Condition", dependency_text(spec.dependency));
    return printable(text) + ";\n";
}

std::string events(const JobView& view) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    std::string text = submission_event(view);
    for (const Run& run : job.earlier_runs) text += earlier_run(view, run);
    if (job.restarts > 0) text += formatted("Requeued {};\n", counted(job.restarts, "time"));
    if (job.attempt.started) {
        text +=
            formatted("{}: Started on {}, Execution CWD <{}>;\n", event_time(*job.attempt.started),
                      host_slots(job), printable(spec.program.folder));
    }

    if (!job.outcome) return text;
    const std::string when = event_time(job.outcome->at);
    text += formatted(
        "{}: {} The CPU time used is {:.1f} seconds.\n", when,
        job.state == JobState::completed ? "Done successfully." : exit_sentence(*job.outcome),
        in_seconds(job.outcome->cpu_time));
    const std::string reason = exit_reason(view);
    return reason.empty() ? text : text + formatted("{}: Completed <exit>; {}.\n", when, reason);
}

std::string job_details(const JobView& view, Instant now, bool with_summary) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    const std::string labels = clause("Application", label_of(spec, "app")) +
                               clause("Job Group", label_of(spec, "g")) +
                               clause("User Group", label_of(spec, "G"));
    std::string text =
        printable(formatted("Job <{}>, Job Name <{}>, User <{}>, Project <{}>{}, Status <{}>, "
                            "Queue <{}>{}, Command <{}>",
                            job_id(job.ref()), job_name(view), view.submission->owner.name,
                            project_of(spec), labels, status_of(view), spec.queue,
                            clause("Job Priority", label_of(spec, "sp")), command_of(spec)));
    text = formatted("\n{}\n{}", text, events(view));
    if (job.state == JobState::pending) text += "\n PENDING REASONS:\n" + pending_reasons(view);
    if (spec.time_limit)
        text += formatted("\n RUNLIMIT\n {:.1f} min\n", in_seconds(*spec.time_limit) / 60);
    if (spec.limits.cpu_time > Seconds{0})
        text += formatted("\n CPULIMIT\n {:.1f} min\n", in_seconds(spec.limits.cpu_time) / 60);
    if (job.usage().peak_memory > 0)
        text += formatted("\n MEMORY USAGE:\n MAX MEM: {} Mbytes\n", job.usage().peak_memory);
    if (!with_summary) return text;
    return text + formatted(
                      "\nSummary of time in seconds spent in various states by  {}\n"
                      "  PEND    PSUSP   RUN     USUSP   SSUSP   UNKWN   TOTAL\n  {}\n",
                      event_time(now), time_columns(view, now));
}

// A script may carry an archive, so only its start is quoted.
std::string quoted_script(std::string_view script) {
    constexpr std::size_t kMostQuoted = 20'000;
    std::string text;
    for (const auto line :
         split(trim_end(script.substr(0, std::min(script.find('\0'), kMostQuoted)), "\n"), "\n")) {
        Strings pieces;
        for (const auto piece : split(line, "\t")) pieces.push_back(printable(piece));
        text += join(pieces, "\t") + "\n";
    }
    return text;
}

}  // namespace

std::string long_listing(const std::vector<const JobView*>& jobs, const Viewpoint& from,
                         bool with_summary) {
    Strings details;
    for (const JobView* view : jobs)
        each_row(*view, true, [&](const JobView& task) {
            details.push_back(job_details(task, from.now, with_summary));
        });
    return join(details, kRule);
}

std::string bhist_listing(const std::vector<const JobView*>& jobs, const Settings& settings,
                          const Viewpoint& from) {
    if (settings.last_of({"l", "UF"}) != nullptr) return long_listing(jobs, from, true);
    std::string text;
    for (const JobView* view : jobs) {
        each_row(*view, true, [&](const JobView& task) {
            std::string user = task.submission->owner.name;
            std::string name = printable(job_name(task));
            if (!settings.has("w")) {
                user = first_characters(user, 7);
                if (count_characters(name) > 8) name = formatted("*{}", last_characters(name, 7));
            }
            text += formatted("{:<7} {} {} {}\n", job_id(task.job.ref()), left_aligned(user, 7),
                              left_aligned(name, 9), time_columns(task, from.now));
        });
    }
    if (text.empty()) return text;
    return "Summary of time in seconds spent in various states:\n"
           "JOBID   USER    JOB_NAME  PEND    PSUSP   RUN     USUSP   SSUSP   UNKWN   TOTAL\n" +
           text;
}

std::string job_report(const JobView& view, std::string_view cluster, std::string_view script) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    const Outcome outcome = job.outcome.value_or(Outcome{});
    const Instant started = job.attempt.started.value_or(outcome.at);
    const std::string name = printable(job_name(view));
    const std::string& user = view.submission->owner.name;
    std::string text = formatted(
        "\n{}Sender: LSF System <lsfadmin@{}>\nSubject: Job {}: <{}> in cluster <{}> {}\n\n", kRule,
        job.attempt.allocation.at(0).node, job_id(job.ref()), name, cluster,
        succeeded(outcome) ? "Done" : "Exited");
    text += formatted("Job <{}> was submitted from host <{}> by user <{}> in cluster <{}> at {}\n",
                      name, printable(spec.submit_host), user, cluster,
                      full_time(view.submission->submitted));
    text += formatted(
        "Job was executed on host(s) {}, in queue <{}>, as user <{}> in cluster <{}> at {}\n",
        host_slots(job), spec.queue, user, cluster, full_time(started));
    text += formatted(
        "<{0}> was used as the working directory.\nStarted at {1}\nTerminated at {2}\nResults "
        "reported at {2}\n\n",
        printable(spec.program.folder), full_time(started), full_time(outcome.at));

    const bool is_command = script == "#!/bin/sh\n" + spec.program.command + "\n";
    text += formatted("Your job looked like:\n\n{0}# LSBATCH: User input\n{1}{0}\n", kRule,
                      quoted_script(is_command ? spec.program.command : script));
    text += formatted("{}{}\n\nResource usage summary:\n\n",
                      ending_notice(outcome.cause, outcome.reason),
                      succeeded(outcome) ? "Successfully completed." : exit_sentence(outcome));

    const auto add = [&](std::string_view label, const std::string& value) {
        text += formatted("    {:<45}{}\n", formatted("{} :", label), value);
    };
    add("CPU time", formatted("{:.2f} sec.", in_seconds(outcome.cpu_time)));
    add("Max Memory", formatted("{} MB", outcome.peak_memory));
    add("Total Requested Memory",
        memory_of(view) > 0 ? formatted("{}.00 MB", memory_of(view)) : "-");
    add("Run time", formatted("{} sec.", job.elapsed(outcome.at).count()));
    add("Turnaround time",
        formatted("{} sec.",
                  std::chrono::floor<Seconds>(outcome.at - view.submission->submitted).count()));

    text += "\nThe output (if any) is above this job summary.\n\n";
    const std::string errors = job.attempt.logs.value_or(Logs{}).error.path;
    return errors.empty()
               ? text
               : text + formatted("\n\nPS:\n\nRead file <{}> for stderr output of this job.\n\n",
                                  printable(errors));
}

}  // namespace berth::lsf
