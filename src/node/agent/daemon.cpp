#include "node/agent/daemon.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "base/paths.h"
#include "config/setup/site_files.h"
#include "node/cgroups/job_cgroup.h"
#include "node/supervisor/folders.h"
#include "node/supervisor/signalling.h"
#include "os/files.h"
#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth::node {
namespace {

constexpr Millis kHealthTick{1000};
constexpr Millis kLeftoverRemovalTimeout{200};

}  // namespace

AgentDaemon::AgentDaemon(Home home, const std::string& node, Loop& loop)
    : home_(std::move(home)),
      loop_(loop),
      spool_(home_.spool(node)),
      dialer_(home_, loop),
      health_(node, loop,
              [this](std::string problem) { server_.health_checked(std::move(problem)); }),
      tunnel_listener_(home_, node, loop),
      server_(node, *this, loop) {
    if (dialer_.is_remote()) relay_.emplace(home_, dialer_, loop);
    check_health();
}

void AgentDaemon::check_health() {
    health_.tick();
    loop_.after(kHealthTick, [this] { check_health(); });
}

void AgentDaemon::configure(const Configure& configure) {
    probe_.configure(configure.declared, configure.rules);
    health_.configure(configure.declared.role == Role::login ? Hooks{} : configure.rules.hooks);
    tunnel_listener_.configure(configure, dialer_.own_host());
    if (relay_) install_site_files(home_, configure.commands, configure.lsf);
}

void AgentDaemon::on_controller_lost() {
    if (relay_) relay_->drop_all();
}

// An emulated GPU has whatever load its job says it has, so that the live views have something to
// show.
std::optional<GpuSample> AgentDaemon::sample(const std::string& gpu) {
    constexpr std::string_view kEmulated = "GPU-emulated-";
    if (!gpu.starts_with(kEmulated)) return probe_.sample(gpu);
    const std::string path = resolve_path(home_.load_folder(), gpu.substr(kEmulated.size()));
    const Strings words =
        items(is_regular_file(path) ? try_read_file(path).value_or("") : "", " \n");
    const auto busy = words.size() == 2 ? to_number(words[0]) : std::nullopt;
    if (!busy || *busy > 100) return std::nullopt;
    return GpuSample{static_cast<int>(*busy), to_number(words[1]).value_or(0)};
}

// The socket is made and connected here and then handed over, so there is no moment at which a
// supervisor exists that a later agent could not find.
LinkPtr AgentDaemon::start_supervisor(const Launch& launch, LinkHandlers handlers) {
    const AttemptId attempt = attempt_of(launch.view.job);
    const Fd listener = listen_at(spool_.socket(attempt));
    Fd socket = connect_to(spool_.socket(attempt));
    const Fd orders(memfd_create("launch", MFD_CLOEXEC));
    if (!socket || !orders || !write_all(orders.get(), encode(launch)) ||
        lseek(orders.get(), 0, SEEK_SET) != 0)
        fail_errno("prepare the job's supervisor");

    spawn({supervisor_program_, home_.root()},
          {.descriptors = {{kLaunchFd, orders.get()}, {kListenerFd, listener.get()}},
           .own_session = true});
    return loop_.open(std::move(socket), std::move(handlers), nullptr);
}

SupervisorContact AgentDaemon::connect_to_supervisor(AttemptId attempt, LinkHandlers handlers) {
    Fd socket = connect_to(spool_.socket(attempt));
    if (!socket) return {.is_dead = errno == ECONNREFUSED || errno == ENOENT};
    return {.link = loop_.open(std::move(socket), std::move(handlers), nullptr)};
}

bool AgentDaemon::kill_leftovers(AttemptId attempt, const Traces& traces) {
    if (!kill_by_traces(traces)) return false;
    JobCgroup(traces.cgroups).remove();
    remove_folders(spool_.folder(attempt), traces, kLeftoverRemovalTimeout);
    return true;
}

}  // namespace berth::node
