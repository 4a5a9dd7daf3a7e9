// Slurm's own words and exit codes, which tools match.
#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {
namespace {

// The forms that a refusal takes, for one command.
class Wording {
public:
    Wording(std::string_view command, bool is_trial) : command_(command), is_trial_(is_trial) {}

    Refusal error(std::string_view text, int exit_code = 1) const {
        return {formatted("{}: error: {}\n", command_, printable(text)), exit_code};
    }
    Refusal fatal(std::string_view text) const {
        return {formatted("{}: fatal: {}\n", command_, printable(text))};
    }
    Refusal usage(std::string_view text) const {
        const bool submits = is_among(command_, {"sbatch", "srun", "salloc"});
        return {formatted("{0}: {1}\nTry \"{0} --help\" for more information\n", command_,
                          printable(text)),
                submits ? 255 : 1};
    }
    Refusal failed(std::string_view reason, std::string_view detail = {}) const {
        const std::string first_line = detail.empty() ? "" : error(detail).text;
        if (is_trial_) return {first_line + formatted("allocation failure: {}\n", reason)};

        std::string_view what = "Batch job submission failed";
        if (command_ == "srun") what = "Unable to allocate resources";
        if (command_ == "salloc") what = "Job submit/allocate failed";
        return {first_line + error(formatted("{}: {}", what, reason)).text};
    }

private:
    std::string_view command_;
    bool is_trial_;  // sbatch --test-only
};

Refusal refuse_value(const Wording& say, const Error& error) {
    const std::string& option = error.subject;
    if (option == "--array") return say.failed("Invalid job array specification");
    if (option == "--dependency") return say.failed("Job dependency problem");
    if (option == "--constraint") return say.failed("Invalid feature specification");
    if (option == "--nodelist" || option == "--exclude")
        return say.failed("Invalid node name specified");
    if (option == "--nodes")
        return say.error(formatted("\"{}\" is not a valid node count", error.value), 255);
    if (option == "--gres" || option.starts_with("--gpus")) {
        return say.error("Invalid generic resource (gres) specification");
    }
    if (option.starts_with("--ntasks") || contains(option, "cpus")) {
        return say.error(formatted("Invalid numeric value \"{}\" for {}.", error.value, option));
    }
    return say.error(formatted("Invalid {} specification", option), 255);
}

constexpr std::string_view kNoSuchNodes = "Requested node configuration is not available";

Refusal refuse_countable(const Wording& say, const Error& error) {
    if (error.code == Code::bad_license) return say.failed("Invalid license specification");
    if (error.code == Code::short_of_scratch) {
        if (error.cause == Code::bad_value) return say.error("Invalid --tmp specification", 255);
        return say.failed(kNoSuchNodes, "Temporary disk specification can not be satisfied");
    }
    // A shortage has no cause.
    if (error.cause == Code::internal) return say.failed(kNoSuchNodes);
    return say.error("Invalid generic resource (gres) specification");
}

Refusal refuse(const Wording& say, const Error& error) {
    switch (error.code) {
    case Code::unknown_option:
        return say.usage(error.subject.starts_with("--")
                             ? formatted("unrecognized option '{}'", error.subject)
                             : formatted("invalid option -- '{}'", error.subject.substr(1)));
    case Code::ambiguous_option: return say.usage(error.message);
    case Code::usage: return {.exit_code = error.subject.empty() ? 1 : 255};
    case Code::stray_word:
        return say.error("Invalid directive found in batch script: " + error.subject, 255);
    case Code::bad_quoting:
        return say.fatal(formatted("{}: line {}: Unmatched `{}` in [{}]", error.file,
                                   error.place.line, error.subject, error.value));
    case Code::bad_value: return refuse_value(say, error);
    case Code::conflict:
        if (error.cause != Code::short_of_memory) return {};
        return say.fatal("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.");
    case Code::unreadable_script: return say.error("Unable to open file " + error.subject);
    case Code::empty_script: return say.error("Batch script is empty!");
    case Code::not_a_script: return say.error("This does not look like a batch script.");
    case Code::unknown_queue:
        return say.failed("Invalid partition name specified",
                          "invalid partition specified: " + error.subject);
    case Code::unknown_account:
        return say.failed("Invalid account or account/partition combination specified");
    case Code::site_rule:
        return say.failed(
            "Job violates accounting/QOS policy (job submit limit, user's size and/or time "
            "limits)");
    case Code::bad_qos: return say.failed("Invalid qos specification");
    case Code::bad_reservation: return say.failed("Requested reservation is invalid");
    case Code::cannot_run: return say.failed("Unspecified error");
    case Code::unknown_host: return say.failed("Invalid node name specified");
    case Code::unknown_feature: return say.failed("Invalid feature specification");
    case Code::short_of_cpus:
        return say.failed(kNoSuchNodes, "CPU count per node can not be satisfied");
    case Code::short_of_memory:
        return say.failed(kNoSuchNodes, "Memory specification can not be satisfied");
    case Code::bad_license:
    case Code::short_of_scratch:
    case Code::bad_resource: return refuse_countable(say, error);
    case Code::short_of_gpus:
    case Code::short_of_nodes: return say.failed(kNoSuchNodes);
    case Code::over_time_limit:
        return say.failed("Requested time limit is invalid (missing or exceeds some limit)");
    case Code::wrong_state:
        return error.subject.empty() ? say.failed("Requested nodes are busy") : Refusal{};
    case Code::no_such_job:
        return say.error(formatted(
            "Unable to confirm allocation for job {}: Invalid job id specified", error.subject));
    case Code::bad_dependency: return say.failed("Job dependency problem");
    case Code::denied: return say.failed("Access/permission denied");
    case Code::disk_full: return say.failed("I/O error writing script/environment to file");
    case Code::unreachable:
        return say.failed("Unable to contact slurm controller (connect failure)");
    default: return {};
    }
}

}  // namespace

Refusal refusal(std::string_view command, const Error& error) {
    return refuse(Wording(command, false), error);
}

Refusal trial_refusal(const Error& error) { return refuse(Wording("sbatch", true), error); }

std::string trial_reply(const Receipt& receipt, const JobSpec& spec, Instant now) {
    // Slurm takes a job with no time limit to last a year.
    const Forecast forecast =
        receipt.forecast.value_or(Forecast{now + std::chrono::hours{24 * 365}});
    return formatted(
        "sbatch: Job {} to start at {} using {} processors on nodes {} in partition {}\n",
        receipt.id, format_iso_time(forecast.start), spec.resources.cpus(),
        forecast.nodes.empty() ? "(null)" : compress_hosts(forecast.nodes), receipt.queue);
}

int wait_status(const Job& job) {
    if (!job.attempt.started || !job.outcome) return 0;
    const bool by_itself = job.outcome->cause == Cause::exited && job.outcome->status.signal == 0;
    return by_itself ? job.outcome->status.code : 1;
}

}  // namespace berth::slurm
