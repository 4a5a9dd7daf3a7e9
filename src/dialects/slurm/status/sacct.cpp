// The columns of sacct and sstat. What a job used is on the line of its batch script.
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/columns.h"
#include "dialects/slurm/status/job_words.h"

namespace berth::slurm {
namespace {

constexpr std::string_view kUsualFields =
    "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
constexpr std::string_view kLongFields =
    "JobID,JobIDRaw,JobName,Partition,MaxRSS,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,ReqMem,"
    "ReqTRES,AllocTRES";
constexpr std::string_view kSstatFields = "JobID,MaxRSS,AveRSS,AveCPU,NTasks";

struct Record {
    enum class Kind : std::uint8_t { job, step, live_step };

    const JobView* view;
    const Viewpoint* from;
    Kind kind;
    std::string_view unit;  // of memory; empty for the usual ones

    const Job& job() const { return view->job; }
    const JobSpec& spec() const { return view->spec(); }
    bool is_step() const { return kind != Kind::job; }
    bool has_usage() const { return kind == Kind::live_step || (is_step() && job().finished()); }
    std::string of_job(std::string value) const { return is_step() ? "" : std::move(value); }
    std::string step_suffix() const {
        if (!is_step()) return {};
        return spec().session ? ".0" : ".batch";
    }
};

std::string in_unit(Mib size, std::string_view unit) {
    if (unit.empty() || size == 0) return size_text(size);
    const auto power = static_cast<unsigned>(std::string_view("KMGTP").find(unit));
    const std::int64_t divisor = std::int64_t{1} << (10 * power);
    const std::int64_t kib = size * 1024;
    if (kib % divisor == 0) return formatted("{}{}", kib / divisor, unit);
    return formatted("{:.2f}{}", static_cast<double>(kib) / static_cast<double>(divisor), unit);
}

std::string used_memory(const Record& record, Mib size) {
    return record.has_usage() ? in_unit(size, record.unit.empty() ? "K" : record.unit) : "";
}

std::string recorded_state(const Record& record) {
    const Job& job = record.job();
    const bool cancelled = job.state == JobState::cancelled || job.state == JobState::stopping;
    if (!record.is_step()) {
        if (!cancelled) return std::string(state_name(job).name);
        return job.cancelled_by ? formatted("CANCELLED by {}", *job.cancelled_by) : "CANCELLED";
    }
    if (!job.outcome) return job.is_suspended() ? "SUSPENDED" : "RUNNING";
    if (job.state == JobState::out_of_memory) return "OUT_OF_MEMORY";
    if (job.outcome->cause != Cause::exited || job.outcome->status.signal != 0) return "CANCELLED";
    return job.outcome->status.code == 0 ? "COMPLETED" : "FAILED";
}

std::string recorded_exit(const Record& record) {
    const Job& job = record.job();
    const bool was_ended = job.state == JobState::cancelled || job.state == JobState::timed_out;
    if (!job.outcome || (was_ended && !record.is_step())) return "0:0";
    if (job.state == JobState::out_of_memory) return "0:125";
    if (job.outcome->cause == Cause::launch_failed) return "0:53";
    return formatted("{}:{}", job.outcome->status.code, job.outcome->status.signal);
}

// "00:00.002" under an hour.
std::string total_cpu(const Record& record) {
    const Millis time =
        record.job().finished() || record.has_usage() ? record.job().usage().cpu_time : Millis{0};
    const auto millis = time.count();
    if (millis == 0 || time >= std::chrono::hours{1})
        return format_padded(std::chrono::floor<Seconds>(time));
    return formatted("{:02}:{:02}.{:03}", millis / 60000, millis / 1000 % 60, millis % 1000);
}

// Sorted by name, unlike squeue's.
std::string recorded_tres(const Record& record, int cpus, int gpus, Mib memory, int nodes) {
    return formatted("{}cpu={}{}{},node={}", record.is_step() ? "" : formatted("billing={},", cpus),
                     cpus, gpus > 0 ? formatted(",gres/gpu={}", gpus) : "",
                     memory > 0 ? ",mem=" + in_unit(memory, record.unit) : "", nodes);
}

std::string allocated_tres(const Record& record) {
    const JobView& view = *record.view;
    return view.job.attempt.allocation.empty()
               ? ""
               : recorded_tres(record, view.cpus(), view.gpus(), memory_of(view), view.nodes());
}

std::string requested_tres(const Record& record) {
    const Resources& asked = record.spec().resources;
    return record.of_job(recorded_tres(record, asked.cpus(), asked.gpus(), asked.memory(),
                                       asked.hosts().value_or(1)));
}

std::string recorded_limit(const Record& record, bool raw) {
    const auto& limit = record.spec().time_limit;
    if (!limit) return record.of_job("UNLIMITED");
    return record.of_job(
        raw ? std::to_string(std::chrono::ceil<std::chrono::minutes>(*limit).count())
            : format_padded(*limit));
}

Instant submitted(const Record& record) {
    const Instant at = record.view->submission->submitted;
    return record.is_step() ? record.job().attempt.started.value_or(at) : at;
}

Seconds waited(const Record& record) { return time_waited(*record.view, record.from->now); }

Seconds ran_for(const Record& record) { return record.job().elapsed(record.from->now); }
std::string held_cpus(const Record& record) { return std::to_string(record.view->cpus()); }
std::string held_nodes(const Record& record) { return std::to_string(record.view->nodes()); }

using R = Record;
// clang-format off
constexpr auto kRecordColumns = std::to_array<RuledColumn<R>>({
    {{"Account", 10}, [](const R& r) { return r.spec().account; }},
    {{"AllocCPUS", 10}, held_cpus},
    {{"AllocNodes", 10}, held_nodes},
    {{"AllocTRES", 10}, allocated_tres},
    {{"AveCPU", 10}, [](const R& r) { return r.has_usage() ? format_padded(std::chrono::floor<Seconds>(r.job().usage().cpu_time)) : ""; }},
    {{"AveRSS", 10}, [](const R& r) { return used_memory(r, r.job().finished() ? r.job().usage().peak_memory : r.job().usage().memory); }},
    {{"Cluster", 10}, [](const R& r) { return r.from->cluster; }},
    {{"Comment", 14}, [](const R& r) { return r.of_job(r.spec().comment); }},
    {{"Constraints", 19}, [](const R& r) { return r.of_job(features_text(r.spec().resources.features)); }},
    {{"CPUTime", 10}, [](const R& r) { return format_padded(ran_for(r) * r.view->cpus()); }},
    {{"CPUTimeRAW", 10}, [](const R& r) { return std::to_string(ran_for(r).count() * r.view->cpus()); }},
    {{"DerivedExitCode", 15}, [](const R& r) { return r.of_job("0:0"); }},
    {{"Elapsed", 10}, [](const R& r) { return format_padded(ran_for(r)); }},
    {{"ElapsedRaw", 10}, [](const R& r) { return std::to_string(ran_for(r).count()); }},
    {{"Eligible", 19}, [](const R& r) { return format_iso_time(std::max(submitted(r), r.spec().not_before.value_or(Instant{}))); }},
    {{"End", 19}, [](const R& r) { return r.job().outcome ? time_or(end_of(*r.view), "") : "Unknown"; }},
    {{"ExitCode", 8}, recorded_exit},
    {{"GID", 6}, [](const R& r) { return r.of_job(std::to_string(r.view->submission->owner.gid)); }},
    {{"Group", 9}, [](const R& r) { return r.of_job(r.from->group_name(r.view->submission->owner.gid)); }},
    {{"JobID", -12}, [](const R& r) { return job_id(*r.view) + r.step_suffix(); }},
    {{"JobIDRaw", -12}, [](const R& r) { return std::to_string(r.job().id) + r.step_suffix(); }},
    {{"JobName", 10}, [](const R& r) { return r.is_step() && !r.spec().session ? "batch" : r.spec().name; }},
    {{"MaxRSS", 10}, [](const R& r) { return used_memory(r, r.job().usage().peak_memory); }},
    {{"NCPUS", 10}, held_cpus},
    {{"NNodes", 8}, held_nodes},
    {{"NodeList", 15}, [](const R& r) { return r.job().attempt.allocation.empty() ? "None assigned" : compress_hosts(nodes_of(r.job().attempt.allocation)); }},
    {{"NTasks", 8}, [](const R& r) { return std::string(r.is_step() ? "1" : ""); }},
    {{"Partition", 10}, [](const R& r) { return r.of_job(r.spec().queue); }},
    {{"Planned", 10}, [](const R& r) { return r.of_job(format_padded(waited(r))); }},
    {{"Priority", 10}, [](const R& r) { return r.of_job(std::to_string(priority(*r.view))); }},
    {{"QOS", 10}, [](const R& r) { return r.of_job(qos_of(r.view->spec())); }},
    {{"Reason", 22}, [](const R& r) { return r.of_job(r.job().finished() ? "None" : reason(*r.view)); }},
    {{"ReqCPUS", 8}, [](const R& r) { return std::to_string(r.spec().resources.cpus()); }},
    {{"ReqMem", 10}, [](const R& r) { return r.of_job(in_unit(r.spec().resources.memory(), r.unit)); }},
    {{"ReqNodes", 8}, [](const R& r) { return std::to_string(r.spec().resources.hosts().value_or(1)); }},
    {{"ReqTRES", 10}, requested_tres},
    {{"Reserved", 10}, [](const R& r) { return r.of_job(format_padded(waited(r))); }},
    {{"Restarts", 8}, [](const R& r) { return r.of_job(std::to_string(r.job().restarts)); }},
    {{"Start", 19}, [](const R& r) { return time_or(r.job().attempt.started, r.job().finished() ? "None" : "Unknown"); }},
    {{"State", 10}, recorded_state},
    {{"Submit", 19}, [](const R& r) { return format_iso_time(submitted(r)); }},
    {{"Timelimit", 10}, [](const R& r) { return recorded_limit(r, false); }},
    {{"TimelimitRaw", 10}, [](const R& r) { return recorded_limit(r, true); }},
    {{"TotalCPU", 10}, total_cpu},
    {{"UID", 6}, [](const R& r) { return r.of_job(std::to_string(r.view->submission->owner.uid)); }},
    {{"User", 9}, [](const R& r) { return r.of_job(r.view->submission->owner.name); }},
    {{"WorkDir", 20}, [](const R& r) { return r.of_job(r.spec().program.folder); }},
    {{"AdminComment", 15}}, {{"AveCPUFreq", 10}}, {{"AveDiskRead", 14}}, {{"AveDiskWrite", 14}},
    {{"AvePages", 10}}, {{"AveVMSize", 10}}, {{"ConsumedEnergy", 14}}, {{"ConsumedEnergyRaw", 17}},
    {{"Flags", 15}}, {{"MaxDiskRead", 12}}, {{"MaxDiskWrite", 12}}, {{"MaxPages", 8}},
    {{"MaxRSSNode", 10}}, {{"MaxRSSTask", 10}}, {{"MaxVMSize", 10}}, {{"MaxVMSizeNode", 14}},
    {{"MinCPU", 10}}, {{"Reservation", 20}}, {{"SubmitLine", 20}}, {{"Suspended", 10}},
    {{"SystemCPU", 10}}, {{"TRESUsageInAve", 14}}, {{"TRESUsageInMax", 14}},
    {{"TRESUsageInTot", 14}}, {{"UserCPU", 10}}, {{"WCKey", 10}},
});
// clang-format on

std::string field_names() {
    std::string text;
    for (std::size_t i = 0; i < kRecordColumns.size(); ++i)
        text += left_aligned(kRecordColumns.at(i).heading.name, 20) + (i % 4 == 3 ? "\n" : "");
    return text + "\n";
}

std::string chosen_fields(const Settings& settings, std::string_view usual) {
    return settings.has("format") ? join(settings.list("format"), ",") : std::string(usual);
}

}  // namespace

std::string sacct_listing(const std::vector<JobView>& jobs, const Settings& settings,
                          const Viewpoint& from, bool is_first_part) {
    if (settings.has("helpformat")) return is_first_part ? field_names() : "";
    const std::string unit =
        upper(settings.text("units").value_or(settings.has("noconvert") ? "M" : ""));
    if (!unit.empty() && !is_among(unit, {"K", "M", "G", "T", "P"}))
        fail(Code::bad_value, "Invalid unit type '" + unit + "'. Possible options are 'KMGTP'");

    std::vector<Record> records;
    for (const JobView& view : jobs) {
        records.push_back({&view, &from, Record::Kind::job, unit});
        if (view.job.attempt.started && !settings.has("allocations"))
            records.push_back({&view, &from, Record::Kind::step, unit});
    }

    std::string usual = variable(from.environment, "SACCT_FORMAT");
    if (usual.empty()) usual = kUsualFields;
    if (settings.has("brief")) usual = "JobID,State,ExitCode";
    if (settings.has("long")) usual = kLongFields;
    return ruled_listing<R>(kRecordColumns, chosen_fields(settings, usual), settings, records,
                            is_first_part);
}

std::string sstat_listing(const std::vector<JobView>& jobs, const Settings& settings,
                          const Viewpoint& from) {
    if (settings.has("helpformat")) return field_names();
    std::vector<Record> records;
    for (const JobView& view : jobs) {
        if (view.job.on_node()) records.push_back({&view, &from, Record::Kind::live_step});
    }
    return ruled_listing<R>(kRecordColumns, chosen_fields(settings, kSstatFields), settings,
                            records);
}

}  // namespace berth::slurm
