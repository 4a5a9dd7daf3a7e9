#include "controller/server/daemon.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "config/setup/site_files.h"
#include "controller/server/helper_run.h"
#include "model/rule_id.h"
#include "node/supervisor/hooks.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/log.h"
#include "os/process.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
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

std::unique_ptr<ClusterAuthority> authority_of(const Home& home, const Home& state_home) {
    const std::optional<Address> listen = Membership::stored_in(home).listen;
    if (!listen) return nullptr;
    return std::make_unique<ClusterAuthority>(state_home, *listen);
}

// The end-to-end tests set this variable. The check takes time in proportion to the queue.
CommitLoop::Options options_from_environment() {
    constexpr std::size_t kMostCheckedJobs = 500;
    return {.checks_up_to = own_variable("BERTH_CHECK_INVARIANTS").empty() ? 0 : kMostCheckedJobs};
}

// What a valid site file does to this host that its writer may not have meant.
Findings surprises(const Site& before, const Site& site, bool is_shared) {
    Findings findings;
    const auto is_login_here = [host = host_name()](const DeclaredNode& node) {
        return node.name == host && node.role == Role::login;
    };
    // One of several controllers keeps its role when the site no longer names it.
    const bool keeps_role = is_shared && site.find_node(host_name()) == nullptr;
    if (!keeps_role && std::ranges::any_of(before.nodes, is_login_here) &&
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

ControllerDaemon::ControllerDaemon(Home home, Loop& loop, std::optional<Term> term)
    : home_(std::move(home)),
      term_(std::move(term)),
      state_home_(term_ ? term_->folder.home() : home_),
      setup_(Setup::stored_in(state_home_)),
      loop_(loop),
      store_(checked_database(state_home_), state_home_.commit_mark(), confirmation()),
      headroom_(state_home_.state_folder()),
      authority_(authority_of(home_, state_home_)),
      name_helpers_(loop),
      mailer_(loop),
      user_helpers_(home_, loop),
      hook_runner_(home_, loop),
      server_(*this, loop, options_from_environment()) {
    if (authority_) listen_for_other_hosts();
    // Where there are standbys, this host's agent serves its commands, as on any other host.
    if (!term_) listen_on_this_host();
}

std::function<void()> ControllerDaemon::confirmation() const {
    if (!term_) return {};
    return [&leadership = term_->leadership] { leadership.confirm(); };
}

void ControllerDaemon::listen_for_other_hosts() {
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

void ControllerDaemon::listen_on_this_host() {
    const Site& site = server_.state().site();
    install_site_files(home_, site.commands, site.lsf);

    loop_.accept(listen_at(home_.agent_socket()), [this](Fd socket) {
        if (peer_of(socket).uid != geteuid()) return;
        server_.accept_host({}, [&](LinkHandlers handlers) {
            return loop_.open(std::move(socket), std::move(handlers), nullptr);
        });
    });

    loop_.accept(listen_for_commands(home_), [this](Fd socket) {
        const Peer peer = peer_of(socket);
        server_.accept_command({.uid = peer.uid, .gid = peer.gid}, [&](LinkHandlers handlers) {
            return loop_.open(std::move(socket), std::move(handlers), nullptr);
        });
    });
}

std::string ControllerDaemon::name() const {
    return term_ ? term_->leadership.name() : host_name();
}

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
    return {.text = setup_.text.value_or(""),
            .findings = surprises(setup_.site(), site, term_.has_value())};
}

Findings ControllerDaemon::store_site(const std::string& text, const std::string& file) {
    const Setup setup = setup_with(text, file);
    const Site site = setup.site();
    if (term_) {
        SharedFolder& folder = term_->folder;
        confirm_lead();
        folder.replace_file(state_home_.site_source(), file);
        folder.replace_file(state_home_.site_file(), text);
    } else {
        setup.store_in(home_);
        // Otherwise the next `berth up` has agents to start or stop.
        if (setup.local_nodes() == setup_.local_nodes()) setup.mark_running_in(home_);
        install_site_files(home_, site.commands, site.lsf);
    }
    setup_ = setup;
    return surprises(server_.state().site(), site, term_.has_value());
}

// A scheduled backup is always copied on by this host, so its snapshot need not cross a network.
std::string ControllerDaemon::snapshot_path(bool is_scheduled) const {
    return is_scheduled ? home_.scheduled_snapshot() : state_home_.snapshot();
}

// notify/delivery.h is the helper's side.
void ControllerDaemon::deliver(const Delivery& delivery, OnDelivery on_result) {
    // Longer than the helper allows for the job's logs and for curl together.
    constexpr Seconds kDeliveryTimeout{45};
    run_helper(home_, loop_,
               {.subject = "the delivery",
                .words = {"notify"},
                .message = encode(delivery),  // not as arguments, which every user can see
                .timeout = kDeliveryTimeout,
                .on_result = std::move(on_result)});
}

// admin/scheduled_backup.h is the helper's side.
void ControllerDaemon::start_backup(const Site& site, OnBackup on_result) {
    const BackupSchedule& schedule = site.backups;
    if (!backup_helper_.expired()) {
        const Error stuck{.code = Code::try_again,
                          .message = "an earlier backup is stuck and cannot be killed",
                          .fix = "see whether its file system has hung"};
        loop_.post([stuck, on_result = std::move(on_result)] { on_result(stuck); });
        return;
    }
    backup_helper_ = run_helper(home_, loop_,
                                {.subject = "the backup",
                                 .words = {"scheduled-backup", state_home_.root(), site.name,
                                           schedule.folder, std::to_string(schedule.keep)},
                                 .timeout = schedule.timeout,
                                 .on_result = std::move(on_result)});
}

void ControllerDaemon::write_audit_log(const Strings& lines) {
    std::string text;
    for (const auto& line : lines)
        text += formatted("{} {}\n", format_utc_time(now()), printable(line));
    rotate_if_full(state_home_.audit_log());
    const Fd file = Fd::try_open(state_home_.audit_log(), O_WRONLY | O_CREAT | O_APPEND);
    if (!file || !write_all(file.get(), text) || fdatasync(file.get()) != 0)
        log_warning("cannot write the audit log: " + text);
}

}  // namespace berth::controller
