// The records of `scontrol show`.
#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/control.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/queue.h"

namespace berth::slurm {
namespace {

class Lines {
public:
    template <class... Args>
    void add(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
        lines_.push_back(printable(formatted(pattern, arguments...)));
    }
    std::string text(bool one_line) const {
        return one_line ? join(lines_, " ") + "\n" : join(lines_, "\n   ") + "\n\n";
    }

private:
    Strings lines_;
};

std::string limit_text(std::optional<Seconds> limit, std::string_view otherwise) {
    return limit ? format_padded(*limit) : std::string(otherwise);
}

std::string mail_types(const MailSettings& mail) {
    Strings types;
    for (const auto& [wanted, name] : {std::pair(mail.on_begin, "BEGIN"),
                                       {mail.on_end, "END"},
                                       {mail.on_failure, "FAIL"},
                                       {mail.on_requeue, "REQUEUE"},
                                       {mail.each_task, "ARRAY_TASKS"}}) {
        if (wanted) types.emplace_back(name);
    }
    return join(types, ",");
}

void add_job_state(Lines& lines, const JobView& view, const Viewpoint& from) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    const User& owner = view.submission->owner;
    std::string array;
    if (!job.tasks.empty())
        array = formatted("ArrayJobId={} ArrayTaskId={} ", job.submission, task_ids(view));
    if (spec.array_limit > 0) array += formatted("ArrayTaskThrottle={} ", spec.array_limit);
    const ExitStatus status = job.outcome.value_or(Outcome{}).status;
    const Instant submitted = view.submission->submitted;
    const bool is_blocked =
        job.held || view.wait == Wait::dependency || view.wait == Wait::dependency_never;
    const std::string eligible =
        is_blocked ? "Unknown"
                   : format_iso_time(std::max(submitted, spec.not_before.value_or(submitted)));

    lines.add("JobId={} {}JobName={}", job.id, array, spec.name);
    lines.add("UserId={}({}) GroupId={}({}) MCS_label=N/A", owner.name, owner.uid,
              from.group_name(owner.gid), owner.gid);
    lines.add("Priority={} Nice={} Account={} QOS={}", priority(view), spec.nice,
              or_null(spec.account), qos_of(spec));
    lines.add("JobState={} Reason={} Dependency={}", state_name(job).name, reason(view),
              dependency_text(view));
    lines.add("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}:{}",
              spec.requeue.value_or(true), job.restarts, !spec.session, status.code, status.signal);
    lines.add("RunTime={} TimeLimit={} TimeMin=N/A", format_padded(job.elapsed(from.now)),
              limit_text(spec.time_limit, "UNLIMITED"));
    lines.add("SubmitTime={} EligibleTime={}", format_iso_time(submitted), eligible);
    lines.add("AccrueTime={}", eligible);
    lines.add("StartTime={} EndTime={} Deadline=N/A",
              time_or(view.forecast ? view.forecast->start : job.attempt.started, "Unknown"),
              time_or(end_of(view), "Unknown"));
    lines.add("SuspendTime=None SecsPreSuspend=0 LastSchedEval={} Scheduler=Main",
              format_iso_time(job.attempt.started.value_or(submitted)));
}

void add_job_resources(Lines& lines, const JobView& view) {
    const JobSpec& spec = view.spec();
    const Resources& asked = spec.resources;
    const Allocation& allocation = view.job.attempt.allocation;
    lines.add("Partition={} AllocNode:Sid={}:0", spec.queue, spec.submit_host);
    lines.add("ReqNodeList={} ExcNodeList={}", or_null(required_nodes(asked)),
              or_null(compress_hosts(asked.excluded_hosts)));
    lines.add("NodeList={}", compress_hosts(nodes_of(allocation)));
    if (!allocation.empty()) lines.add("BatchHost={}", allocation.front().node);
    lines.add("NumNodes={} NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:*:*", view.nodes(),
              view.cpus(), asked.tasks(), asked.phrasing.cpus_per_task.value_or(1));
    lines.add("TRES={}", tres_text(view));
    lines.add("Socks/Node=* NtasksPerN:B:S:C={}:0:*:* CoreSpec=*",
              asked.phrasing.tasks_per_host.value_or(0));
    lines.add("MinCPUsNode={} MinMemory{}={} MinTmpDiskNode=0", least_cpus(asked),
              asked.memory_per_cpu > 0 ? "CPU" : "Node", size_text(least_memory(view)));
    lines.add("Features={} DelayBoot=00:00:00", or_null(features_text(asked.features)));
    lines.add("OverSubscribe={} Contiguous=0 Licenses=(null) Network=(null)",
              asked.exclusive ? "NO" : "OK");
}

std::string node_state_text(const NodeView& view) {
    const Node& node = view.node;
    std::string state = view.used_cpus < node.hardware.cpus ? "MIXED" : "ALLOCATED";
    if (view.used_cpus == 0) state = "IDLE";
    if (!node.takes_jobs()) state += "+DRAIN";
    if (!node.online) state = node.drained ? "DOWN+DRAIN+NOT_RESPONDING" : "DOWN+NOT_RESPONDING";
    if (node.reboot) state += node.reboot->ordered ? "+REBOOT_ISSUED" : "+REBOOT_REQUESTED";
    return state;
}

std::string gpu_tres(std::int64_t gpus) { return gpus > 0 ? formatted(",gres/gpu={}", gpus) : ""; }

}  // namespace

std::string show_job(const JobView& view, const Viewpoint& from, bool one_line) {
    const JobSpec& spec = view.spec();
    Lines lines;
    add_job_state(lines, view, from);
    add_job_resources(lines, view);
    lines.add("Command={}", script_path(spec));
    lines.add("WorkDir={}", or_null(spec.program.folder));
    if (!spec.comment.empty()) lines.add("Comment={} ", spec.comment);
    if (const Logs logs = from.logs_of(view); !logs.output.path.empty()) {
        lines.add("StdErr={}", logs.error.path.empty() ? logs.output.path : logs.error.path);
        lines.add("StdIn={}", spec.streams.input.empty() ? "/dev/null" : spec.streams.input);
        lines.add("StdOut={}", logs.output.path);
    }
    lines.add("Power=");
    if (view.gpus() > 0) lines.add("TresPerNode={}", gpus_per_node(view));
    if (const MailSettings& mail = spec.mail; mail.is_wanted())
        lines.add("MailUser={} MailType={}",
                  mail.addresses.empty() ? view.submission->owner.name : join(mail.addresses, ","),
                  mail_types(mail));
    lines.add("");
    return lines.text(one_line);
}

std::string show_node(const NodeView& view, bool one_line) {
    const Node& node = view.node;
    const Hardware& hardware = node.hardware;
    const std::int64_t used_gpus = std::ssize(hardware.gpus) - free_gpus(view);
    Lines lines;
    lines.add("NodeName={} Arch={} CoresPerSocket={} ", node.name, hardware.architecture,
              hardware.cpus);
    lines.add("CPUAlloc={} CPUEfctv={} CPUTot={} CPULoad=N/A", view.used_cpus,
              hardware.cpus - view.fenced_cpus, hardware.cpus);
    lines.add("AvailableFeatures={}", or_null(join(node.features, ",")));
    lines.add("ActiveFeatures={}", or_null(join(node.features, ",")));
    lines.add("Gres={}", gres_text(node));
    lines.add("NodeAddr={} NodeHostName={} Version={}",
              node.address ? node.address->host : node.name, node.name, kVersion);
    lines.add("RealMemory={} AllocMem={} FreeMem={} Sockets=1 Boards=1", hardware.memory,
              view.used_memory, hardware.memory - view.used_memory);
    lines.add("State={} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A",
              node_state_text(view));
    lines.add("Partitions={} ", join(view.queues, ","));
    lines.add("CfgTRES=cpu={0},mem={1},billing={0}{2}", hardware.cpus, size_text(hardware.memory),
              gpu_tres(std::ssize(hardware.gpus)));
    lines.add("AllocTRES={}", view.used_cpus == 0
                                  ? ""
                                  : formatted("cpu={},mem={}{}", view.used_cpus,
                                              size_text(view.used_memory), gpu_tres(used_gpus)));
    if (!node.takes_jobs()) lines.add("Reason={}", trouble_of(node));
    return lines.text(one_line);
}

std::string show_partition(const Queue& queue, const ClusterView& cluster, bool one_line) {
    Strings nodes;
    int cpus = 0;
    std::int64_t gpus = 0;
    Mib memory = 0;
    for (const NodeView& view : cluster.nodes) {
        if (!is_among(queue.name, view.queues)) continue;
        nodes.push_back(view.node.name);
        cpus += view.node.hardware.cpus;
        gpus += std::ssize(view.node.hardware.gpus);
        memory += view.node.hardware.memory;
    }
    Lines lines;
    lines.add("PartitionName={}", queue.name);
    lines.add("AllowGroups={} AllowAccounts={} AllowQos=ALL",
              queue.allow ? or_null(replaced(join(*queue.allow, ","), "@", "")) : "ALL",
              queue.accounts.empty() ? "ALL" : join(queue.accounts, ","));
    lines.add("AllocNodes=ALL Default={} QoS=N/A",
              queue.name == cluster.default_queue ? "YES" : "NO");
    lines.add("DefaultTime={} DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden=NO",
              limit_text(queue.default_time, "NONE"));
    lines.add("MaxNodes=UNLIMITED MaxTime={} MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED",
              limit_text(queue.max_time, "UNLIMITED"));
    lines.add("Nodes={}", or_null(compress_hosts(nodes)));
    lines.add("PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO");
    lines.add("OverTimeLimit=NONE PreemptMode=OFF");
    lines.add("State={} TotalCPUs={} TotalNodes={} SelectTypeParameters=NONE",
              upper(queue.state_name()), cpus, nodes.size());
    Strings defaults;
    if (queue.default_cpus_per_gpu > 0)
        defaults.push_back(formatted("DefCpuPerGPU={}", queue.default_cpus_per_gpu));
    if (queue.default_memory_per_gpu > 0)
        defaults.push_back(formatted("DefMemPerGPU={}", queue.default_memory_per_gpu));
    lines.add("JobDefaults={}", or_null(join(defaults, ",")));
    const Mib usual = queue.default_memory_per_cpu;
    lines.add("{} MaxMemPerNode=UNLIMITED",
              usual > 0 ? formatted("DefMemPerCPU={}", usual) : "DefMemPerNode=UNLIMITED");
    lines.add("TRES=cpu={0},mem={1},node={2},billing={0}{3}", cpus, size_text(memory), nodes.size(),
              gpu_tres(gpus));
    return lines.text(one_line);
}

std::string show_config(const ClusterView& cluster) {
    std::string text = formatted("Configuration data as of {}\n", format_iso_time(cluster.clock));
    const auto add = [&](std::string_view key, const auto& value) {
        text += formatted("{:<23} = {}\n", key, value);
    };
    add("AccountingStorageType", "accounting_storage/slurmdbd");
    add("ClusterName", cluster.name);
    add("GresTypes", "gpu");
    add("KillWait", formatted("{} sec", cluster.kill_grace.value_or(kKillWait).count()));
    add("MaxArraySize", kMaxIndex + 1);
    add("MinJobAge", formatted("{} sec", kMinJobAge.count()));
    add("MpiDefault", "none");
    add("PriorityType", cluster.scheduling.by_priority ? "priority/multifactor" : "priority/basic");
    add("SchedulerType", "sched/backfill");
    add("SelectType", "select/cons_tres");
    add("SLURM_VERSION", kVersion);
    add("SlurmctldHost[0]", cluster.host);
    return text + formatted("\nSlurmctld(primary) at {} is UP\n", cluster.host);
}

}  // namespace berth::slurm
