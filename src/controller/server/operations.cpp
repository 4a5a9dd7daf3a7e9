// What operators ask of the controller, and the record of it.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "config/setup/site_files.h"
#include "controller/server/server.h"
#include "model/rule_id.h"
#include "node/supervisor/hooks.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/log.h"
#include "os/system.h"

namespace berth::controller {
namespace {

constexpr std::size_t kLongestReason = 500;

std::string describe_operation(const AdminRequest& request) {
    const std::string nodes = compress_hosts(request.nodes);
    switch (request.operation) {
    case Operation::drain: return formatted("drain {}: {}", nodes, request.text);
    case Operation::resume: return "resume " + nodes;
    case Operation::remove: return "remove " + nodes;
    case Operation::declare_dead: return "declare-dead " + nodes;
    case Operation::reload:
        return formatted("reload {} (sha256 {})", request.file, tls::digest(request.text));
    case Operation::invite_compute:
        return "invite compute nodes for " + format_duration(request.lifetime);
    case Operation::invite_login:
        return "invite a login node for " + format_duration(request.lifetime);
    case Operation::snapshot: return "backup";
    case Operation::reserve:
        return formatted("reserve {} as {}, from {} until {}",
                         request.reservation.nodes.empty()
                             ? "every node"
                             : compress_hosts(request.reservation.nodes),
                         request.reservation.name, format_utc_time(request.reservation.from),
                         format_utc_time(request.reservation.until));
    case Operation::unreserve: return "unreserve " + request.reservation.name;
    }
    fail(Code::unsupported, "this controller does not know that operation");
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
    for (const std::string& hook : {hooks.prolog, hooks.epilog, hooks.health_check}) {
        const std::string fault = hook.empty() ? "" : node::why_hook_is_unsafe(hook);
        if (fault.empty()) continue;
        findings.push_back({rule_name(RuleId::unsafe_hook), Severity::warning, 0,
                            formatted("on this host, {} {}", hook, fault),
                            "on each compute node it must be writable by berth's user alone"});
    }
    return findings;
}

}  // namespace

Done ControllerServer::administer(const Caller& caller, const AdminRequest& request) {
    const std::string action = describe_operation(request);
    Done done;
    if (request.operation == Operation::reload) {
        const Site before = state_->site();
        reload(request);
        done.findings = surprises(before, state_->site());
    } else if (request.operation == Operation::snapshot) {
        flush();
        store_.snapshot(home_.snapshot());
    } else if (request.operation == Operation::reserve) {
        done.findings = reserve_nodes(*state_, request.reservation, now());
    } else if (request.operation == Operation::unreserve) {
        unreserve_nodes(*state_, request.reservation.name);
    } else if (request.operation == Operation::invite_compute) {
        done.text = agent_links_.invite(Role::compute, request.lifetime);
    } else if (request.operation == Operation::invite_login) {
        done.text = agent_links_.invite(Role::login, request.lifetime);
    } else if (request.text.size() > kLongestReason) {
        fail(Code::too_large, "the reason is too long",
             formatted("shorten it to {} bytes", kLongestReason));
    } else {
        operate_on_nodes(*state_, request, now());
        // Or the node could come back with the token that it joined by.
        if (request.operation == Operation::remove) Invitations(home_).withdraw_all();
    }
    audit(*state_, caller, action);
    return done;
}

void ControllerServer::reload(const AdminRequest& request) {
    Setup setup = setup_;
    setup.text = request.text;
    setup.file = request.file;
    const bool same_agents = setup.local_nodes() == setup_.local_nodes();
    change_site(*state_, setup.site());
    try {
        setup.store_in(home_);
        // Otherwise the next `berth up` has agents to start or stop.
        if (same_agents) setup.mark_running_in(home_);
    } catch (const Failure&) {
        change_site(*state_, setup_.site());
        throw;
    }
    setup_ = setup;
    install_site_files(home_, state_->site().commands, state_->site().lsf);
}

void ControllerServer::write_audit_log(const Strings& lines) const {
    if (lines.empty()) return;
    std::string text;
    for (const auto& line : lines)
        text += formatted("{} {}\n", format_utc_time(now()), printable(line));
    const Fd file = Fd::try_open(home_.audit_log(), O_WRONLY | O_CREAT | O_APPEND);
    if (!file || !write_all(file.get(), text) || fdatasync(file.get()) != 0) {
        log_warning("cannot write the audit log: " + text);
    }
}

}  // namespace berth::controller
