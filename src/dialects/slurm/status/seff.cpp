// seff: what a job used of what it held.
#include <array>

#include "base/format.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/job_words.h"

namespace berth::slurm {
namespace {

constexpr auto kSeffOptions = std::to_array<Option>({
    {"help", 'h', "", "show this help"},
    {"version", 'v', "", "show the version of Slurm that berth follows"},
    ignored("debug", "", 'd'),
});

// "1.50 GB".
std::string decimal_size(double mebibytes) {
    constexpr std::array<std::string_view, 4> kUnits{"MB", "GB", "TB", "PB"};
    std::size_t unit = 0;
    for (; mebibytes >= 1024 && unit + 1 < kUnits.size(); ++unit) mebibytes /= 1024;
    return formatted("{:.2f} {}", mebibytes, kUnits.at(unit));
}

double percentage(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

std::string job_heading(const JobView& view, const Viewpoint& from) {
    const Job& job = view.job;
    const User& owner = view.submission->owner;
    std::string text = formatted("Job ID: {}\n", job.id);
    if (!job.tasks.empty()) text += formatted("Array Job ID: {}\n", job_id(view));
    text += formatted("Cluster: {}\nUser/Group: {}/{}\nState: {}", from.cluster, owner.name,
                      from.group_name(owner.gid), accounted_state(job));
    text += job.finished() ? formatted(" (exit code {})\n", accounted_status(job).code) : "\n";
    if (view.cpus() == 1) return text + "Cores: 1\n";
    return text + formatted("Nodes: {}\nCores per node: {}\n", view.nodes(),
                            view.cpus() / std::max(view.nodes(), 1));
}

std::string cpu_lines(const JobView& view, Instant now) {
    const Seconds elapsed = view.job.elapsed(now);
    const Millis used = view.job.usage().cpu_time;
    const Seconds held = elapsed * view.cpus();
    return formatted(
        "CPU Utilized: {}\nCPU Efficiency: {:.2f}% of {} core-walltime\nJob Wall-clock time: {}\n",
        format_padded(std::chrono::round<Seconds>(used)),
        percentage(in_hours(used), in_hours(held)), format_padded(held), format_padded(elapsed));
}

// Only the peak of the busiest node is known, so it stands for each.
std::string memory_lines(const JobView& view) {
    const int nodes = std::max(view.nodes(), 1);
    const auto used = static_cast<double>(view.job.usage().peak_memory * nodes);
    const auto held = static_cast<double>(memory_of(view));
    const Mib per_cpu = view.spec().resources.memory_per_cpu;
    const std::string each = per_cpu > 0 ? decimal_size(static_cast<double>(per_cpu)) + "/core"
                                         : decimal_size(held / nodes) + "/node";
    return formatted("Memory Utilized: {}{}\nMemory Efficiency: {:.2f}% of {} ({})\n",
                     decimal_size(used), nodes > 1 ? " (estimated maximum)" : "",
                     percentage(used, held), decimal_size(held), each);
}

}  // namespace

const Grammar kSeff{
    .command = "seff",
    .operands = "JOB",
    .summary = "Say how much of its CPUs and memory a job used, as Slurm does.",
    .options = kSeffOptions,
    .examples = "seff 12",
};

std::string efficiency_report(const JobView& view, const Viewpoint& from) {
    const std::string heading = job_heading(view, from);
    if (view.job.state == JobState::pending)
        return heading + "Efficiency not available for jobs in the PENDING state.\n";
    return heading + cpu_lines(view, from.now) + memory_lines(view) +
           (view.job.finished()
                ? ""
                : "WARNING: the job is still running, so these figures will change.\n");
}

}  // namespace berth::slurm
