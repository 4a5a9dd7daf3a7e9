#include "client/remote/pbs_plan.h"

#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "os/system.h"

namespace berth::remote {
namespace {

// A server that cannot be asked is taken to keep none. If it is down, qsub says so next.
bool keeps_history(Driver& driver) {
    try {
        return driver.remembers(Seconds{0});
    } catch (const Failure&) {
        return false;
    }
}

bool is_conjunction(const Dependency& dependency) {
    return dependency.junction == Junction::leaf ||
           (dependency.junction == Junction::all &&
            std::ranges::all_of(dependency.operands, is_conjunction));
}

// Whether the condition is one of PBS's after, afterok, afternotok and afterany.
bool is_plain_wait(const Condition& condition) {
    return condition.job.id != 0 && condition.milestone <= Milestone::ended &&
           !condition.at_least && !condition.at_most && !condition.pairwise &&
           condition.least_code == 0 && condition.most_code == Condition{}.most_code;
}

}  // namespace

PbsPlan::PbsPlan(ForeignCluster& cluster, const Dependency& dependency)
    : cluster_(cluster), has_history_(keeps_history(cluster.driver())), dependency_(dependency) {
    // PBS cannot be told of any other kind, so the translation refuses it.
    if (is_conjunction(dependency))
        dependency_ = substitute(dependency, [&](const Condition& one) { return planned(one); });
}

Dependency PbsPlan::planned(const Condition& condition) {
    if (!is_plain_wait(condition)) return Dependency::of(condition);

    const JobId id = condition.job.id;
    const std::vector<JobView> views = cluster_.list({.jobs = {condition.job}}).jobs;
    int tasks = 0;
    for (const JobView& view : views) tasks += view.job.tasks.size();
    // The caller has refused a condition that a finished job does not meet. PBS would refuse one on
    // a job that it has forgotten.
    const bool has_finished =
        std::ranges::all_of(views, [](const JobView& view) { return view.job.finished(); });
    if (has_finished && (!has_history_ || tasks > 0)) return {};
    if (tasks == 0) return Dependency::of(condition);

    arrays_.push_back(id);
    const bool needs_success = condition.milestone == Milestone::succeeded;
    if (!needs_success && condition.milestone != Milestone::failed)
        return Dependency::of(condition);

    const auto receipt = cluster_.receipts().find(id);
    const std::string records = receipt ? variable(receipt->spec.labels, kExitRecordsLabel) : "";
    if (records.empty() && !has_history_) {
        fail(Code::bad_dependency,
             formatted("this PBS keeps no job history, so nothing will tell whether the tasks of "
                       "job {} have succeeded",
                       id),
             "submit the array with berth, or wait only for its end");
    }
    checks_.push_back(
        {.array = id, .tasks = tasks, .needs_success = needs_success, .records = records});

    // PBS does not count a task's failure as the array's.
    Condition given = condition;
    if (!needs_success) given.milestone = Milestone::ended;
    return Dependency::of(given);
}

// Where a stream of a script in PBS's own dialect goes, for when qstat no longer lists the job. A
// folder ends in a slash.
std::string PbsPlan::log_path(const JobSpec& spec, const std::string& given, char letter) const {
    const auto literal = [](const std::string& text) { return replaced(text, "%", "%%"); };
    const std::string task = spec.array.empty() ? "" : ".%a";
    const bool stays =
        letter == 'o' ? spec.streams.output_stays_in_folder : spec.streams.error_stays_in_folder;
    if (given.empty()) return given;
    if (stays) {
        return formatted("{}/{}.{}%A{}", literal(cluster_.shell().remote_user().home),
                         literal(spec.name), letter, task);
    }

    if (given.ends_with(formatted("/%A{}.{}", task, letter == 'o' ? "OU" : "ER")))
        return parent_of(given) + "/";
    const bool is_folder = cluster_.shell().run("[ -d " + shell_quoted(given) + " ]").code == 0;
    return is_folder ? given + "/" : given;
}

std::string PbsPlan::prepare(const std::string& script, JobSpec& spec) const {
    if (has_history_ && spec.array.empty() && checks_.empty()) return script;

    // PBS gives the script to whatever -S names, and only a shell would heed the #! line.
    const std::string& shell = spec.program.shell;
    if (!shell.empty() && !base_name(shell).ends_with("sh")) {
        if (checks_.empty()) return script;
        fail(Code::unsupported,
             formatted("a job that waits for an array's outcome cannot have -S {}", shell),
             "name that program in the script's #! line");
    }

    if (!has_history_ && spec.dialect == Dialect::pbs) {
        spec.streams.output =
            log_path(spec, spec.streams.output, spec.streams.joined_into_error ? 'e' : 'o');
        spec.streams.error = log_path(spec, spec.streams.error, 'e');
    }
    const std::string folder = formatted("{}/exits/{}", cluster_.shell().remote_user().state_folder,
                                         random_token().substr(0, 12));
    spec.labels[kExitRecordsLabel] = folder;
    return recording_script(script, folder, checks_);
}

}  // namespace berth::remote
