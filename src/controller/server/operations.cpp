// What operators ask of the controller, and the record of it.
#include "base/format.h"
#include "base/host_list.h"
#include "controller/core/controller.h"
#include "controller/server/server.h"
#include "protocol/codec/codec.h"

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

}  // namespace

std::optional<Done> ControllerServer::handle(const Asker& asker, const AdminRequest& request) {
    const std::string action = describe_operation(request);
    if (request.operation == Operation::snapshot) {
        audit(state(), asker.caller, action);
        take_snapshot(asker);
        return kRepliesItself;
    }

    Done done = operate(request);
    audit(state(), asker.caller, action);

    const NameCache::Questions before = callers_.named_groups();
    callers_.note_named_groups(state());
    if (callers_.named_groups() != before) owner_check_.start();
    return done;
}

void ControllerServer::take_snapshot(const Asker& asker) {
    const auto copy = host_.store().begin_snapshot(host_.snapshot_path());
    in_stretches(asker, [copy, link = asker.link, this] {
        if (host_.store().has_changes()) commits_.commit_now();
        const bool has_more = copy->go_on();
        if (!has_more) commits_.reply_when_safe(link, encode(Reply(Done{})));
        return has_more;
    });
}

Done ControllerServer::operate(const AdminRequest& request) {
    const ClusterAuthority* authority = host_.authority();
    switch (request.operation) {
    case Operation::reload: return {.findings = reload(request)};
    case Operation::reserve:
        return {.findings = reserve_nodes(state(), request.reservation, now())};
    case Operation::unreserve: unreserve_nodes(state(), request.reservation.name); break;
    case Operation::snapshot: break;
    case Operation::invite_compute:
    case Operation::invite_login: {
        if (authority == nullptr)
            fail(Code::unsupported, "this cluster is for one machine",
                 "let others join it with: berth init");
        const Role role =
            request.operation == Operation::invite_login ? Role::login : Role::compute;
        return {.text = authority->invite(role, request.lifetime)};
    }
    case Operation::drain:
    case Operation::resume:
    case Operation::remove:
    case Operation::declare_dead:
        if (request.text.size() > kLongestReason)
            fail(Code::too_large, "the reason is too long",
                 formatted("shorten it to {} bytes", kLongestReason));
        operate_on_nodes(state(), request, now());
        // A removed node must not come back with the token that it joined by.
        if (request.operation == Operation::remove && authority != nullptr)
            authority->invitations().withdraw_all();
        break;
    }
    return {};
}

// The site file is not part of the store's transaction. It is written before the State changes, so
// a rollback or a crash reads the new site, and a failure to write it changes nothing.
Findings ControllerServer::reload(const AdminRequest& request) {
    Site site = host_.parse_site(request.text, request.file);
    check_site_change(state(), site);
    Findings findings = host_.store_site(request.text, request.file);
    change_site(state(), std::move(site));
    return findings;
}

}  // namespace berth::controller
