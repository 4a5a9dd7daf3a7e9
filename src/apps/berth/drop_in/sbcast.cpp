// sbcast.
#include <numeric>

#include "apps/berth/command.h"
#include "apps/berth/drop_in/broadcast.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/steps.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "dialects/common/remote.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"
#include "os/environment.h"
#include "os/files.h"

namespace berth::cli {
namespace {

std::vector<std::size_t> receiving_nodes(steps::JobConnection& job, std::optional<int> step,
                                         const Settings& settings) {
    std::vector<std::size_t> parts;
    if (const auto hosts = settings.read("nodelist", expand_hosts)) {
        for (const auto& host : *hosts) parts.push_back(require_part(job.facts().ticket, host));
    } else if (step) {
        for (const StepShare& share : job.find_step(*step).nodes) parts.push_back(share.part);
    } else {
        parts.resize(job.view().job.attempt.allocation.size());
        std::iota(parts.begin(), parts.end(), 0);
    }
    return parts;
}

steps::JobConnection receiving_job(BerthCluster& cluster, const std::optional<StepName>& named) {
    if (named) return connect_to_job(cluster, named->job);
    if (auto job = surrounding_job()) return std::move(*job);
    if (const auto job = JobRef::parse(own_variable("SLURM_JOB_ID")))
        return enter_job(cluster, *job);
    fail(Code::usage, "sbcast needs a job", "call it from a job's script, or give --jobid");
}

}  // namespace

int sbcast(const Strings& arguments) {
    const DropIn command{slurm::kSbcast, slurm::kVersionLine, step_tool_refusal, true};
    return command.run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
        require_operands(line, 2, 2);
        const Settings settings = slurm::with_sbcast_variables(line.settings, own_environment());
        const auto named = settings.read("jobid", parse_step_name);
        steps::JobConnection job = receiving_job(cluster, named);

        Broadcast request{
            .source = resolve_path(current_folder(), line.operands[0]),
            .replaces = settings.has("force"),
            .keeps_times = settings.has("preserve"),
            .sends_libraries = settings.read("send-libs", slurm::parse_yes_or_no).value_or(false),
            .excluded_folders = settings.text("exclude")};
        for (const std::size_t part :
             receiving_nodes(job, named ? named->step : std::nullopt, settings))
            request.destinations[part] = resolve_path(current_folder(), line.operands[1]);
        broadcast(job, request, "sbcast");
        return 0;
    });
}

}  // namespace berth::cli
