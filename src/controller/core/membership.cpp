// Which nodes the cluster has, and whether they are in service.
#include <algorithm>

#include "base/format.h"
#include "base/suggest.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"
#include "controller/core/gpu_faults.h"
#include "controller/core/host_access.h"

namespace berth::controller {
namespace {

bool has_jobs(const State& state, const std::string& node) {
    return std::ranges::any_of(
        state.on_nodes(), [&](JobId id) { return state.job(id).open_part_on(node).has_value(); });
}

void check_operation(State& state, Operation operation, const std::string& name) {
    const Node& node = require_node(state, name);
    if (operation == Operation::declare_dead && node.online) {
        fail(Code::wrong_state, name + " is in contact, so it is not dead",
             "to keep jobs off it: berth drain " + name);
    }
    if (operation != Operation::remove) return;
    const ControllerInfo* controller = find_named(state.controllers(), name);
    if (controller != nullptr && controller->state == ControllerState::leading)
        fail(Code::wrong_state, name + " is the leader", "first run: berth handover");
    if (node.key.empty()) {
        fail(Code::wrong_state, name + " has not joined; it is here because the site declares it",
             "take it out of the site file, and run: berth reload");
    }
    if (has_jobs(state, name)) {
        fail(Code::wrong_state, name + " still has jobs",
             node.online ? "drain it, and let them end or cancel them"
                         : "once you know that it is off, run: berth declare-dead " + name);
    }
}

void configure_every_node(State& state) {
    for (const Node& node : state.nodes()) {
        if (node.online) state.send(node.name, configuration_for(state, node.name));
    }
}

// A removed host may hold tickets, which are good for as long as their jobs run. Hosts behind one
// gateway share its address, so that stays open while any of them is a member.
void bar_address(State& state, const std::string& address) {
    const bool is_shared =
        std::ranges::find(state.nodes(), address, &Node::last_seen_at) != state.nodes().end();
    if (address.empty() || is_shared) return;
    Strings barred = state.barred_addresses();
    barred.push_back(address);
    state.set_barred_addresses(std::move(barred));
    configure_every_node(state);
}

void require_free_name(const State& state, const std::string& name, const std::string& key) {
    const Node* known = state.find_node(name);
    const bool taken = known != nullptr && (known->key.empty() ? known->online : known->key != key);
    if (!taken) return;
    fail(Code::conflict, "the cluster already has a node " + in_quotes(name),
         formatted("choose another name; if that host has been reinstalled, get its token with: "
                   "berth invite --replace {}",
                   name));
}

void require_renamable(const State& state, const Node& node, const std::string& name) {
    if (is_controller_host(state, node.name)) {
        fail(Code::wrong_state, node.name + " is a controller's host",
             "remove it, and add it again with: berth standby FOLDER --name NAME");
    }
    if (node.key.empty()) {
        fail(Code::wrong_state, node.name + " has not joined; the site file gives it its name",
             "change the name there, and run: berth up --site FILE");
    }
    if (has_jobs(state, node.name))
        fail(Code::wrong_state, node.name + " still has jobs", "drain it, and let them end");
    // The list goes by name, so a host would gain or lose the operators' trust.
    for (const std::string& each : {node.name, name}) {
        if (!is_among(each, state.site().operator_hosts)) continue;
        fail(Code::denied, in_quotes(each) + " is one of the operators' hosts",
             "take it out of operator_hosts until the node has been renamed");
    }
    require_free_name(state, name, node.key);
}

}  // namespace

const Node& require_node(const State& state, const std::string& name) {
    if (const Node* node = state.find_node(name)) return *node;
    fail(Code::unknown_host, "there is no node " + in_quotes(name),
         suggestion(name, names_in(state.nodes())));
}

void note_address(State& state, const std::string& node, const std::string& address) {
    Node member = *state.find_node(node);
    if (member.last_seen_at == address) return;
    member.last_seen_at = address;
    state.save(member);

    Strings barred = state.barred_addresses();
    if (!is_among(address, barred)) return;
    std::erase(barred, address);
    state.set_barred_addresses(std::move(barred));
    configure_every_node(state);
}

void enrol(State& state, const std::string& node, Role role, const std::string& key) {
    require_free_name(state, node, key);
    const auto same_host = std::ranges::find(state.nodes(), key, &Node::key);
    if (same_host != state.nodes().end() && same_host->name != node) {
        // A request to join does not prove that its sender holds the key.
        if (same_host->online || same_host->role != role) {
            fail(Code::conflict, formatted("this host is already the node {}", same_host->name),
                 formatted("ask an operator to run: berth rename {} {}", same_host->name, node));
        }
        rename_node(state, std::string(same_host->name), node, {});
    }

    const Node* known = state.find_node(node);
    Node member = known == nullptr ? Node{.name = node} : *known;
    member.role = role;
    member.key = key;
    state.save(member);
}

void enrol_controller(State& state, const std::string& node, const std::string& key) {
    const Node* known = state.find_node(node);
    Node member = known == nullptr ? Node{.name = node, .role = Role::login} : *known;
    if (const DeclaredNode* declared = state.site().find_node(node)) member.role = declared->role;
    if (known != nullptr && known->key == key && known->role == member.role) return;

    if (member.key != key) state.audit(node + " joined as a controller's host");
    member.key = key;
    state.save(member);
    if (member.online) state.send(node, configuration_for(state, node));
}

void note_controllers(State& state, std::vector<ControllerInfo> controllers) {
    if (controllers == state.controllers()) return;
    const std::vector<Address> before = controller_addresses(state);
    state.set_controllers(std::move(controllers));
    if (controller_addresses(state) != before) configure_every_node(state);
}

const Node& require_replaceable(const State& state, const std::string& node) {
    const Node& known = require_node(state, node);
    if (is_controller_host(state, node)) {
        fail(Code::wrong_state, node + " is a controller's host, and needs no token",
             "on the reinstalled host, run: berth standby FOLDER");
    }
    if (!known.key.empty()) return known;
    fail(Code::wrong_state, node + " has never joined, so there is no host to replace",
         "leave out --replace");
}

void enrol_replacement(State& state, const std::string& node, const std::string& key) {
    Node member = require_replaceable(state, node);
    if (member.key == key) return;
    if (member.online) {
        fail(Code::conflict, formatted("the old {} is still in contact", node),
             "run 'berth down' on it, or wait until 'berth nodes' shows it offline");
    }
    member.key = key;
    state.save(member);
    state.record({.kind = Event::Kind::node_reinstalled, .nodes = {node}});
}

Findings rename_node(State& state, const std::string& old_name, const std::string& name,
                     const std::string& by) {
    require_renamable(state, require_node(state, old_name), name);
    state.rename_node(old_name, name);
    state.record({.kind = Event::Kind::node_renamed,
                  .nodes = {old_name, name},
                  .by = by,
                  .text = formatted("from {} to {}", old_name, name)});

    if (state.site().find_node(old_name) == nullptr) return {};
    return {{.rule = rule_name(RuleId::unknown_name),
             .severity = Severity::warning,
             .message = formatted("the site file still declares {}, with its features and queues",
                                  old_name),
             .fix = formatted("write {} in its place, and run: berth reload", name)}};
}

void operate_on_nodes(State& state, const AdminRequest& request, const std::string& by,
                      Instant now) {
    for (const auto& name : request.nodes) check_operation(state, request.operation, name);
    for (const auto& name : std::set(request.nodes.begin(), request.nodes.end())) {
        Node node = *state.find_node(name);
        const auto record = [&](Event::Kind kind) {
            state.record({.kind = kind, .nodes = {name}, .by = by});
        };
        if (request.operation == Operation::declare_dead) {
            record(Event::Kind::node_declared_dead);
            give_up_parts_on(state, name, "was declared dead", now);
        } else if (request.operation == Operation::remove) {
            record(Event::Kind::node_removed);
            node_left(state, name);
            state.forget_node(name);
            bar_address(state, node.last_seen_at);
        } else if (request.operation == Operation::drain) {
            state.drain(name, request.text, by);
        } else {
            record(Event::Kind::node_resumed);
            node.drained.reset();
            node.drained_by.clear();
            node.drained_at.reset();
            return_gpus_to_service(node);
            state.save(node);
            if (node.online) state.send(name, configuration_for(state, name));
        }
    }
}

void operate_on_queues(State& state, const AdminRequest& request) {
    if (static_cast<std::size_t>(request.queue_state) >= kQueueStates.size())
        fail(Code::unsupported, "this controller does not know that state of a queue");
    for (const auto& name : request.queues) {
        if (state.site().find_queue(name) != nullptr) continue;
        fail({.code = Code::unknown_queue,
              .message = "there is no queue " + in_quotes(name),
              .fix = suggestion(name, names_in(state.site().queues)),
              .subject = name});
    }
    for (const auto& name : request.queues)
        state.set_queue_state(name, request.queue_state, request.text);
}

void check_site_change(const State& state, const Site& site) {
    for (const Node& node : state.nodes()) {
        if (!node.key.empty() || site.find_node(node.name) != nullptr ||
            !has_jobs(state, node.name)) {
            continue;
        }
        fail(Code::bad_site,
             formatted("the node '{}' still has jobs, and the new site lacks it", node.name),
             "drain it and let them finish");
    }
}

void change_site(State& state, Site site) {
    check_site_change(state, site);
    state.set_site(std::move(site));
    configure_every_node(state);
}

std::vector<Address> controller_addresses(const State& state) {
    std::vector<Address> addresses;
    for (const ControllerInfo& controller : state.controllers())
        addresses.push_back(controller.address);
    return addresses;
}

Configure configuration_for(const State& state, const std::string& node) {
    const DeclaredNode* declared = state.site().find_node(node);
    Configure configure{.declared = declared == nullptr ? DeclaredNode{.name = node} : *declared,
                        .rules = state.site().rules,
                        .commands = state.site().commands,
                        .networks = state.site().networks,
                        .lsf = state.site().lsf,
                        .barred_addresses = state.barred_addresses()};
    const Node& known = *state.find_node(node);
    configure.declared.role = known.role;
    configure.is_drained = known.drained.has_value();
    configure.resumes = known.resumes;
    configure.controllers = controller_addresses(state);
    return configure;
}

}  // namespace berth::controller
