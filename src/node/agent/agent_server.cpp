#include "node/agent/agent_server.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "config/setup/site_files.h"
#include "node/cgroups/job_cgroup.h"
#include "node/supervisor/folders.h"
#include "node/supervisor/signalling.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/log.h"
#include "os/process.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth::node {
namespace {

constexpr Millis kTick{1000};
constexpr Millis kRemovalTimeout{200};

}  // namespace

AgentServer::AgentServer(Home home, const std::string& node, Loop& loop)
    : home_(std::move(home)),
      loop_(loop),
      spool_(home_.spool(node)),
      agent_(node, spool_.identity(), *this),
      uplink_(home_, node, loop,
              {.on_order = [this](const Order& order) { on_order(order); },
               .on_connected =
                   [this] { agent_.controller_connected(now(), tunnel_listener_.address()); },
               .on_lost =
                   [this] {
                       if (relay_) relay_->drop_all();
                   }}),
      health_(node, loop,
              [this](std::string problem) { agent_.health_checked(std::move(problem)); }),
      tunnel_listener_(home_, node, loop) {
    ignore_signal(SIGCHLD);  // supervisors are watched through their sockets, and need no reaping
    if (Membership::stored_in(home_).controller) relay_.emplace(home_, uplink_, loop);
    for (const AttemptId attempt : spool_.attempts()) {
        agent_.adopt(attempt);
        look_for_supervisor(attempt);
    }
    loop_.after(kTick, [this] { tick(); });
}

// An emulated GPU has whatever load its job says it has, so that a rehearsal shows some.
std::optional<GpuSample> AgentServer::sample(const std::string& gpu) {
    constexpr std::string_view kEmulated = "GPU-emulated-";
    if (!gpu.starts_with(kEmulated)) return probe_.sample(gpu);
    const std::string path = resolve_path(home_.load_folder(), gpu.substr(kEmulated.size()));
    const Strings words =
        items(is_regular_file(path) ? try_read_file(path).value_or("") : "", " \n");
    const auto busy = words.size() == 2 ? to_number(words[0]) : std::nullopt;
    if (!busy || *busy > 100) return std::nullopt;
    return GpuSample{static_cast<int>(*busy), to_number(words[1]).value_or(0)};
}

void AgentServer::on_order(const Order& order) {
    const auto* configure = std::get_if<Configure>(&order);
    if (configure == nullptr) return agent_.ordered(order, now());
    probe_.configure(configure->declared, configure->rules);
    agent_.configure(configure->rules.idle);
    health_.configure(configure->declared.role == Role::login ? Hooks{} : configure->rules.hooks);
    tunnel_listener_.configure(*configure, uplink_.own_host());
    if (relay_) install_site_files(home_, configure->commands, configure->lsf);
    agent_.refresh_hardware();
}

// The socket is made and connected here and then handed over, so there is no moment at which a
// supervisor exists that a later agent could not find.
void AgentServer::start_supervisor(const Launch& launch) {
    const AttemptId attempt = attempt_of(launch.view.job);
    const Fd listener = listen_at(spool_.socket(attempt));
    Fd socket = connect_to(spool_.socket(attempt));
    const Fd orders(memfd_create("launch", MFD_CLOEXEC));
    if (!socket || !orders || !write_all(orders.get(), encode(launch)) ||
        lseek(orders.get(), 0, SEEK_SET) != 0) {
        fail_errno("prepare the job's supervisor");
    }
    spawn({supervisor_program_, home_.root()},
          {.descriptors = {{kLaunchFd, orders.get()}, {kListenerFd, listener.get()}},
           .own_session = true});
    attach(attempt, std::move(socket));
}

void AgentServer::attach(AttemptId attempt, Fd socket) {
    supervisors_[attempt] =
        loop_.open(std::move(socket),
                   {.on_message =
                        [this](const LinkPtr&, std::string_view message) {
                            agent_.supervisor_reported(decode<Report>(message), now());
                        },
                    .on_close = [this, attempt](const LinkPtr&,
                                                const Error&) { look_for_supervisor(attempt); }},
                   nullptr);
}

void AgentServer::look_for_supervisor(AttemptId attempt) {
    supervisors_.erase(attempt);
    if (Fd socket = connect_to(spool_.socket(attempt))) return attach(attempt, std::move(socket));
    // Any other error, such as running out of descriptors, says nothing about the supervisor.
    if (errno != ECONNREFUSED && errno != ENOENT)
        return loop_.after(kTick, [=, this] { look_for_supervisor(attempt); });
    agent_.supervisor_gone(attempt, spool_.read_claim(attempt), now());
}

void AgentServer::send_to_supervisor(AttemptId attempt, const Order& order) {
    if (const auto found = supervisors_.find(attempt); found != supervisors_.end())
        found->second->send(encode(order));
}

bool AgentServer::kill_leftovers(const Report& last_known) {
    log_warning(formatted("job {} has lost its supervisor", last_known.attempt.job));
    if (!last_known.traces) return true;  // it had started nothing
    if (!kill_by_traces(*last_known.traces)) return false;
    JobCgroup(last_known.traces->cgroups).remove();
    remove_folders(spool_.folder(last_known.attempt), *last_known.traces, kRemovalTimeout);
    return true;
}

void AgentServer::discard(AttemptId attempt) {
    if (const auto link = supervisors_.extract(attempt)) link.mapped()->close();
    spool_.discard(attempt);
}

void AgentServer::tick() {
    uplink_.tick();
    health_.tick();
    agent_.tick(now());
    loop_.after(kTick, [this] { tick(); });
}

}  // namespace berth::node
