#include "dialects/slurm/status/job_words.h"

#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/common/listings.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/nodes.h"
#include "model/policy.h"
#include "model/site_resources.h"

namespace berth::slurm {
namespace {

// The first rows are in the order of JobState.
constexpr auto kStateNames = std::to_array<StateName>({
    {"PENDING", "PD"},        {"RUNNING", "R"},       {"COMPLETING", "CG"},    {"COMPLETED", "CD"},
    {"FAILED", "F"},          {"CANCELLED", "CA"},    {"TIMEOUT", "TO"},       {"NODE_FAIL", "NF"},
    {"OUT_OF_MEMORY", "OOM"}, {"SUSPENDED", "S"},     {"PREEMPTED", "PR"},     {"BOOT_FAIL", "BF"},
    {"DEADLINE", "DL"},       {"CONFIGURING", "CF"},  {"RESIZING", "RS"},      {"REQUEUED", "RQ"},
    {"REQUEUE_HOLD", "RH"},   {"REQUEUE_FED", "RF"},  {"RESV_DEL_HOLD", "RD"}, {"REVOKED", "RV"},
    {"SIGNALING", "SI"},      {"SPECIAL_EXIT", "SE"}, {"STAGE_OUT", "SO"},     {"STOPPED", "ST"},
});

// Slurm writes a step only for one long, even range. Past a point it would cut the list short.
std::string index_list(const IndexSet& tasks) {
    constexpr int kShortSpan = 10;
    constexpr int kMostListed = 1000;
    const bool long_and_even =
        tasks.ranges.size() == 1 && tasks.last() - tasks.first() > kShortSpan;
    if (long_and_even || tasks.size() > kMostListed) return tasks.text();
    return range_list(tasks.list());
}

std::string condition_text(const Condition& condition) {
    if (condition.milestone == Milestone::namesakes_ended) return "singleton";
    std::string_view type = "afterany";
    if (condition.milestone == Milestone::started) type = "after";
    if (condition.milestone == Milestone::failed) type = "afternotok";
    if (condition.milestone == Milestone::succeeded)
        type = condition.pairwise ? "aftercorr" : "afterok";
    const auto minutes = condition.delay.count() / 60;
    return formatted("{}:{}{}", type, condition.job.text(),
                     minutes > 0 ? formatted("+{}", minutes) : "");
}

const char* relative_format(Instant at, Instant now) {
    const auto days_ahead = (local_date(at) - local_date(now)).count();
    if (days_ahead == -1) return "Ystday %H:%M";
    if (days_ahead == 0) return "%H:%M:%S";
    if (days_ahead == 1) return "Tomorr %H:%M";
    if (days_ahead > 1 && days_ahead < 7) return "%a %H:%M";
    return std::abs(days_ahead) > 365 ? "%-d %b %Y" : "%-d %b %H:%M";
}

bool missed_its_deadline(const Job& job) {
    return job.state == JobState::cancelled && job.outcome &&
           job.outcome->cause == Cause::time_limit && !job.attempt.started;
}

}  // namespace

StateName state_name(const Job& job) {
    if (missed_its_deadline(job)) return {"DEADLINE", "DL"};
    if (job.is_suspended()) return {"SUSPENDED", "S"};
    // These two are views of earlier runs.
    if (job.outcome && job.attempt.give_way_at) return {"PREEMPTED", "PR"};
    if (job.outcome && job.outcome->cause == Cause::requeued && job.state == JobState::failed)
        return {"REQUEUED", "RQ"};
    return kStateNames.at(static_cast<std::size_t>(
        job.state > JobState::out_of_memory ? JobState::failed : job.state));
}

Strings parse_states(const Strings& words) {
    Strings states;
    for (const auto& typed : words) {
        const std::string word = upper(typed);
        const std::size_t before = states.size();
        for (const auto& [name, code] : kStateNames) {
            if (word == "ALL" || word == name || word == code) states.emplace_back(name);
        }
        if (states.size() == before) fail(Code::bad_value, "Invalid job state specified: " + typed);
    }
    return states;
}

std::string task_ids(const JobView& view) {
    const IndexSet& tasks = view.job.tasks;
    if (tasks.empty()) return "N/A";
    const int limit = view.spec().array_limit;
    return index_list(tasks) + (limit > 0 && tasks.size() > 1 ? formatted("%{}", limit) : "");
}

std::string job_id(const JobView& view) {
    if (view.job.tasks.size() <= 1) return view.job.ref().text();
    return formatted("{}_[{}]", view.job.submission, task_ids(view));
}

std::string reason(const JobView& view) {
    const Job& job = view.job;
    if (missed_its_deadline(job)) return "DeadLine";
    if (job.state == JobState::timed_out) return "TimeLimit";
    if (job.state == JobState::node_failed) return "NodeDown";
    if (job.state == JobState::out_of_memory) return "OutOfMemory";
    if (job.state == JobState::failed && job.outcome) {
        if (job.outcome->reason == EndReason::hung) return "InactiveLimit";
        const bool exited = job.outcome->cause == Cause::exited && job.outcome->status.signal == 0;
        return exited ? "NonZeroExitCode" : "JobLaunchFailure";  // Slurm's word for a signal too
    }

    if (view.lacks_licenses) return "Licenses";
    switch (view.wait) {
    case Wait::resources: return "Resources";
    case Wait::priority: return "Priority";
    case Wait::held: return "JobHeldUser";
    case Wait::dependency: return "Dependency";
    case Wait::dependency_never: return "DependencyNeverSatisfied";
    case Wait::start_time: return "BeginTime";
    case Wait::array_limit: return "JobArrayTaskLimit";
    case Wait::nodes_unavailable: return "ReqNodeNotAvail";
    case Wait::queue_removed: return "PartitionConfig";
    case Wait::over_limit: return "QOSJobLimit";
    case Wait::over_budget: return "AssocGrpBillingMinutes";
    case Wait::queue_stopped: return "PartitionDown";
    case Wait::reserved: return "Reservation";
    case Wait::foreign: return "None";
    case Wait::approval:
    case Wait::held_by_operator: return "JobHeldAdmin";
    case Wait::out_of_contact: return "NodeDown";
    case Wait::none: break;
    }
    return "None";
}

std::string script_path(const JobSpec& spec) {
    return spec.program.command.starts_with('/') ? spec.program.command : "(null)";
}

std::string dependency_text(const JobView& view) {
    const Dependency& dependency = view.spec().dependency;
    Strings open;
    std::size_t index = 0;
    each_leaf(dependency, [&](const Condition& condition) {
        const Truth verdict = index < view.verdicts.size() ? view.verdicts[index] : Truth::yes;
        ++index;
        if (verdict != Truth::yes)
            open.push_back(condition_text(condition) +
                           (verdict == Truth::no ? "(failed)" : "(unfulfilled)"));
    });
    const bool any = dependency.junction == Junction::any;
    return any && open.size() < index ? "(null)" : or_null(join(open, any ? "?" : ","));
}

// Never 0 unless the job is held, since tools take a priority of 0 for a hold.
std::int64_t priority(const JobView& view) {
    return view.job.held ? 0 : std::max(view.priority.value_or(Priority{}).total(), 1);
}

std::string qos_of(const JobSpec& spec) { return spec.qos.empty() ? kUsualQos : spec.qos; }

std::string size_text(Mib size, bool convert) {
    if (size == 0) return "0";
    return convert && size % 1024 == 0 ? formatted("{}G", size / 1024) : formatted("{}M", size);
}

int least_cpus(const Resources& resources) {
    const Phrasing& asked = resources.phrasing;
    const std::int64_t cpus =
        std::int64_t{asked.cpus_per_task.value_or(1)} * asked.tasks_per_host.value_or(1);
    return static_cast<int>(std::min<std::int64_t>(cpus, kMaxCount));
}

Mib least_memory(const JobView& view) {
    const Resources& resources = view.spec().resources;
    if (resources.memory_per_cpu > 0) return resources.memory_per_cpu;
    return resources.memory() / resources.hosts().value_or(1);
}

Mib least_scratch(const JobView& view) {
    const Counts counts = node_counts_of(view.spec().resources, view.nodes());
    return counts.contains(kScratch) ? counts.at(kScratch) / view.nodes() : 0;
}

std::string gres_per_node(const JobView& view) {
    const Resources& resources = view.spec().resources;
    Strings parts;
    if (granted_share(resources)) {
        parts.push_back("gres:" + asked_share_text(resources));
    } else if (view.gpus() > 0) {
        const std::string model = resources.gpu_model();
        parts.push_back(formatted("gres:gpu:{}{}", model.empty() ? "" : model + ":",
                                  view.gpus() / view.nodes()));
    }
    for (const auto& [name, amount] : node_counts_of(resources, view.nodes())) {
        if (name != kScratch) parts.push_back(formatted("gres:{}:{}", name, amount / view.nodes()));
    }
    return join(parts, ",");
}

std::string gres_as_tres(const Resources& resources, int gpus, int nodes) {
    Counts gres = node_counts_of(resources, nodes);
    gres.erase(kScratch);
    if (const auto share = granted_share(resources)) {
        gres[share->unit == PhrasedShare::Unit::shards ? "shard" : "mps"] = share->amount * gpus;
    } else {
        gres["gpu"] = gpus;
    }
    return tres_items("gres", gres);
}

std::string tres_items(std::string_view type, const Counts& counts) {
    std::string text;
    for (const auto& [name, amount] : counts) {
        if (amount > 0) text += formatted(",{}/{}={}", type, name, amount);
    }
    return text;
}

std::string tres_text(const JobView& view) {
    const Mib memory = memory_of(view);
    const Resources& resources = view.spec().resources;
    return formatted("cpu={0}{1},node={2},billing={0}{3}{4}", view.cpus(),
                     memory > 0 ? ",mem=" + size_text(memory) : "", view.nodes(),
                     gres_as_tres(resources, view.gpus(), view.nodes()),
                     tres_items("license", resources.licenses));
}

std::string required_nodes(const Resources& resources) {
    Strings hosts = resources.candidate_hosts;
    for (const Chunk& chunk : resources.chunks) {
        if (!chunk.host.empty()) hosts.push_back(chunk.host);
    }
    return compress_hosts(hosts);
}

std::string format_padded(Seconds duration) {
    const auto days = duration / std::chrono::hours{24};
    return (days > 0 ? formatted("{}-", days) : "") +
           format_clock(duration % std::chrono::hours{24});
}

std::string time_text(Instant at, const Viewpoint& from) {
    const std::string format = variable(from.environment, "SLURM_TIME_FORMAT");
    if (format == "relative") return format_time(at, relative_format(at, from.now));
    return contains(format, "%") ? format_time(at, format.c_str()) : format_iso_time(at);
}

std::string time_or(std::optional<Instant> at, std::string_view otherwise, const Viewpoint& from) {
    return at ? time_text(*at, from) : std::string(otherwise);
}

Instant eligible_at(const JobView& view) {
    return std::max(view.submission->submitted, view.spec().not_before.value_or(Instant{}));
}

std::optional<Instant> start_of(const JobView& view) {
    return view.forecast ? view.forecast->start : view.job.attempt.started;
}

std::optional<Instant> end_of(const JobView& view) {
    if (view.job.outcome) return view.job.outcome->at;
    const auto start = start_of(view);
    const auto& limit = view.spec().time_limit;
    return start && limit ? std::optional(*start + *limit) : std::nullopt;
}

std::string exit_text(ExitStatus status) { return formatted("{}:{}", status.code, status.signal); }

Strings mail_types(const MailSettings& mail) {
    Strings types;
    for (const auto& [wanted, name] : {std::pair(mail.on_begin, "BEGIN"),
                                       {mail.on_end, "END"},
                                       {mail.on_failure, "FAIL"},
                                       {mail.on_requeue, "REQUEUE"},
                                       {mail.each_task, "ARRAY_TASKS"}}) {
        if (wanted) types.emplace_back(name);
    }
    return types;
}

std::string or_null(const std::string& text) { return text.empty() ? "(null)" : text; }

}  // namespace berth::slurm
