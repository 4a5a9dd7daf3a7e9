#include "node/agent/daemon.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/paths.h"
#include "config/setup/site_files.h"
#include "node/agent/background_hook.h"
#include "node/cgroups/hierarchy.h"
#include "node/cgroups/job_cgroup.h"
#include "node/supervisor/folders.h"
#include "node/supervisor/process_limit.h"
#include "node/supervisor/signalling.h"
#include "os/files.h"
#include "os/log.h"
#include "os/lost_files.h"
#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth::node {
namespace {

constexpr const char* kUsualReboot = "/sbin/reboot";
constexpr Millis kHealthTick{1000};
constexpr Millis kLeftoverRemovalTimeout{200};

bool has_unified_memory_cgroups() {
    try {
        return cgroup_base("memory").unified;
    } catch (const Failure&) {
        return false;  // as while the unit for jobs is down
    }
}

std::string encode_with_lost_mounts(const Launch& launch, Strings lost_mounts) {
    if (lost_mounts.empty()) return encode(launch);
    Launch completed = launch;
    completed.lost_mounts = std::move(lost_mounts);
    return encode(completed);
}

}  // namespace

AgentDaemon::AgentDaemon(Home home, const std::string& node, Loop& loop)
    : home_(std::move(home)),
      node_(node),
      loop_(loop),
      gpus_(loop, home_.load_folder(), [this] { server_.gpus_read(); }),
      spool_(home_.spool(node), home_.spool_links(node)),
      dialer_(home_, loop),
      health_(node, loop,
              [this](std::string problem) { server_.health_checked(std::move(problem)); }),
      checks_(loop, [this](const NodeCheck& check,
                           const std::string& problem) { server_.checked(check, problem); }),
      tunnel_listener_(home_, node, loop),
      server_(node, *this, loop) {
    if (dialer_.is_remote()) relay_.emplace(home_, server_.uplink(), loop);
    for (const auto& [attempt, pid] : supervisor_pids()) gpus_.note_supervisor(attempt, pid);
    mounts_.update();
    check_health();
}

void AgentDaemon::check_health() {
    recent_launches_ = 0;
    health_.tick();
    gpus_.tick();
    supervisors_.tick();
    loop_.after(kHealthTick, [this] { check_health(); });
}

void AgentDaemon::configure(const Configure& configure) {
    rules_ = configure.rules;
    probe_.configure(configure.declared, configure.rules);
    has_unified_cgroups_ = probe_.confinement().memory && has_unified_memory_cgroups();
    gpus_.configure(probe_.needs_gpu_driver(), rules_.gpu_timeout);
    if (configure.resumes != resumes_) gpus_.start_afresh();
    resumes_ = configure.resumes;

    health_.configure(configure.declared.role == Role::login ? Hooks{} : configure.rules.hooks);
    tunnel_listener_.configure(configure, dialer_.host_for_steps());
    if (relay_) install_site_files(home_, configure.commands, configure.lsf);
}

void AgentDaemon::on_controller_lost() {
    if (relay_) relay_->drop_all();
}

Hardware AgentDaemon::hardware() {
    Hardware hardware = probe_.hardware(gpus_.latest());
    if (!probe_.needs_gpu_driver() || hardware.gpus.empty()) return hardware;

    const bool has_slices =
        std::ranges::any_of(hardware.gpus, [](const Gpu& gpu) { return gpu.slice.has_value(); });
    if (gpus_.latest().can_limit_memory && has_unified_cgroups_ && !has_slices) {
        hardware.share_enforcement = ShareEnforcement::by_driver;
    } else if (gpus_.can_watch_processes()) {
        hardware.share_enforcement = ShareEnforcement::by_ending_jobs;
    }
    return hardware;
}

// A job that starts with hardly any processes to spare would fail at its script's first command.
// The latest jobs may have yet to start theirs.
void AgentDaemon::require_room_for_processes() {
    constexpr int kMostJobsStarting = 8;
    const int starting = 1 + std::min(recent_launches_, kMostJobsStarting);
    const std::string shortage = why_no_room_for_processes(geteuid(), starting * kProcessesPerJob);
    if (!shortage.empty()) fail(Code::system, shortage);
    ++recent_launches_;
}

// The socket is made and connected here and then handed over, so there is no moment at which a
// supervisor exists that a later agent could not find.
LinkPtr AgentDaemon::start_supervisor(const Launch& launch, LinkHandlers handlers) {
    require_room_for_processes();
    const std::string encoded = encode_with_lost_mounts(launch, mounts_.update());

    const AttemptId attempt = attempt_of(launch.view.job);
    const Assignment assignment{.launch = Fd(memfd_create("launch", MFD_CLOEXEC)),
                                .listener = listen_at(spool_.socket(attempt))};
    spool_.link_entry(spool_.socket(attempt));
    Fd socket = connect_to(spool_.socket(attempt));
    const int file = assignment.launch.get();
    if (!socket || file < 0 || !write_all(file, encoded) || lseek(file, 0, SEEK_SET) != 0)
        fail_errno("prepare the job's supervisor");

    const pid_t pid = supervisors_.assign(assignment, launch.view.submission->owner.uid);
    if (launch.node_allocation().gpus.empty()) {
        gpus_.forget_supervisor(pid);
    } else {
        gpus_.note_supervisor(attempt, pid);
    }
    return loop_.open(std::move(socket), std::move(handlers), nullptr);
}

SupervisorContact AgentDaemon::connect_to_supervisor(AttemptId attempt, LinkHandlers handlers) {
    Fd socket = connect_to(spool_.socket(attempt));
    if (socket) return {.link = loop_.open(std::move(socket), std::move(handlers), nullptr)};
    // A socket that is gone may have been removed under a supervisor that is alive.
    if (errno == ENOENT) return {.is_dead = !live_supervisors().contains(attempt)};
    return {.is_dead = errno == ECONNREFUSED};
}

std::map<AttemptId, pid_t> AgentDaemon::supervisor_pids() const {
    std::map<AttemptId, pid_t> pids;
    for (const OpenFile& file : files_open_below(home_.spools(), base_name(supervisor_program_))) {
        const Cut path = cut(file.path, '/');
        const auto attempt = attempt_named(path.after);
        if (path.before == node_ && attempt) pids.emplace(*attempt, file.pid);
    }
    return pids;
}

std::set<AttemptId> AgentDaemon::live_supervisors() const {
    std::set<AttemptId> attempts;
    for (const auto& [attempt, pid] : supervisor_pids()) attempts.insert(attempt);
    return attempts;
}

void AgentDaemon::terminate_supervisor(AttemptId attempt) {
    const std::map<AttemptId, pid_t> pids = supervisor_pids();
    if (const auto found = pids.find(attempt); found != pids.end()) kill(found->second, SIGTERM);
}

void AgentDaemon::start_check(const NodeCheck& check) {
    checks_.start(
        check, {.spool = home_.spool(node_), .rules = rules_, .confinement = probe_.confinement()});
}

void AgentDaemon::read_log(const ReadLog& order) {
    const auto answer = [this, serial = order.serial](std::string_view reply) {
        server_.log_read({.serial = serial, .reply = std::string(reply)});
    };
    try {
        user_helpers_.start({.user = order.user,
                             .log = order.log,
                             .offset = order.offset,
                             .options = order.options},
                            answer);
    } catch (const Failure& failure) {
        answer(encode(Reply(failure.error())));
    }
}

// The order comes again with each new connection, while the host may be on its way down.
void AgentDaemon::reboot() {
    if (rebooting_until_ && !rebooting_until_->passed()) return;
    rebooting_until_ = Deadline(rules_.hooks.reboot_timeout);
    log_info("rebooting, as an operator has asked");

    const auto on_result = [this](std::string problem) {
        if (problem.empty()) return;
        rebooting_until_.reset();
        server_.reboot_failed(std::move(problem));
    };
    // Emulation may have begun since the reboot was planned.
    const std::string usual = rules_.emulate ? "" : kUsualReboot;
    try {
        start_in_background(loop_,
                            {.kind = "reboot hook",
                             .program = rules_.hooks.reboot.empty() ? usual : rules_.hooks.reboot,
                             .node = node_,
                             .timeout = rules_.hooks.reboot_timeout,
                             .on_result = on_result});
    } catch (const Failure& failure) {
        on_result(failure.what());
    }
}

bool AgentDaemon::kill_leftovers(AttemptId attempt, const Traces& traces) {
    if (!kill_by_traces(traces)) return false;
    JobCgroup(traces.cgroups).remove();
    remove_folders(spool_.folder(attempt), traces, kLeftoverRemovalTimeout);
    return true;
}

}  // namespace berth::node
