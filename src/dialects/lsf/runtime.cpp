// An LSF job's variables, host file and file names.
#include "base/format.h"
#include "base/paths.h"
#include "dialects/common/launchers.h"
#include "dialects/lsf/lsf.h"

namespace berth::lsf {
namespace {

// The kernel refuses to start a program that has a variable of more than 128 KiB.
constexpr std::size_t kLongestHostList = 100'000;

std::string index_of(const Job& job) {
    return std::to_string(job.tasks.empty() ? 0 : job.tasks.first());
}

std::string expand(std::string_view pattern, const Job& job) {
    return replaced(replaced(pattern, "%J", std::to_string(job.submission)), "%I", index_of(job));
}

std::string expand_folder(std::string_view pattern, const JobView& view) {
    const JobSpec& spec = view.spec();
    const std::string folder =
        replaced(expand(pattern, view.job), "%U", view.submission->owner.name);
    return replaced(replaced(folder, "%P", spec.account.empty() ? "default" : spec.account), "%G",
                    label_of(spec, "G"));
}

std::string start_folder(const JobView& view) {
    const Program& program = view.spec().program;
    return program.make_folder ? expand_folder(program.folder, view) : program.folder;
}

// Files are copied in from where the job was submitted, and out to its output folder.
void add_staging(const JobView& view, Runtime& runtime) {
    const JobSpec& spec = view.spec();
    std::string output_folder = spec.submit_folder;
    if (!spec.staging.output_folder.empty()) {
        output_folder = expand_folder(spec.staging.output_folder, view);
        runtime.private_folders = {output_folder};
    }
    runtime.variables["LSB_OUTDIR"] = output_folder;
    runtime.variables["LSB_EXIT_PRE_ABORT"] = "99";
    runtime.wait_status_variable = "LSB_JOBEXIT_STAT";

    runtime.transfers = spec.staging.transfers;
    for (FileTransfer& transfer : runtime.transfers) {
        const bool is_in = transfer.direction == FileTransfer::Direction::in;
        transfer.job_path = resolve_path(runtime.folder, expand(transfer.job_path, view.job));
        transfer.storage_path = resolve_path(is_in ? spec.submit_folder : output_folder,
                                             expand(transfer.storage_path, view.job));
    }
}

Environment variables(const JobView& view, const Surroundings& surroundings) {
    const JobSpec& spec = view.spec();
    const Job& job = view.job;
    Strings pairs;
    for (const NodeAllocation& node_allocation : job.attempt.allocation)
        pairs.push_back(formatted("{} {}", node_allocation.node, node_allocation.tasks));
    const std::string slots = std::to_string(spec.resources.tasks());
    const std::string host_file = surroundings.job_folder + "/hosts";
    Environment environment{
        {"LSB_BATCH_JID", job_id(job.ref())},
        {"LSB_DJOB_HOSTFILE", host_file},
        {"LSB_DJOB_NUMPROC", slots},
        {"LSB_DJOB_RANKFILE", host_file},
        {"LSB_JOBID", std::to_string(job.submission)},
        {"LSB_JOBINDEX", index_of(job)},
        {"LSB_JOBNAME", job_name(view)},
        {"LSB_MAX_NUM_PROCESSORS", slots},
        {"LSB_MCPU_HOSTS", join(pairs, " ")},
        {"LSB_QUEUE", spec.queue},
        {"LSB_SUB_HOST", spec.submit_host},
        {"LS_JOBPID", std::to_string(surroundings.script_pid)},
        {"LS_SUBCWD", spec.submit_folder},
    };
    const std::string hosts = host_per_task(job.attempt.allocation, ' ');
    if (hosts.size() <= kLongestHostList) environment["LSB_HOSTS"] = trim(hosts);
    if (spec.session) environment["LSB_INTERACTIVE"] = "Y";
    if (!spec.account.empty()) environment["LSB_PROJECT_NAME"] = spec.account;
    if (const std::string group = label_of(spec, "g"); !group.empty())
        environment["LSB_JOBGROUP"] = group;
    if (!job.tasks.empty()) {
        environment["LSB_JOBINDEX_END"] = std::to_string(spec.array.last());
        environment["LSB_JOBINDEX_STEP"] = std::to_string(spec.array.ranges.front().step);
    }
    return environment;
}

}  // namespace

Runtime runtime(const Launch& launch, const Surroundings& surroundings) {
    const Streams& streams = launch.view.spec().streams;
    const Job& job = launch.view.job;
    Runtime runtime{.variables = variables(launch.view, surroundings),
                    .folder = start_folder(launch.view)};
    configure_open_mpi(surroundings, runtime);
    runtime.files[runtime.variables["LSB_DJOB_HOSTFILE"]] =
        host_per_task(job.attempt.allocation, '\n');

    add_staging(launch.view, runtime);

    const auto path = [&](std::string_view pattern) {
        return resolve_path(runtime.folder, expand(pattern, job));
    };
    const std::string stem = job.tasks.empty() ? "%J" : "%J.%I";
    if (!streams.input.empty()) runtime.input = path(streams.input);
    if (!streams.output.empty()) {
        runtime.output = {path(streams.output), expand(stem + ".out", job)};
        runtime.variables["LSB_OUTPUTFILE"] = expand(streams.output, job);
    }
    if (!streams.error.empty()) {
        runtime.error = {path(streams.error), expand(stem + ".err", job)};
        runtime.variables["LSB_ERRORFILE"] = expand(streams.error, job);
    }
    return runtime;
}

std::string ending_notice(Cause cause, EndReason reason) {
    switch (reason) {
    case EndReason::cpu_time_limit:
        return "TERM_CPULIMIT: job killed after reaching LSF CPU usage limit.\n";
    case EndReason::virtual_memory_limit:
        return "TERM_SWAP: job killed after reaching LSF swap usage limit.\n";
    case EndReason::process_limit:
        return "TERM_PROCESSLIMIT: job killed after reaching LSF process limit.\n";
    case EndReason::thread_limit:
        return "TERM_THREADLIMIT: job killed after reaching LSF thread limit.\n";
    case EndReason::gpu_memory_limit:
        return "TERM_MEMLIMIT: job killed after reaching its GPU memory usage limit.\n";
    case EndReason::gpu_fault: return "TERM_OTHER: job killed after one of its GPUs failed.\n";
    case EndReason::hung:
        return cause == Cause::requeued
                   ? "TERM_REQUEUE_ADMIN: job killed and requeued after it hung.\n"
                   : "TERM_OTHER: job killed after it hung.\n";
    default: break;
    }
    if (cause == Cause::out_of_memory) {
        return "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.\n";
    }
    if (cause == Cause::time_limit)
        return "TERM_RUNLIMIT: job killed after reaching LSF run time limit.\n";
    if (cause == Cause::requeued) return "TERM_REQUEUE_OWNER: job killed and requeued by owner.\n";
    return cause == Cause::cancelled ? "TERM_OWNER: job killed by owner.\n" : "";
}

std::string configuration(const LsfHabits& habits) {
    constexpr std::array kUnits{"", "KB", "MB", "GB", "TB", "PB"};
    std::string text =
        "# Made from berth's site file, for tools to "
        "read.\nLSB_JOB_MEMLIMIT=Y\nLSB_BSUB_PARSE_SCRIPT=Y\nLSB_STDOUT_DIRECT=Y\n";
    text += formatted("RESOURCE_RESERVE_PER_TASK={}\n", habits.memory_per_slot ? 'Y' : 'N');
    if (habits.unit > SizeUnit::bytes)
        text += formatted("LSF_UNIT_FOR_LIMITS={}\n",
                          kUnits.at(static_cast<std::size_t>(habits.unit.value_or(SizeUnit::mib))));
    return text;
}

}  // namespace berth::lsf
