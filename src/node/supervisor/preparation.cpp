// What a supervisor does before and after its job runs.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "dialects/dispatch/dispatch.h"
#include "node/cgroups/hierarchy.h"
#include "node/supervisor/folders.h"
#include "node/supervisor/hooks.h"
#include "node/supervisor/signalling.h"
#include "node/supervisor/start.h"
#include "node/supervisor/supervisor.h"
#include "node/supervisor/terminals.h"
#include "os/account.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"
#include "os/process_tree.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "steps/server/names.h"

namespace berth::node {
namespace {

constexpr Millis kNoticeTimeout{200};
constexpr Seconds kReportTimeout{2};
constexpr Seconds kRemovalTimeout{10};
constexpr Millis kFirstSample{500};

// RDMA pins memory. Only root can raise the hard limit.
void lift_locked_memory_limit() {
    const rlimit none{RLIM_INFINITY, RLIM_INFINITY};
    if (setrlimit(RLIMIT_MEMLOCK, &none) != 0) set_soft_limit(RLIMIT_MEMLOCK, kNoLimit);
}

}  // namespace

bool Supervisor::prepare() {
    const User& owner = launch_.view.submission->owner;
    try {
        if (launch_.rules.networked) require_same_user(owner, "the controller");
    } catch (const Failure& failure) {
        outcome_ = {.cause = Cause::launch_failed,
                    .detail = formatted("{}; {}", failure.what(), failure.error().fix)};
        return false;
    }
    try {
        make_room();
        const Hooks& hooks = launch_.rules.hooks;
        report_.node_fault =
            run_hook("prolog", hooks.prolog, hook_variables(launch_), hooks.timeout);
    } catch (const Failure& failure) {
        // A full disk may pass by itself, so the node only rests.
        if (failure.error().code != Code::disk_full) report_.node_fault = failure.what();
        outcome_ = {.cause = Cause::declined, .detail = failure.what()};
        return false;
    }
    prolog_passed_ = report_.node_fault.empty();
    // A prolog may be slow, and heartbeats or a Stop may have come meanwhile.
    if (!launch_.rules.hooks.prolog.empty()) accept_agents();
    if (prolog_passed_ && !stopping_ && !lease_has_run_out()) return true;
    outcome_ = {.cause = Cause::declined};
    return false;
}

void Supervisor::make_room() {
    const User& owner = launch_.view.submission->owner;
    if (geteuid() != 0 && geteuid() != owner.uid) {
        fail(Code::denied,
             "berth is not running as root there, so it cannot run other users' jobs");
    }
    leave_daemons_cgroup();
    lift_locked_memory_limit();
    Traces& traces = report_.traces.emplace(Traces{.owner = owner});
    make_job_folder(surroundings_.job_folder, launch_);
    surroundings_.output_folder = output_folder_for(launch_, home_);
    surroundings_.tmp_folder = traces.tmp_folder = make_tmp_folder(launch_);
    step_socket_ = make_step_socket(spool_.step_socket(report_.attempt), launch_);
    if (!launch_.secret.empty()) write_file(spool_.secret(report_.attempt), launch_.secret);
    if (launch_.part == 0) head_port_ = claim_head_port(report_.attempt.job);
    surroundings_.head_port = head_port_.number;
    // The random name of the temporary folder keeps the jobs of two clusters on one kernel apart.
    cgroup_.create(formatted("berth-{}-{:x}", report_.attempt.job, stable_hash(traces.tmp_folder)),
                   launch_.node_allocation(), launch_.confinement);
    surroundings_.sees_only_its_gpus = cgroup_.hides_other_gpus();
    traces.cgroups = cgroup_.folders();
    claim_.write(report_);
    if (launch_.rules.lease > Seconds{0}) watchdog_ = start_watchdog(traces);
}

void Supervisor::start_script() {
    auto [ours, theirs] = make_socket_pair();
    const pid_t child = fork();
    if (child < 0) fail_errno("start the job");
    surroundings_.script_pid = child == 0 ? getpid() : child;
    if (child == 0) {
        listener_ = {};
        step_socket_ = {};
        become_script({launch_, surroundings_, home_, cgroup_}, std::move(theirs));
    }
    script_ = Channel(std::move(ours));
}

void Supervisor::start_step_server() {
    auto ends = make_socket_pair();
    step_server_pid_ =
        fork_to_run(steps::kStepServerName, {step_socket_.get(), ends.second.get()}, [&]() -> int {
            become_step_server({launch_, surroundings_, home_, cgroup_}, step_socket_,
                               std::move(ends.second));
        });
    step_server_ = Channel(std::move(ends.first));
}

void Supervisor::begin() {
    const JobSpec& spec = launch_.view.spec();
    // Orphans now come to us, so no double fork can leave the tree. Only qemu-user lacks this.
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 && errno != EINVAL)
        fail_errno("adopt the job's processes");
    launch_.payload.script = {};
    for (const Gpu& gpu : launch_.node_allocation().gpus) report_.gpus.push_back(gpu.uuid);
    running_for_.emplace();
    next_sample_ = Deadline(kFirstSample);
    if (!runs_script()) publish();
    if (launch_.part > 0) return;
    runs_script() ? start_script() : start_step_server();
    if (spec.session) surroundings_.script_pid = step_server_pid_;
    set_time_limit();
}

void Supervisor::set_time_limit() {
    const JobSpec& spec = launch_.view.spec();
    limit_ = warning_ = std::nullopt;
    if (!spec.time_limit || !running_for_ || launch_.part > 0) return;
    const Millis left = *spec.time_limit - running_for_->elapsed();
    limit_ = Deadline(left);
    if (const auto& warning = spec.stopping.warning)
        warning_ = Deadline(left - warning->before_limit);
}

// A sample may read all of /proc, so they grow rarer.
void Supervisor::take_sample() {
    if (!running_for_ || report_.outcome) return;
    rusage reaped{};
    getrusage(RUSAGE_CHILDREN, &reaped);
    Usage& usage = report_.usage;
    Millis cpu_time = cpu_time_of(reaped);
    std::int64_t resident = 0;
    const auto processes = descendants_of(getpid());
    usage.last_input = last_input_on(terminals_of(processes, cgroup_));
    for (const ProcessInfo& process : processes) {
        cpu_time += process.cpu_time;
        resident += process.resident_bytes;
    }
    usage.cpu_time = std::max(usage.cpu_time, cpu_time);
    usage.memory = (resident + (1 << 20) - 1) >> 20;
    // The sum counts shared pages more than once, so the kernel's own figure is better.
    const Mib counted = cgroup_.peak_memory();
    usage.peak_memory = counted > 0 ? counted : std::max(usage.peak_memory, usage.memory);
    usage.memory = std::min(usage.memory, usage.peak_memory);
    next_sample_ =
        Deadline(std::clamp<Millis>(running_for_->elapsed() / 2, kFirstSample,
                                    std::max(launch_.rules.idle.cpu_interval(), kFirstSample)));
    if (has_news()) agent_.send(encode(report_));
}

void Supervisor::write_notice() const {
    const std::string notice =
        ending_notice(launch_.view, requeued_ ? Cause::requeued : outcome_.cause, now());
    if (outcome_.cause != Cause::lost && !notice.empty()) write_to_log(notice);
}

void Supervisor::pass_on(const Notice& notice) {
    if (std::exchange(last_notice_, notice.serial) == notice.serial) return;
    const std::string text = "berth: " + printable(notice.text);
    write_to_log(text + "\n");
    for (const auto& path : terminals_of(descendants_of(getpid()), cgroup_)) {
        run_as(launch_.view.submission->owner, kNoticeTimeout, [&] {
            write_all(Fd::open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK).get(),
                      "\r\n\a" + text + "\r\n");
        });
    }
    if (notice.signal != 0)
        signal_job(cgroup_, surroundings_.script_pid, notice.signal, notice.target);
}

// In a child: the path is the user's, and its file system may hang.
void Supervisor::write_to_log(const std::string& notice) const {
    if (!report_.logs) return;
    const LogFile& log =
        report_.logs->error.path.empty() ? report_.logs->output : report_.logs->error;
    run_as(launch_.view.submission->owner, kNoticeTimeout,
           [&] { write_all(Fd::open(log.path, O_WRONLY | O_APPEND | O_NONBLOCK).get(), notice); });
}

void Supervisor::write_report() const {
    if (!report_.logs || !launch_.view.spec().streams.report) return;
    const Logs& logs = *report_.logs;
    JobView ended = launch_.view;
    ended.job.outcome = outcome_;
    ended.job.attempt.logs = logs;
    run_as(ended.submission->owner, kReportTimeout, [&] {
        const std::string script = try_read_file(surroundings_.job_folder + "/script").value_or("");
        write_all(Fd::open(logs.output.path, O_WRONLY | O_APPEND | O_NONBLOCK).get(),
                  job_report(ended, launch_.cluster, script));
    });
}

void Supervisor::clear_away() {
    const Hooks& hooks = launch_.rules.hooks;
    // The outcome is recorded first, so that the job is not run again if we die here.
    Report interrupted = report_;
    const bool has_epilog = prolog_passed_ && !hooks.epilog.empty();
    if (has_epilog)
        interrupted.node_fault = formatted("the epilog {} was interrupted", hooks.epilog);
    claim_.write(interrupted);
    if (report_.traces) remove_folders(surroundings_.job_folder, *report_.traces, kRemovalTimeout);
    if (!has_epilog) return;
    claim_.sync();
    report_.node_fault = run_hook("epilog", hooks.epilog, hook_variables(launch_), hooks.timeout);
}

}  // namespace berth::node
