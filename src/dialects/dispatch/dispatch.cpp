#include "dialects/dispatch/dispatch.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/common/launchers.h"
#include "dialects/lsf/lsf.h"
#include "dialects/native/native.h"
#include "dialects/native/own_lines.h"
#include "dialects/pbs/pbs.h"
#include "dialects/slurm/slurm.h"

namespace berth {
namespace {

constexpr std::array kSchedulers{Dialect::slurm, Dialect::pbs, Dialect::lsf};

DirectiveSyntax usual_syntax(Dialect dialect) {
    const Conventions& conventions = conventions_of(dialect);
    return conventions.syntax(Settings(conventions.grammar), {});
}

void note_other_dialects(const Script& script, Draft& draft) {
    // sbatch reads the other dialects' directives too, and has said so already.
    const auto is_noted = [](const Finding& finding) {
        return has_rule(finding, RuleId::other_dialect);
    };
    if (std::ranges::any_of(draft.findings, is_noted)) return;

    for (const Dialect other : kSchedulers) {
        const DirectiveSyntax syntax = usual_syntax(other);
        const DirectiveCount found = count_directives(script.text, syntax);
        if (other == draft.spec.dialect || found.count == 0) continue;
        draft.note(RuleId::other_dialect, {found.first_line},
                   formatted("the {} lines are comments in a {} job", syntax.prefix,
                             name_of(draft.spec.dialect)),
                   formatted("to use them instead: berth submit --dialect {}", name_of(other)));
    }
}

// For the stand-in for nvidia-smi: "INDEX|UUID|MODEL|MIB|CAPABILITY;" for each of the job's GPUs.
std::string describe_emulated_gpus(const Launch& launch) {
    std::string text;
    for (const Gpu& gpu : launch.node_allocation().gpus)
        text += formatted("{}|{}|{}|{}|{}.{};", gpu.index, gpu.uuid, gpu.model, gpu.memory,
                          gpu.capability / 10, gpu.capability % 10);
    return text;
}

// CUDA finds a slice only by its UUID. Beside slices, the number of a whole card is not safe
// either.
std::string visible_devices(const std::vector<Gpu>& gpus, const Surroundings& surroundings) {
    const bool has_slices =
        std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.slice.has_value(); });
    Strings devices;
    devices.reserve(gpus.size());
    for (const Gpu& gpu : gpus) {
        if (has_slices) {
            devices.push_back(gpu.slice ? gpu.cuda_name : gpu.uuid);
        } else if (surroundings.sees_only_its_gpus) {
            devices.push_back(std::to_string(devices.size()));
        } else {
            devices.push_back(gpu.cuda_name);
        }
    }
    return join(devices, ",");
}

// What the job may use on whichever of its GPUs is smallest; 0 if it has no limit.
Mib gpu_memory_limit(const NodeAllocation& node_allocation) {
    const std::optional<GpuShare>& share = node_allocation.gpu_share;
    if (!share || !share->is_limit || node_allocation.gpus.empty()) return 0;
    return memory_taken(*share, *std::ranges::min_element(node_allocation.gpus, {}, &Gpu::memory));
}

Runtime dialect_runtime(const Launch& launch, const Surroundings& surroundings) {
    switch (launch.view.spec().dialect) {
    case Dialect::slurm: return slurm::runtime(launch, surroundings);
    case Dialect::pbs: return pbs::runtime(launch, surroundings);
    case Dialect::lsf: return lsf::runtime(launch, surroundings);
    case Dialect::berth: break;
    }
    return native::runtime(launch);
}

}  // namespace

const Conventions& conventions_of(Dialect dialect) {
    switch (dialect) {
    case Dialect::slurm: return slurm::conventions();
    case Dialect::pbs: return pbs::conventions();
    case Dialect::lsf: return lsf::conventions();
    case Dialect::berth: break;
    }
    return native::conventions();
}

Dialect parse_dialect(std::string_view name) {
    require_one_of(lower(name), {"slurm", "pbs", "lsf"}, "a dialect");
    return *std::ranges::find(kSchedulers, lower(name),
                              [](Dialect dialect) { return name_of(dialect); });
}

Dialect detect_dialect(const Script& script) {
    Dialect best = Dialect::berth;
    DirectiveCount most;
    if (!script.command.empty()) return best;
    for (const Dialect dialect : kSchedulers) {
        const DirectiveCount found = count_directives(script.text, usual_syntax(dialect));
        if (std::tuple(found.in_header, found.count, -found.first_line) >
            std::tuple(most.in_header, most.count, -most.first_line)) {
            best = dialect;
            most = found;
        }
    }
    return best;
}

Draft draft_job(Dialect dialect, const Script& script, const Settings& command_line,
                const Origin& origin) {
    Draft draft = read_request(conventions_of(dialect), script, command_line, origin);
    native::read_own_lines(script, draft);
    if (script.command.empty()) note_other_dialects(script, draft);
    std::ranges::stable_sort(draft.findings, {}, &Finding::line);
    return draft;
}

Draft draft_job(Dialect dialect, const Script& script, const Origin& origin) {
    return draft_job(dialect, script, Settings(conventions_of(dialect).grammar), origin);
}

Runtime render_runtime(const Launch& launch, const Surroundings& surroundings) {
    const Job& job = launch.view.job;
    Runtime runtime = dialect_runtime(launch, surroundings);
    if (const Streams& streams = launch.view.spec().streams; streams.kept_by_berth) {
        const std::string stem = surroundings.output_folder + "/" + job.ref().text();
        runtime.output = {stem + ".out"};
        if (!streams.joined && streams.error.empty()) runtime.error = {stem + ".err"};
    }
    if (launch.view.spec().streams.has_slurm_codes)
        runtime.output.path =
            slurm::expand_file_pattern(launch.view.spec().streams.output, launch.view);
    if (runtime.input.empty()) runtime.input = "/dev/null";

    // Empty hides every GPU, where unset would show them all.
    runtime.of_node["CUDA_VISIBLE_DEVICES"] =
        visible_devices(launch.node_allocation().gpus, surroundings);
    if (const Mib limit = gpu_memory_limit(launch.node_allocation()); limit > 0)
        runtime.of_node["BERTH_GPU_MEMORY_LIMIT_MB"] = std::to_string(limit);
    runtime.variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
    runtime.variables["TMPDIR"] = runtime.of_node[kTmpFolderVariable] = surroundings.tmp_folder;
    runtime.of_node[kJobFolderVariable] = surroundings.job_folder;

    runtime.defaults.merge(site_defaults(launch.site_environment, placeholders_of(launch)));
    add_rendezvous(launch, surroundings, runtime);
    configure_hydra(launch, surroundings, runtime);
    if (launch.view.spec().dialect == Dialect::berth && job.attempt.allocation.size() > 1)
        configure_open_mpi(surroundings, runtime);
    if (launch.rules.emulate) runtime.of_node["BERTH_NODE_GPUS"] = describe_emulated_gpus(launch);

    runtime.variables["BERTH_JOB_ID"] = job.ref().text();
    runtime.variables["BERTH_JOB_RUN"] = std::to_string(job.run_number());
    if (const auto& limit = launch.view.spec().time_limit; limit && job.attempt.started) {
        const auto end = std::chrono::floor<Seconds>(*job.attempt.started + *limit);
        runtime.variables["BERTH_JOB_END_TIME"] = std::to_string(end.time_since_epoch().count());
    }
    if (!job.tasks.empty())
        runtime.variables["BERTH_ARRAY_INDEX"] = std::to_string(job.tasks.first());
    return runtime;
}

std::string ending_notice(const JobView& view, Cause cause, Instant now) {
    switch (view.spec().dialect) {
    case Dialect::slurm: return slurm::ending_notice(view, cause, now);
    case Dialect::pbs: return pbs::ending_notice(view, cause, now);
    case Dialect::lsf:
        return lsf::ending_notice(cause, view.job.outcome.value_or(Outcome{}).reason);
    case Dialect::berth: break;
    }
    return {};
}

std::string job_report(const JobView& view, std::string_view cluster, std::string_view script) {
    if (view.spec().dialect != Dialect::lsf) return {};
    return lsf::job_report(view, cluster, without_webhook_urls(script));
}

Logs expected_logs(const JobView& view, std::string_view cluster) {
    if (view.job.attempt.logs) return *view.job.attempt.logs;
    if (view.restricted || view.spec().session || view.spec().streams.kept_by_berth) return {};
    Launch launch{.view = view, .cluster = std::string(cluster)};
    launch.view.job.attempt.allocation = {{.node = "%N", .cpus = 1}};
    const Runtime runtime = render_runtime(launch, {});
    return {{runtime.output.path}, {runtime.error.path}};
}

}  // namespace berth
