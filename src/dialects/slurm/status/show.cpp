// The records of `scontrol show`.
#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/control.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/nodes.h"
#include "dialects/slurm/status/queue.h"
#include "model/site_resources.h"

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

void add_job_state(Lines& lines, const JobView& view, const Viewpoint& from, bool is_detailed) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    const User& owner = view.submission->owner;
    std::string array;
    if (!job.tasks.empty())
        array = formatted("ArrayJobId={} ArrayTaskId={} ", job.submission, task_ids(view));
    if (spec.array_limit > 0) array += formatted("ArrayTaskThrottle={} ", spec.array_limit);
    const ExitStatus status = job.outcome.value_or(Outcome{}).status;

    lines.add("JobId={} {}JobName={}", job.id, array, spec.name);
    lines.add("UserId={}({}) GroupId={}({}) MCS_label=N/A", owner.name, owner.uid,
              from.group_name(owner.gid), owner.gid);
    lines.add("Priority={} Nice={} Account={} QOS={}", priority(view), spec.nice,
              or_null(spec.account), qos_of(spec));
    lines.add("JobState={} Reason={} Dependency={}", state_name(job).name, reason(view),
              dependency_text(view));
    lines.add("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}:{}",
              spec.requeue.value_or(true), job.restarts, !spec.session, status.code, status.signal);
    if (is_detailed) lines.add("DerivedExitCode={}", exit_text(job.attempt.steps.worst));
}

void add_job_times(Lines& lines, const JobView& view, const Viewpoint& from) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    const Instant submitted = view.submission->submitted;
    const bool is_blocked =
        job.held || view.wait == Wait::dependency || view.wait == Wait::dependency_never;
    const std::string eligible = is_blocked ? "Unknown" : time_text(eligible_at(view), from);

    lines.add("RunTime={} TimeLimit={} TimeMin={}", format_padded(job.elapsed(from.now)),
              limit_text(spec.time_limit, "UNLIMITED"),
              limit_text(spec.deadline.value_or(FinishBy{}).least_time, "N/A"));
    lines.add("SubmitTime={} EligibleTime={}", time_text(submitted, from), eligible);
    lines.add("AccrueTime={}", eligible);
    lines.add("StartTime={} EndTime={} Deadline={}", time_or(start_of(view), "Unknown", from),
              time_or(end_of(view), "Unknown", from),
              spec.deadline ? time_text(spec.deadline->at, from) : "N/A");
    lines.add("SuspendTime=None SecsPreSuspend=0 LastSchedEval={} Scheduler=Main",
              time_text(job.attempt.started.value_or(submitted), from));
}

void add_job_nodes(Lines& lines, const JobView& view) {
    const Allocation& allocation = view.job.attempt.allocation;
    if (allocation.empty()) return;
    const std::string tres = gres_as_tres(view.spec().resources, view.gpus(), view.nodes());
    lines.add("JOB_GRES={}",
              or_null(std::string(trim(replaced(replaced(tres, "gres/", ""), "=", ":"), ","))));
    for (const NodeAllocation& held : allocation) {
        std::vector<int> threads = held.threads;
        std::ranges::sort(threads);
        lines.add("  Nodes={} CPU_IDs={} Mem={} GRES={}", held.node, range_list(threads),
                  held.memory, gres_held(held));
    }
}

void add_job_resources(Lines& lines, const JobView& view, bool is_detailed) {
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
    if (is_detailed) add_job_nodes(lines, view);
    lines.add("MinCPUsNode={} MinMemory{}={} MinTmpDiskNode={}", least_cpus(asked),
              asked.memory_per_cpu > 0 ? "CPU" : "Node", size_text(least_memory(view)),
              size_text(least_scratch(view)));
    lines.add("Features={} DelayBoot=00:00:00", or_null(features_text(asked.features)));
    lines.add("OverSubscribe={} Contiguous=0 Licenses={} Network=(null)",
              asked.exclusive ? "NO" : "OK", or_null(counts_text(asked.licenses)));
}

std::vector<ControllerInfo> standbys_of(const ClusterView& cluster) {
    std::vector<ControllerInfo> standbys = cluster.controllers;
    std::erase_if(standbys, [](const ControllerInfo& controller) {
        return controller.state == ControllerState::leading;
    });
    return standbys;
}

}  // namespace

std::string show_job(const JobView& view, const Viewpoint& from, ShowStyle style) {
    const JobSpec& spec = view.spec();
    Lines lines;
    add_job_state(lines, view, from, style.is_detailed);
    add_job_times(lines, view, from);
    add_job_resources(lines, view, style.is_detailed);
    if (!spec.reservation.empty()) lines.add("Reservation={}", spec.reservation);
    if (!spec.program.container.empty()) lines.add("Container={}", spec.program.container);
    lines.add("Command={}", script_path(spec));
    lines.add("WorkDir={}", or_null(spec.program.folder));
    if (!spec.comment.empty()) lines.add("Comment={} ", spec.comment);
    if (const Logs logs = from.logs_of(view); !logs.output.path.empty()) {
        lines.add("StdErr={}", logs.error.path.empty() ? logs.output.path : logs.error.path);
        lines.add("StdIn={}", spec.streams.input.empty() ? "/dev/null" : spec.streams.input);
        lines.add("StdOut={}", logs.output.path);
    }
    lines.add("Power=");
    if (const std::string gres = gres_per_node(view); !gres.empty())
        lines.add("TresPerNode={}", gres);
    if (const MailSettings& mail = spec.mail; mail.is_wanted())
        lines.add("MailUser={} MailType={}",
                  mail.addresses.empty() ? view.submission->owner.name : join(mail.addresses, ","),
                  join(mail_types(mail), ","));
    lines.add("");
    return lines.text(style.is_one_line);
}

std::string show_step(const JobView& view, const ListedStep& step, const Viewpoint& from,
                      ShowStyle style) {
    const StepRecord& record = step.record;
    Lines lines;
    lines.add("StepId={}.{} UserId={} StartTime={} TimeLimit={}", job_id(view), step.id,
              view.submission->owner.uid, time_text(record.started, from),
              limit_text(view.spec().time_limit, "UNLIMITED"));
    lines.add("State={} Partition={} NodeList={}", step.state, view.spec().queue, record.nodes);
    lines.add("Nodes={} CPUs={} Tasks={} Name={} Network=(null)", record.node_count, record.cpus,
              record.tasks, record.name);
    lines.add("TRES={}", step_tres(record));
    return lines.text(style.is_one_line);
}

std::string show_node(const NodeView& view, ShowStyle style) {
    const Node& node = view.node;
    const Hardware& hardware = node.hardware;
    Lines lines;
    lines.add("NodeName={} Arch={} CoresPerSocket={} ", node.name, hardware.architecture,
              hardware.cpus);
    lines.add("CPUAlloc={} CPUEfctv={} CPUTot={} CPULoad=N/A", view.used_cpus,
              hardware.cpus - view.fenced_cpus, hardware.cpus);
    lines.add("AvailableFeatures={}", or_null(join(node.features, ",")));
    lines.add("ActiveFeatures={}", or_null(join(node.features, ",")));
    lines.add("Gres={}", gres_text(view));
    if (style.is_detailed && gres_text(view) != "(null)") lines.add("GresUsed={}", gres_used(view));
    lines.add("NodeAddr={} NodeHostName={} Version={}",
              node.address ? node.address->host : node.name, node.name, kVersion);
    lines.add("RealMemory={} AllocMem={} FreeMem={} Sockets=1 Boards=1", hardware.memory,
              view.used_memory, hardware.memory - view.used_memory);
    lines.add("State={} ThreadsPerCore=1 TmpDisk={} Weight=1 Owner=N/A MCS_label=N/A",
              join(node_states(view), "+"), scratch_of(node));
    lines.add("Partitions={} ", join(view.queues, ","));
    lines.add("CfgTRES={}", configured_tres(node));
    lines.add("AllocTRES={}", used_tres(view));
    if (!node.takes_jobs()) lines.add("Reason={}", trouble_of(node));
    return lines.text(style.is_one_line);
}

std::string show_partition(const Queue& queue, const ClusterView& cluster, ShowStyle style) {
    const QueueTotals totals = totals_of(queue, cluster);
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
    lines.add("Nodes={}", or_null(compress_hosts(totals.nodes)));
    lines.add("PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO");
    lines.add("OverTimeLimit=NONE PreemptMode=OFF");
    lines.add("State={} TotalCPUs={} TotalNodes={} SelectTypeParameters=NONE",
              upper(queue.state_name()), totals.cpus, totals.nodes.size());
    lines.add("JobDefaults={}", or_null(job_defaults(queue)));
    const Mib usual = queue.default_memory_per_cpu;
    lines.add("{} MaxMemPerNode=UNLIMITED",
              usual > 0 ? formatted("DefMemPerCPU={}", usual) : "DefMemPerNode=UNLIMITED");
    lines.add("TRES={}", totals.tres);
    return lines.text(style.is_one_line);
}

std::string show_licenses(const ClusterView& cluster, const std::string& name, ShowStyle style) {
    if (cluster.licenses.empty()) return "No licenses configured in Slurm.\n";

    std::string text;
    for (const LicenseUse& license : cluster.licenses) {
        if (!name.empty() && lower(name) != license.name) continue;
        text += formatted("LicenseName={}{}Total={} Used={} Free={} Reserved=0 Remote=no\n",
                          license.name, style.is_one_line ? " " : "\n    ", license.total,
                          license.used, std::max<std::int64_t>(license.total - license.used, 0));
    }
    return text;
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
    const std::vector<ControllerInfo> standbys = standbys_of(cluster);
    for (std::size_t i = 0; i < standbys.size(); ++i)
        add(formatted("SlurmctldHost[{}]", i + 1), standbys[i].name);
    return text + "\n" + ping_text(cluster);
}

// Slurm's primary is always the same host. berth's is whichever leads.
std::string ping_text(const ClusterView& cluster) {
    std::string text = formatted("Slurmctld(primary) at {} is UP\n", cluster.host);
    const std::vector<ControllerInfo> standbys = standbys_of(cluster);
    for (std::size_t i = 0; i < standbys.size(); ++i) {
        text += formatted("Slurmctld(backup{}) at {} is {}\n",
                          standbys.size() == 1 ? "" : std::to_string(i + 1), standbys[i].name,
                          standbys[i].state == ControllerState::ready ? "UP" : "DOWN");
    }
    return text;
}

}  // namespace berth::slurm
