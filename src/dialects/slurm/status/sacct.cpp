// The columns of sacct and sstat. What a job used is on the lines of its script and its steps.
#include <array>

#include <algorithm>
#include <deque>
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

// One line: of a job, or of one of its steps.
struct Record {
    const JobView* view;
    const Viewpoint* from;
    std::optional<ListedStep> step;
    std::string_view unit;  // of memory; empty for the usual ones

    const Job& job() const { return view->job; }
    const JobSpec& spec() const { return view->spec(); }
    std::string of_job(std::string value) const { return step ? "" : std::move(value); }
    std::string step_suffix() const { return step ? "." + step->id : ""; }
    int cpus() const { return step ? step->record.cpus : view->cpus(); }
    int nodes() const { return step ? step->record.node_count : view->nodes(); }

    std::optional<Instant> started() const {
        return step ? step->record.started : job().attempt.started;
    }
    std::optional<Instant> ended() const {
        if (step) return step->ended;
        return job().outcome ? std::optional(job().outcome->at) : std::nullopt;
    }
    Seconds elapsed() const { return step ? step->elapsed(from->now) : job().elapsed(from->now); }
};

std::string kib_in_unit(std::int64_t kib, std::string_view unit) {
    if (kib == 0) return "0";
    const auto power = static_cast<unsigned>(std::string_view("KMGTP").find(unit));
    const std::int64_t divisor = std::int64_t{1} << (10 * power);
    if (kib % divisor == 0) return formatted("{}{}", kib / divisor, unit);
    return formatted("{:.2f}{}", static_cast<double>(kib) / static_cast<double>(divisor), unit);
}

std::string in_unit(Mib size, std::string_view unit) {
    return unit.empty() ? size_text(size) : kib_in_unit(size * 1024, unit);
}

std::string used_memory(const Record& record, std::int64_t StepUse::* amount) {
    if (!record.step || !record.step->use) return {};
    return kib_in_unit((*record.step->use).*amount, record.unit.empty() ? "K" : record.unit);
}

std::string recorded_state(const Record& record) {
    if (record.step) return std::string(record.step->state);
    const Job& job = record.job();
    const std::string_view state = accounted_state(job);
    return state == "CANCELLED" && job.cancelled_by
               ? formatted("CANCELLED by {}", *job.cancelled_by)
               : std::string(state);
}

std::string recorded_exit(const Record& record) {
    return exit_text(record.step ? record.step->status : accounted_status(record.job()));
}

Millis cpu_time_of(const Record& record) {
    if (record.step) return record.step->use.value_or(StepUse{}).cpu_time;
    return record.job().finished() ? record.job().usage().cpu_time : Millis{0};
}

// "00:00.002" under an hour.
std::string total_cpu(const Record& record) {
    const Millis time = cpu_time_of(record);
    const auto millis = time.count();
    if (millis == 0 || time >= std::chrono::hours{1})
        return format_padded(std::chrono::floor<Seconds>(time));
    return formatted("{:02}:{:02}.{:03}", millis / 60000, millis / 1000 % 60, millis % 1000);
}

std::string mean_cpu(const Record& record) {
    if (!record.step || !record.step->use) return {};
    const int tasks = std::max(record.step->record.tasks, 1);
    return format_padded(std::chrono::floor<Seconds>(cpu_time_of(record) / tasks));
}

// Sorted by name, unlike squeue's.
std::string recorded_tres(const Record& record, int cpus, int gpus, Mib memory, int nodes) {
    const Resources& resources = record.spec().resources;
    const std::string of_step = gpus > 0 ? formatted(",gres/gpu={}", gpus) : "";
    return formatted("{}cpu={}{}{},node={}", record.of_job(formatted("billing={},", cpus)), cpus,
                     record.step ? of_step
                                 : gres_as_tres(resources, gpus, nodes) +
                                       tres_items("license", resources.licenses),
                     memory > 0 ? ",mem=" + in_unit(memory, record.unit) : "", nodes);
}

std::string allocated_tres(const Record& record) {
    const JobView& view = *record.view;
    if (view.job.attempt.allocation.empty()) return {};
    const auto& step = record.step;
    return recorded_tres(record, record.cpus(), step ? step->record.gpus : view.gpus(),
                         step ? step->record.memory : memory_of(view), record.nodes());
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

std::string recorded_nodes(const Record& record) {
    if (record.step) return record.step->record.nodes;
    const Allocation& allocation = record.job().attempt.allocation;
    return allocation.empty() ? "None assigned" : compress_hosts(nodes_of(allocation));
}

std::string submit_time(const Record& record) {
    return time_text(record.step ? record.step->record.started : record.view->submission->submitted,
                     *record.from);
}

std::string eligible_time(const Record& record) {
    return record.step ? submit_time(record) : time_text(eligible_at(*record.view), *record.from);
}

std::string log_path(const Record& record, LogFile Logs::* stream) {
    return record.step ? "" : (record.from->logs_of(*record.view).*stream).path;
}

std::string waited(const Record& record) {
    return record.of_job(format_padded(time_waited(*record.view, record.from->now)));
}

std::string held_cpus(const Record& record) { return std::to_string(record.cpus()); }
std::string held_nodes(const Record& record) { return std::to_string(record.nodes()); }

using R = Record;
// A name that is cut short means the first column that fits, so new columns go at the end.
// clang-format off
constexpr auto kRecordColumns = std::to_array<RuledColumn<R>>({
    {{"Account", 10}, [](const R& r) { return r.spec().account; }},
    {{"AllocCPUS", 10}, held_cpus},
    {{"AllocNodes", 10}, held_nodes},
    {{"AllocTRES", 10}, allocated_tres},
    {{"AveCPU", 10}, mean_cpu},
    {{"AveRSS", 10}, [](const R& r) { return used_memory(r, &StepUse::mean_memory_kib); }},
    {{"Cluster", 10}, [](const R& r) { return r.from->cluster; }},
    {{"Comment", 14}, [](const R& r) { return r.of_job(r.spec().comment); }},
    {{"Constraints", 19}, [](const R& r) { return r.of_job(features_text(r.spec().resources.features)); }},
    {{"CPUTime", 10}, [](const R& r) { return format_padded(r.elapsed() * r.cpus()); }},
    {{"CPUTimeRAW", 10}, [](const R& r) { return std::to_string(r.elapsed().count() * r.cpus()); }},
    {{"DerivedExitCode", 15}, [](const R& r) { return r.of_job(exit_text(r.job().attempt.steps.worst)); }},
    {{"Elapsed", 10}, [](const R& r) { return format_padded(r.elapsed()); }},
    {{"ElapsedRaw", 10}, [](const R& r) { return std::to_string(r.elapsed().count()); }},
    {{"Eligible", 19}, eligible_time},
    {{"End", 19}, [](const R& r) { return time_or(r.ended(), "Unknown", *r.from); }},
    {{"ExitCode", 8}, recorded_exit},
    {{"GID", 6}, [](const R& r) { return r.of_job(std::to_string(r.view->submission->owner.gid)); }},
    {{"Group", 9}, [](const R& r) { return r.of_job(r.from->group_name(r.view->submission->owner.gid)); }},
    {{"JobID", -12}, [](const R& r) { return job_id(*r.view) + r.step_suffix(); }},
    {{"JobIDRaw", -12}, [](const R& r) { return std::to_string(r.job().id) + r.step_suffix(); }},
    {{"JobName", 10}, [](const R& r) { return r.step ? r.step->record.name : r.spec().name; }},
    {{"MaxRSS", 10}, [](const R& r) { return used_memory(r, &StepUse::most_memory_kib); }},
    {{"NCPUS", 10}, held_cpus},
    {{"NNodes", 8}, held_nodes},
    {{"NodeList", 15}, recorded_nodes},
    {{"NTasks", 8}, [](const R& r) { return r.step ? std::to_string(r.step->record.tasks) : ""; }},
    {{"Partition", 10}, [](const R& r) { return r.of_job(r.spec().queue); }},
    {{"Planned", 10}, waited},
    {{"Priority", 10}, [](const R& r) { return r.of_job(std::to_string(priority(*r.view))); }},
    {{"QOS", 10}, [](const R& r) { return r.of_job(qos_of(r.view->spec())); }},
    {{"Reason", 22}, [](const R& r) { return r.of_job(r.job().finished() ? "None" : reason(*r.view)); }},
    {{"ReqCPUS", 8}, [](const R& r) { return std::to_string(r.step ? r.cpus() : r.spec().resources.cpus()); }},
    {{"ReqMem", 10}, [](const R& r) { return r.of_job(in_unit(r.spec().resources.memory(), r.unit)); }},
    {{"ReqNodes", 8}, [](const R& r) { return std::to_string(r.step ? r.nodes() : r.spec().resources.hosts().value_or(1)); }},
    {{"ReqTRES", 10}, requested_tres},
    {{"Reserved", 10}, waited},
    {{"Restarts", 8}, [](const R& r) { return r.of_job(std::to_string(r.job().restarts)); }},
    {{"Start", 19}, [](const R& r) { return time_or(r.started(), r.job().finished() ? "None" : "Unknown", *r.from); }},
    {{"State", 10}, recorded_state},
    {{"Submit", 19}, submit_time},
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
    {{"MinCPU", 10}},
    {{"Reservation", 20}, [](const R& r) { return r.of_job(r.spec().reservation); }},
    {{"SubmitLine", 20}, [](const R& r) { return r.step ? r.step->record.submit_line : r.spec().submit_line; }},
    {{"Suspended", 10}}, {{"SystemCPU", 10}}, {{"TRESUsageInAve", 14}}, {{"TRESUsageInMax", 14}},
    {{"TRESUsageInTot", 14}}, {{"UserCPU", 10}}, {{"WCKey", 10}},
    {{"Container", 19}, [](const R& r) { return r.of_job(r.spec().program.container); }},
    {{"StdErr", 20}, [](const R& r) { return log_path(r, &Logs::error); }},
    {{"StdIn", 20}, [](const R& r) { return r.of_job(r.spec().streams.input); }},
    {{"StdOut", 20}, [](const R& r) { return log_path(r, &Logs::output); }},
    {{"Extra", 14}}, {{"FailedNode", 10}}, {{"Licenses", 10}}, {{"McsLabel", 12}},
    {{"SystemComment", 15}},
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

// Adds a copy of the job's line for each of its steps that is wanted.
void add_step_records(const Record& of_job, const std::vector<StepRef>& wanted,
                      std::vector<Record>& records) {
    for (ListedStep& step : steps_of(*of_job.view)) {
        if (!is_wanted(wanted, of_job.job(), step.id)) continue;
        if (!step.ended) step.use.reset();  // as in Slurm, only sstat has these figures
        records.emplace_back(of_job).step = std::move(step);
    }
}

}  // namespace

std::string_view accounted_state(const Job& job) {
    return job.state == JobState::stopping ? "CANCELLED" : state_name(job).name;
}

ExitStatus accounted_status(const Job& job) {
    if (state_name(job).name == "DEADLINE") return {.code = 1};
    const bool was_ended = job.state == JobState::cancelled || job.state == JobState::timed_out;
    return was_ended ? ExitStatus{} : recorded_status(job);
}

std::string sacct_listing(const std::vector<JobView>& jobs, const Settings& settings,
                          const Viewpoint& from, bool is_first_part) {
    if (settings.has("helpformat")) return is_first_part ? field_names() : "";
    const std::string unit =
        upper(settings.text("units").value_or(settings.has("noconvert") ? "M" : ""));
    if (!unit.empty() && !is_among(unit, {"K", "M", "G", "T", "P"}))
        fail(Code::bad_value, "Invalid unit type '" + unit + "'. Possible options are 'KMGTP'");

    const bool only_jobs = settings.has("allocations");
    std::vector<StepRef> wanted = named_steps(settings);
    // The filter has chosen the jobs already.
    if (only_jobs || std::ranges::all_of(wanted, &std::string::empty, &StepRef::step))
        wanted.clear();
    std::deque<JobView> single_tasks;
    std::vector<Record> records;
    for (const JobView& whole : jobs) {
        each_row(whole, settings.has("array"), [&](const JobView& row) {
            const JobView* view = &row == &whole ? &whole : &single_tasks.emplace_back(row);
            const Record of_job{.view = view, .from = &from, .unit = unit};
            if (is_wanted(wanted, view->job, "")) records.push_back(of_job);
            if (!only_jobs) add_step_records(of_job, wanted, records);
        });
    }

    std::string usual = variable(from.environment, "SACCT_FORMAT");
    if (usual.empty()) usual = kUsualFields;
    if (settings.has("brief")) usual = "JobID,State,ExitCode";
    if (settings.has("long")) usual = kLongFields;
    return ruled_listing<R>(kRecordColumns, chosen_fields(settings, usual), settings, records,
                            is_first_part);
}

std::vector<ListedStep> live_steps(const JobView& view, const std::vector<StepRef>& wanted,
                                   bool lists_all) {
    std::vector<ListedStep> steps = steps_of(view);
    std::erase_if(steps, [](const ListedStep& step) { return step.ended.has_value(); });
    if (steps.empty()) return steps;

    // Only the whole job is sampled. Its figures are those of its one srun too, near enough.
    const auto whole = steps_of({.job = view.job, .submission = view.submission}).front().use;
    const bool has_one_srun = std::ranges::count_if(steps, all_digits, &ListedStep::id) == 1;
    const std::string first = steps.front().id;
    std::vector<ListedStep> listed;
    for (ListedStep& step : steps) {
        const bool is_named = std::ranges::any_of(wanted, [&](const StepRef& one) {
            return one.step == step.id && view.job.matches(one.job);
        });
        if (!is_named && !(is_wanted(wanted, view.job, "") && (lists_all || step.id == first)))
            continue;
        if (step.id == first || (is_named && has_one_srun)) step.use = whole;
        listed.push_back(std::move(step));
    }
    return listed;
}

std::string sstat_listing(const std::vector<JobView>& jobs, const CommandLine& line,
                          const Viewpoint& from) {
    const Settings& settings = line.settings;
    if (settings.has("helpformat")) return field_names();
    const std::vector<StepRef> wanted = named_steps(settings, line.operands);
    std::vector<Record> records;
    for (const JobView& view : jobs) {
        for (ListedStep& step : live_steps(view, wanted, settings.has("allsteps")))
            records.push_back({&view, &from, std::move(step)});
    }
    return ruled_listing<R>(kRecordColumns, chosen_fields(settings, kSstatFields), settings,
                            records);
}

}  // namespace berth::slurm
