#include "controller/server/daemon.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "config/setup/site_files.h"
#include "model/rule_id.h"
#include "node/supervisor/hooks.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/log.h"
#include "os/process.h"
#include "os/system.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"

namespace berth::controller {
namespace {

// The headroom's file is made after the database. So if it is there, a new database would hide a
// loss.
std::string checked_database(const Home& home) {
    const bool has_run_before = exists(home.state_folder() + "/reserve");
    if (!has_run_before || size_of(home.database()) > 0) return home.database();
    fail(Code::bad_state,
         formatted("'{}' is missing or empty, though this cluster has run before", home.database()),
         how_to_restore(home.database()));
}

std::unique_ptr<ClusterAuthority> authority_of(const Home& home, const Membership& membership) {
    if (!membership.listen) return nullptr;
    return std::make_unique<ClusterAuthority>(home, *membership.listen);
}

// The end-to-end tests set this variable. The check takes time in proportion to the queue.
CommitLoop::Options options_from_environment() {
    constexpr std::size_t kMostCheckedJobs = 500;
    return {.checks_up_to = own_variable("BERTH_CHECK_INVARIANTS").empty() ? 0 : kMostCheckedJobs};
}

// What a valid site file does to this host that its writer may not have meant.
Findings surprises(const Site& before, const Site& site) {
    Findings findings;
    const auto is_login_here = [host = host_name()](const DeclaredNode& node) {
        return node.name == host && node.role == Role::login;
    };
    if (std::ranges::any_of(before.nodes, is_login_here) &&
        std::ranges::none_of(site.nodes, is_login_here)) {
        findings.push_back({rule_name(RuleId::no_longer_login), Severity::warning, 0,
                            host_name() + " is no longer a login node",
                            R"(to keep jobs off it, give it role = "login" under [[nodes]])"});
    }
    const Hooks& hooks = site.rules.hooks;
    for (const std::string& hook :
         {hooks.prolog, hooks.epilog, hooks.health_check, hooks.reboot, hooks.submit}) {
        const std::string fault = hook.empty() ? "" : node::why_hook_is_unsafe(hook);
        if (fault.empty()) continue;
        findings.push_back({rule_name(RuleId::unsafe_hook), Severity::warning, 0,
                            formatted("on this host, {} {}", hook, fault),
                            "wherever it runs, it must be writable by berth's user alone"});
    }
    return findings;
}

}  // namespace

ControllerDaemon::ControllerDaemon(Home home, Setup setup, Loop& loop)
    : home_(std::move(home)),
      setup_(std::move(setup)),
      loop_(loop),
      store_(checked_database(home_), home_.commit_mark()),
      headroom_(home_.state_folder()),
      authority_(authority_of(home_, setup_.membership)),
      name_helpers_(loop),
      mailer_(loop),
      user_helpers_(home_, loop),
      hook_runner_(home_, loop),
      server_(*this, loop, options_from_environment()) {
    const Site& site = server_.state().site();
    install_site_files(home_, site.commands, site.lsf);
    listen();
}

void ControllerDaemon::listen() {
    loop_.accept(listen_at(home_.agent_socket()), [this](Fd socket) {
        if (peer_of(socket).uid != geteuid()) return;
        server_.accept_host({}, [&](LinkHandlers handlers) {
            return loop_.open(std::move(socket), std::move(handlers), nullptr);
        });
    });

    if (authority_) {
        const auto context = tls::Context::for_controller(authority_->keys());
        loop_.accept(listen_on(authority_->listen()), [this, context](Fd socket) {
            const AgentLinks::Origin origin{.address = peer_address(socket).host,
                                            .own_host = own_address(socket).host};
            // An empty address would pass for this host's own.
            if (origin.address.empty()) return;
            tune_connection(socket);
            server_.accept_host(origin, [&](LinkHandlers handlers) {
                return loop_.open(std::move(socket), std::move(handlers), context.start());
            });
        });
    }

    loop_.accept(listen_for_commands(home_), [this](Fd socket) {
        const Peer peer = peer_of(socket);
        server_.accept_command({.uid = peer.uid, .gid = peer.gid}, [&](LinkHandlers handlers) {
            return loop_.open(std::move(socket), std::move(handlers), nullptr);
        });
    });
}

std::string ControllerDaemon::name() const { return host_name(); }

uid_t ControllerDaemon::owner() const { return geteuid(); }

std::size_t ControllerDaemon::most_descriptors() const {
    return static_cast<std::size_t>(soft_limit(RLIMIT_NOFILE));
}

void ControllerDaemon::store_histories() {
    try {
        for (const auto& [job, history] : server_.state().histories()) store_.put(job, history);
        if (store_.has_changes()) store_.commit();
    } catch (const Failure& failure) {
        log_warning("the running jobs' latest samples are lost: " + printable(failure.what()));
        store_.roll_back();
    }
}

void ControllerDaemon::commit() {
    headroom_.lend_to([this] { store_.commit(); });
}

void ControllerDaemon::roll_back() {
    headroom_.give_up();
    store_.roll_back();
}

Setup ControllerDaemon::setup_with(const std::string& text, const std::string& file) const {
    Setup setup = setup_;
    setup.text = text;
    setup.file = file;
    return setup;
}

Site ControllerDaemon::parse_site(const std::string& text, const std::string& file) const {
    return setup_with(text, file).site();
}

Done ControllerDaemon::review_site(const Site& site) const {
    return {.text = setup_.text.value_or(""), .findings = surprises(setup_.site(), site)};
}

Findings ControllerDaemon::store_site(const std::string& text, const std::string& file) {
    const Setup setup = setup_with(text, file);
    setup.store_in(home_);
    // Otherwise the next `berth up` has agents to start or stop.
    if (setup.local_nodes() == setup_.local_nodes()) setup.mark_running_in(home_);
    setup_ = setup;

    const Site site = setup_.site();
    install_site_files(home_, site.commands, site.lsf);
    return surprises(server_.state().site(), site);
}

void ControllerDaemon::write_audit_log(const Strings& lines) {
    std::string text;
    for (const auto& line : lines)
        text += formatted("{} {}\n", format_utc_time(now()), printable(line));
    rotate_if_full(home_.audit_log());
    const Fd file = Fd::try_open(home_.audit_log(), O_WRONLY | O_CREAT | O_APPEND);
    if (!file || !write_all(file.get(), text) || fdatasync(file.get()) != 0)
        log_warning("cannot write the audit log: " + text);
}

}  // namespace berth::controller
