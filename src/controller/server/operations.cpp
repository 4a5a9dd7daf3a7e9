// What operators ask of the controller, and the record of it.
#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "controller/core/controller.h"
#include "controller/core/host_access.h"
#include "controller/server/server.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

void require_short(const std::string& reason) {
    constexpr std::size_t kLongestReason = 500;
    if (reason.size() > kLongestReason)
        fail(Code::too_large, "the text is too long",
             formatted("shorten it to {} bytes", kLongestReason));
}

void require_certain(const NameQuestion& group, const NameAnswer& answer) {
    if (answer.exists || answer.result == NameAnswer::Result::complete) return;
    fail(Code::unreachable,
         formatted("the group {} is not found, and a source of the name service is down",
                   in_quotes(group.name)),
         "check the name, or try again when LDAP, sssd or nslcd answers");
}

// Operations on nodes have events of their own.
bool concerns_everyone(Operation operation) {
    return operation == Operation::reload || operation == Operation::reserve ||
           operation == Operation::unreserve || operation == Operation::set_queue_state ||
           operation == Operation::set_notice || operation == Operation::cancel_reboot ||
           operation == Operation::hand_over;
}

// Whether the request's effect is there already, for the operations that fail when done twice.
bool is_done_already(const State& state, const AdminRequest& request) {
    const auto has_joined = [&](const std::string& name) {
        const Node* node = state.find_node(name);
        return node != nullptr && !node->key.empty();
    };
    const Strings& nodes = request.nodes;
    switch (request.operation) {
    case Operation::remove: return std::ranges::none_of(nodes, has_joined);
    case Operation::rename:
        return nodes.size() == 2 && !has_joined(nodes[0]) && has_joined(nodes[1]);
    case Operation::unreserve:
        return find_named(state.reservations(), request.reservation.name) == nullptr;
    default: return false;
    }
}

std::string describe_operation(const AdminRequest& request) {
    const std::string nodes = request.nodes.empty() ? "every node" : compress_hosts(request.nodes);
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
    case Operation::invite_replacement:
        return formatted("invite a host to replace {} for {}", nodes,
                         format_duration(request.lifetime));
    case Operation::reboot: return formatted("reboot {}: {}", nodes, request.reboot.reason);
    case Operation::cancel_reboot: return "cancel the reboot of " + nodes;
    case Operation::rename: return "rename " + join(request.nodes, " to ");
    case Operation::hand_over: return "hand over to " + nodes;
    case Operation::snapshot: return request.is_scheduled ? "scheduled backup" : "backup";
    case Operation::reserve:
        return formatted("reserve {} as {}, from {} until {}",
                         request.reservation.nodes.empty()
                             ? "every node"
                             : compress_hosts(request.reservation.nodes),
                         request.reservation.name, format_utc_time(request.reservation.from),
                         format_utc_time(request.reservation.until));
    case Operation::unreserve: return "unreserve " + request.reservation.name;
    case Operation::review_site: return "review the site in " + request.file;
    case Operation::set_notice:
        return request.text.empty() ? "clear the notice" : "give notice: " + request.text;
    case Operation::set_queue_state: {
        const auto state = static_cast<std::size_t>(request.queue_state);
        return formatted("set queue {} to {}: {}", join(request.queues, ","),
                         state < kQueueStates.size() ? kQueueStates.at(state) : "?", request.text);
    }
    }
    fail(Code::unsupported, "this controller does not know that operation");
}

}  // namespace

std::optional<Done> ControllerServer::handle(const Asker& asker, const AdminRequest& request) {
    const std::string action = describe_operation(request);
    if (request.repeated && is_done_already(state(), request)) return Done{};
    if (request.operation == Operation::snapshot) {
        audit(state(), asker.caller, action);
        take_snapshot(asker, request.is_scheduled);
        return kRepliesItself;
    }

    if (request.operation == Operation::review_site) {
        const Site site = host_.parse_site(request.text, request.file);
        require_right_to_load(asker, site);
        check_site_change(state(), site);
        return host_.review_site(site);
    }

    const NameCache::Questions groups = callers_.new_groups_in(people_named_in(request));
    if (groups.empty()) return operate_and_audit(asker, request);
    operate_with_new_groups(asker, request, groups);
    return kRepliesItself;
}

People ControllerServer::people_named_in(const AdminRequest& request) const {
    if (request.operation == Operation::reserve) return request.reservation.users;
    if (request.operation != Operation::reload) return {};
    return host_.parse_site(request.text, request.file).everyone_named();
}

// A backup holds the authority's key and every job's environment, which operators may not read. So
// they may not say where backups go, nor have the old ones removed.
void ControllerServer::require_right_to_load(const Asker& asker, const Site& site) {
    if (site.backups == state().site().backups || asker.caller.user.uid == host_.owner()) return;
    fail(Code::denied, "only root may change [backups]", "leave that table as it is, or ask root");
}

Done ControllerServer::operate_and_audit(const Asker& asker, const AdminRequest& request) {
    if (request.operation == Operation::reload)
        require_right_to_load(asker, host_.parse_site(request.text, request.file));
    Done done = operate(request, asker.caller.user.name);
    if (concerns_everyone(request.operation)) {
        state().record({.kind = Event::Kind::operation,
                        .by = asker.caller.user.name,
                        .text = describe_operation(request)});
    }
    audit(state(), asker.caller, describe_operation(request));
    callers_.note_named_groups(state());
    return done;
}

// A job knows only those of its owner's groups that were named when it was submitted. So the
// unfinished jobs are given the new groups first, or a limit on one would let them all through.
void ControllerServer::operate_with_new_groups(const Asker& asker, const AdminRequest& request,
                                               const NameCache::Questions& groups) {
    NameCache::Questions questions = groups;
    for (const uid_t owner : state().owners()) questions.push_back(NameQuestion::of_uid(owner));

    const auto go_on = [=, this](const std::optional<Error>& error) {
        if (error) fail(*error);
        for (const NameQuestion& group : groups) require_certain(group, *names_.find(group));
        callers_.add_named_groups(groups);
        in_stretches(asker, [=, reached = std::make_shared<JobId>(0), this] {
            *reached = owner_check_.add_groups(*reached);
            if (*reached != 0) return true;
            commits_.reply_after_commit(asker.link,
                                        encode(Reply(operate_and_audit(asker, request))));
            return false;
        });
    };
    requests_.note_obstacle(*asker.request, OpenRequest::Obstacle::name_service);
    names_.is_ready(questions);
    names_.await(questions, [open = asker.request, go_on, this](const std::optional<Error>& error) {
        in_turn(open, [go_on, error] { go_on(error); });
    });
}

void ControllerServer::take_snapshot(const Asker& asker, bool is_scheduled) {
    const auto copy = host_.store().begin_snapshot(host_.snapshot_path(is_scheduled));
    in_stretches(asker, [copy, link = asker.link, this] {
        if (host_.store().has_changes()) commits_.commit_now();
        const bool has_more = copy->go_on();
        if (!has_more) commits_.reply_when_safe(link, encode(Reply(Done{})));
        return has_more;
    });
}

Done ControllerServer::invite(const AdminRequest& request) {
    const ClusterAuthority* authority = host_.authority();
    if (authority == nullptr)
        fail(Code::unsupported, "this cluster is for one machine",
             "let others join it with: berth init");

    Invitation invitation;
    if (request.operation == Operation::invite_login) invitation.role = Role::login;
    if (request.operation == Operation::invite_replacement) {
        if (request.nodes.size() != 1) fail(Code::usage, "name one node to replace");
        const Node& node = require_replaceable(state(), request.nodes[0]);
        invitation = {.role = node.role, .replaces = node.name};
    }
    return {.text = authority->invite(invitation, request.lifetime, controller_addresses(state()))};
}

Findings ControllerServer::rename(const AdminRequest& request, const std::string& by) {
    if (request.nodes.size() != 2) fail(Code::usage, "name a node, and its new name");
    const std::string& old_name = request.nodes[0];
    const std::string& name = request.nodes[1];
    check_node_name(name, host_.name());
    const Node& node = require_node(state(), old_name);
    if (name == old_name) return {};
    if (!node.key.empty() && node.boot_id.empty()) {
        fail(Code::wrong_state, formatted("{} has no agent that can take a new name", old_name),
             "install this release of berth there, and run: berth up");
    }

    Findings findings = rename_node(state(), old_name, name, by);
    agents_.disconnect(old_name);
    return findings;
}

void ControllerServer::hand_over(const AdminRequest& request) {
    if (!succession_)
        fail(Code::unsupported, "this cluster has no standby",
             "see administrators/standby.md in the manual");
    if (request.nodes.size() != 1) fail(Code::usage, "name one controller to hand over to");
    succession_->hand_over_soon(request.nodes[0]);
}

void ControllerServer::remove_nodes(const AdminRequest& request, const std::string& by) {
    operate_on_nodes(state(), request, by, now());
    if (succession_) {
        for (const std::string& node : request.nodes) succession_->remove(node);
    }
    // A removed node must not come back with the token that it joined by.
    if (const ClusterAuthority* authority = host_.authority())
        authority->invitations().withdraw_all();
}

Done ControllerServer::operate(const AdminRequest& request, const std::string& by) {
    switch (request.operation) {
    case Operation::reload: return {.findings = reload(request)};
    case Operation::reserve:
        return {.findings = reserve_nodes(state(), request.reservation, now())};
    case Operation::unreserve: unreserve_nodes(state(), request.reservation.name); break;
    case Operation::snapshot:
    case Operation::review_site: break;
    case Operation::hand_over: hand_over(request); break;
    case Operation::remove: remove_nodes(request, by); break;
    case Operation::set_notice:
        require_short(request.text);
        state().set_notice(request.text);
        break;
    case Operation::set_queue_state:
        require_short(request.text);
        operate_on_queues(state(), request);
        break;
    case Operation::invite_compute:
    case Operation::invite_login:
    case Operation::invite_replacement: return invite(request);
    case Operation::rename: return {.findings = rename(request, by)};
    case Operation::reboot:
        require_short(request.reboot.reason);
        plan_reboots(state(), request, by, now());
        break;
    case Operation::cancel_reboot: cancel_reboots(state(), request); break;
    case Operation::drain:
    case Operation::resume:
    case Operation::declare_dead:
        require_short(request.text);
        operate_on_nodes(state(), request, by, now());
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
