// What the Supervisor asks of the operating system.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "dialects/dispatch/dispatch.h"
#include "node/cgroups/hierarchy.h"
#include "node/supervisor/folders.h"
#include "node/supervisor/gpu_limits.h"
#include "node/supervisor/hooks.h"
#include "node/supervisor/job_paths.h"
#include "node/supervisor/local_job.h"
#include "node/supervisor/signalling.h"
#include "node/supervisor/start.h"
#include "node/supervisor/terminals.h"
#include "os/account.h"
#include "os/files.h"
#include "os/mounts.h"
#include "os/process.h"
#include "os/process_tree.h"
#include "protocol/codec/codec.h"
#include "steps/server/input_activity.h"
#include "steps/server/names.h"

namespace berth::node {
namespace {

constexpr Millis kNoticeTimeout{200};
constexpr Seconds kSummaryTimeout{2};
constexpr Seconds kRemovalTimeout{10};

void append_to(const LogFile& log, std::string_view text) {
    write_all(Fd::open(log.path, O_WRONLY | O_APPEND | O_NONBLOCK).get(), text);
}

// From a line of /proc/PID/status, such as "VmSize:  1024 kB". 0 if there is none.
std::int64_t number_in_status(std::string_view status, std::string_view name) {
    for (const auto line : split(status, "\n")) {
        const auto [key, value, has_value] = cut(line, ':');
        if (key == name) return to_number(cut(trim(value), ' ').before).value_or(0);
    }
    return 0;
}

}  // namespace

void LocalJob::send_to_agent(const Report& report) { agent_.send(encode(report)); }

CheckContext LocalJob::check_context() const {
    return {.spool = home_.spool(launch_.node_allocation().node),
            .rules = launch_.rules,
            .confinement = launch_.confinement};
}

StartContext LocalJob::start_context() const {
    return {launch_, surroundings_, home_, cgroup_, own_tmp_folder_, emulated_host_};
}

std::optional<LaunchFault> LocalJob::check_owner() {
    if (!launch_.rules.networked && owner().uid == geteuid()) return std::nullopt;
    const NodeCheck check{.kind = NodeCheck::Kind::account, .user = owner()};
    const std::optional<Error> error = run_check(check, check_context()).error;
    if (!error) return std::nullopt;

    // Only "no such user" may be the same on every node. No answer is this node's own fault.
    const bool lacks_account = error->code == Code::try_again;
    if (error->code != Code::denied && !lacks_account) return own_fault(launch_, error->message);
    return LaunchFault{.check = check,
                       .problem = formatted("{}; {}", error->message, error->fix),
                       .is_certain = false,
                       .lacks_account = lacks_account};
}

std::optional<LaunchFault> LocalJob::check_paths() {
    Runtime runtime;
    try {
        runtime = render_runtime(launch_, surroundings_);
    } catch (const Failure&) {
        return std::nullopt;  // the job's own fault, which its process will meet and report
    }
    return find_path_fault(launch_, runtime, check_context());
}

std::optional<LaunchFault> LocalJob::check_node() {
    const NodeCheck check = own_fault(launch_, {}).check;
    const std::optional<Error> error = run_check(check, check_context()).error;
    if (!error) return std::nullopt;
    return LaunchFault{.check = check, .problem = error->message};
}

void LocalJob::create_workspace(std::optional<Traces>& traces) {
    if (geteuid() != 0 && geteuid() != owner().uid)
        fail(Code::denied,
             "berth is not running as root there, so it cannot run other users' jobs");
    leave_daemons_cgroup();

    Traces& made = traces.emplace(Traces{.owner = owner()});
    make_job_folder(surroundings_.job_folder, launch_);
    launch_.payload.script = {};  // it is in the job's folder now, and may be large
    surroundings_.output_folder = output_folder_for(launch_, home_);
    const auto make_in_tmp = [&](const std::function<std::string()>& make) {
        if (is_on_root_file_system(launch_.rules.tmp_folder)) return make();
        const auto work = [&](const BeginStep& begin) {
            begin(in_quotes(launch_.rules.tmp_folder), launch_.rules.contact_timeout);
            return make();
        };
        return run_in_helper(work).get();
    };
    own_tmp_folder_ = make_in_tmp([&] { return make_own_tmp_folder(launch_); });
    made.tmp_folder = own_tmp_folder_;
    surroundings_.tmp_folder = own_tmp_folder_;
    if (launch_.view.job.attempt.allocation.size() > 1) {
        surroundings_.tmp_folder =
            make_in_tmp([&] { return make_common_tmp_folder(own_tmp_folder_, owner()); });
    }

    step_socket_ = make_step_socket(spool_.step_socket(attempt_), launch_);
    spool_.link_entry(spool_.step_socket(attempt_));
    if (!launch_.secret.empty()) {
        write_file(spool_.secret(attempt_), launch_.secret);
        spool_.link_entry(spool_.secret(attempt_));
    }
    if (launch_.part == 0) head_port_ = claim_head_port(attempt_.job);
    surroundings_.head_port = head_port_.number;

    // The random name of the temporary folder keeps the jobs of two clusters on one kernel apart.
    cgroup_.create(formatted("berth-{}-{:x}", attempt_.job, stable_hash(made.tmp_folder)),
                   launch_.node_allocation(), launch_.confinement);
    surroundings_.sees_only_its_gpus = cgroup_.hides_other_gpus();
    made.cgroups = cgroup_.folders();
    if (launch_.rules.emulate) emulated_host_.prepare(launch_);
}

bool LocalJob::limit_gpu_memory(const Counts& limits) {
    return !cgroup_.folders().empty() &&
           set_gpu_memory_limits(limits, cgroup_.folders().front(), launch_.rules.gpu_timeout);
}

void LocalJob::start_watchdog(const Traces& traces) { watchdog_ = node::start_watchdog(traces); }

// Orphans then come to this process, so no double fork can leave its tree. Only qemu-user lacks
// this.
void LocalJob::adopt_orphans() {
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 && errno != EINVAL)
        fail_errno("adopt the job's processes");
}

void LocalJob::start_job() {
    if (runs_script(launch_)) {
        start_script();
    } else {
        start_step_server();
        surroundings_.script_pid = step_server_pid_;
    }
}

void LocalJob::start_script() {
    auto [ours, theirs] = make_socket_pair();
    const pid_t child = fork();
    if (child < 0) fail_errno("start the job");
    surroundings_.script_pid = child == 0 ? getpid() : child;
    if (child == 0) {
        close_descriptors_from(STDERR_FILENO + 1, {theirs.get()});
        become_script(start_context(), std::move(theirs));
    }
    script_ = Channel(std::move(ours));
}

void LocalJob::start_step_server() {
    auto ends = make_socket_pair();
    step_server_pid_ =
        fork_to_run(steps::kStepServerName, {step_socket_.get(), ends.second.get()}, [&]() -> int {
            become_step_server(start_context(), step_socket_, std::move(ends.second));
        });
    step_server_ = Channel(std::move(ends.first));
}

std::string LocalJob::run_hook(std::string_view kind, const std::string& program) {
    return node::run_hook(kind, program, hook_variables(launch_), launch_.rules.hooks.timeout);
}

// What a prolog left running is neither a child of this process nor in the job's cgroup.
bool LocalJob::has_processes() { return has_children_ || !cgroup_.members().empty(); }

void LocalJob::signal(int number, SignalTarget target) {
    signal_job(cgroup_, surroundings_.script_pid, number, target);
}

bool LocalJob::signal_handlers(int number) { return signal_job_handlers(number); }

bool LocalJob::has_handler_for(int number) { return job_has_handler(number); }

void LocalJob::ask_to_end(int number) { ask_job_to_end(cgroup_, number); }

void LocalJob::kill(bool spare_helpers) { kill_job(cgroup_, spare_helpers); }

void LocalJob::suspend(bool suspended) { suspend_job(cgroup_, suspended); }

void LocalJob::measure(Usage& usage) {
    Millis cpu_time = std::chrono::floor<Millis>(reaped_cpu_time_);
    std::int64_t resident = 0;
    const auto processes = descendants_of(getpid());
    for (const ProcessInfo& process : processes) {
        cpu_time += process.cpu_time;
        resident += process.resident_bytes;
    }
    usage.cpu_time = std::max(usage.cpu_time, cpu_time);
    usage.last_input = std::max(last_input_on(terminals_of(processes, cgroup_)),
                                steps::last_ssh_input(surroundings_.job_folder));
    if (!launch_.node_allocation().gpus.empty()) usage.output_position = output_position(processes);

    // The sum counts shared pages more than once, so the kernel's own figure is better.
    if (const auto reading = cgroup_.read_memory()) {
        peak_memory_.add(*reading);
        usage.memory = reading->held;
        usage.peak_memory = peak_memory_.estimate();
    } else {
        usage.memory = (resident + (1 << 20) - 1) >> 20;
        usage.peak_memory = std::max(usage.peak_memory, usage.memory);
    }
}

ProcessTotals LocalJob::count_processes() {
    ProcessTotals totals;
    std::int64_t virtual_kib = 0;
    for (const ProcessInfo& process : descendants_of(getpid())) {
        if (steps::is_helper(process.name)) continue;
        const std::string status =
            try_read_file(formatted("/proc/{}/status", process.pid)).value_or("");
        ++totals.processes;
        totals.threads += static_cast<int>(number_in_status(status, "Threads"));
        virtual_kib += number_in_status(status, "VmSize");
    }
    totals.virtual_memory = virtual_kib / 1024;
    return totals;
}

Usage LocalJob::total_usage(const Usage& sampled) {
    const Mib largest_process = (largest_reaped_kib_ + 1023) / 1024;
    Usage total{.cpu_time = std::chrono::floor<Millis>(reaped_cpu_time_),
                .peak_memory = std::max(largest_process, sampled.peak_memory)};
    if (const auto reading = cgroup_.read_memory()) {
        peak_memory_.add(*reading);
        peak_memory_.add_largest_process(largest_process);
        // The kernel drops the whole page cache before it kills for memory.
        total.peak_memory = cgroup_.ran_out_of_memory() ? reading->peak : peak_memory_.estimate();
    }
    return total;
}

void LocalJob::warn_steps(int signal) {
    step_server_.send(encode(steps::Answer(steps::LimitWarning{signal})));
}

void LocalJob::close_step_socket(steps::JobEnding ending) {
    if (!step_socket_) return;
    step_socket_ = {};
    spool_.remove_entry(spool_.secret(attempt_));
    step_server_.send(encode(steps::Answer(ending)));
}

// A node that has run out of processes drops the text, and keeps the job.
void LocalJob::tell_as_owner(Millis timeout, const std::function<void()>& write) const {
    try {
        run_as(owner(), timeout, write);
    } catch (const Failure& failure) {
        write_all(STDERR_FILENO, formatted("berth-supervisor: job {} misses a notice: {}\n",
                                           attempt_.job, failure.what()));
    }
}

void LocalJob::write_to_log(const LogFile& log, const std::string& text) {
    tell_as_owner(kNoticeTimeout, [&] { append_to(log, text); });
}

void LocalJob::write_to_terminals(const std::string& line) {
    for (const auto& path : terminals_of(descendants_of(getpid()), cgroup_)) {
        tell_as_owner(kNoticeTimeout, [&] {
            write_all(Fd::open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK).get(),
                      "\r\n\a" + line + "\r\n");
        });
    }
}

void LocalJob::write_summary(const JobView& ended, const LogFile& log) {
    tell_as_owner(kSummaryTimeout, [&] {
        const std::string script = try_read_file(surroundings_.job_folder + "/script").value_or("");
        append_to(log, job_report(ended, launch_.cluster, script));
    });
}

void LocalJob::start_stage_out(const Outcome& outcome, const Logs& logs) {
    stage_out_pid_ = fork_to_run("berth-stage-out", {}, [&] {
        run_stage_out(start_context(), outcome, logs);
        return 0;
    });
    has_children_ = true;
}

void LocalJob::remove_workspace(const Traces& traces) {
    head_port_ = {};
    // A folder's blocks are freed only when it is no longer open, which can take a write to the
    // disk. So the job's outcome does not wait for that.
    for (const std::string& folder : {surroundings_.job_folder, traces.tmp_folder})
        removed_folders_.push_back(open_on_root_file_system(folder));
    remove_folders(surroundings_.job_folder, traces, kRemovalTimeout);
}

}  // namespace berth::node
