#include "client/remote/run_parts.h"

#include "base/format.h"
#include "dialects/translate/translate.h"
#include "job_scripts/job_scripts.h"
#include "model/repeats.h"
#include "os/system.h"

namespace berth::remote {
namespace {

constexpr std::string_view kJobName = R"("$berth_job")";

// The wrapper's variables for the signal before the time limit.
std::string warning_settings(const JobSpec& spec) {
    // Slurm may send a signal of its own this much earlier than it was asked to.
    constexpr Seconds kSlurmsHaste{60};
    const std::optional<Warning>& warning = spec.stopping.warning;
    if (!warning) {
        // An empty lead is worked out from the limit that Slurm has given the job.
        return formatted("berth_warning={} berth_lead={} berth_warns_always=\n", kDefaultWarning,
                         spec.repeats.continuations > 0 ? "" : "0");
    }
    if (warning->target != SignalTarget::handlers) {
        return formatted("berth_warning=0 berth_lead={} berth_warns_always=1\n",
                         (warning->before_limit + kSlurmsHaste).count());
    }
    return formatted("berth_warning={} berth_lead={} berth_warns_always=1\n", warning->signal,
                     warning->before_limit.count());
}

WrapperPart timing_part(const JobSpec& spec, const std::string& state_folder) {
    const Repeats& repeats = spec.repeats;
    Strings codes;
    for (const int code : repeats.retry_codes) codes.push_back(std::to_string(code));

    std::string before(job_script_body("slurm_runs.sh"));
    before += formatted(
        "berth_retries={} berth_retry_codes='{}' berth_continuations={} berth_is_service={}\n",
        repeats.retries, join(codes, " "), repeats.continuations, repeats.is_service ? "1" : "");
    before += warning_settings(spec);
    before +=
        formatted("berth_records={}{}\nberth_begin_run\n",
                  shell_quoted(formatted("{}/runs/{}-", state_folder, random_token().substr(0, 8))),
                  kJobName);
    return {
        .directives = repeats.is_wanted() ? "#SBATCH --requeue\n#SBATCH --open-mode=append\n" : "",
        .before = before,
        .beside = "berth_start_timer\n",
        .awaited = "berth_wait_for_warned\n"};
}

}  // namespace

std::vector<WrapperPart> run_parts(const JobSpec& spec, std::string_view script,
                                   const std::string& state_folder) {
    const bool wants_variables =
        contains(script, "BERTH_JOB_RUN") || contains(script, "BERTH_JOB_END_TIME");
    if (wrapper_options(spec).empty() && !wants_variables) return {};

    std::vector<WrapperPart> parts{timing_part(spec, state_folder)};
    if (spec.snapshot) {
        parts.push_back(
            {.after = formatted("{} {}\n", shell_command(snapshot_finish_words(*spec.snapshot)),
                                kJobName),
             .launcher = formatted("{} {}", shell_command(snapshot_start_words(*spec.snapshot)),
                                   kJobName)});
    }
    if (spec.health_check)
        parts.push_back({.launcher = shell_command(health_check_words(*spec.health_check))});
    // Last, since a requeue leaves the job only Slurm's KillWait.
    parts.push_back({.after = "berth_end_run\n"});
    return parts;
}

}  // namespace berth::remote
