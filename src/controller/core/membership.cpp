// Which nodes the cluster has, and whether they are in service.
#include <algorithm>

#include "base/format.h"
#include "base/suggest.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"

namespace berth::controller {
namespace {

bool has_jobs(const State& state, const std::string& node) {
    return std::ranges::any_of(
        state.on_nodes(), [&](JobId id) { return state.job(id).open_part_on(node).has_value(); });
}

void check_operation(State& state, Operation operation, const std::string& name) {
    const Node* node = state.find_node(name);
    if (node == nullptr) {
        fail(Code::unknown_host, "there is no node " + in_quotes(name),
             suggestion(name, names_in(state.nodes())));
    }
    if (operation == Operation::declare_dead && node->online) {
        fail(Code::wrong_state, name + " is in contact, so it is not dead",
             "to keep jobs off it: berth drain " + name);
    }
    if (operation != Operation::remove) return;
    if (node->key.empty()) {
        fail(Code::wrong_state, name + " has not joined; it is here because the site declares it",
             "take it out of the site file, and run: berth reload");
    }
    if (has_jobs(state, name)) {
        fail(Code::wrong_state, name + " still has jobs",
             node->online ? "drain it, and let them end or cancel them"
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

}  // namespace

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
    const Node* known = state.find_node(node);
    const bool taken = known != nullptr && (known->key.empty() ? known->online : known->key != key);
    if (taken) {
        fail(Code::conflict, "the cluster already has a node " + in_quotes(node),
             formatted("join with --name, or have an operator run: berth remove {}", node));
    }
    Node member = known == nullptr ? Node{.name = node} : *known;
    member.role = role;
    member.key = key;
    state.save(member);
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
            std::erase_if(node.hardware.gpus,
                          [](const Gpu& gpu) { return gpu.fault == kMissingGpu; });
            state.save(node);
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

Configure configuration_for(const State& state, const std::string& node) {
    const DeclaredNode* declared = state.site().find_node(node);
    Configure configure{.declared = declared == nullptr ? DeclaredNode{.name = node} : *declared,
                        .rules = state.site().rules,
                        .commands = state.site().commands,
                        .networks = state.site().networks,
                        .lsf = state.site().lsf,
                        .barred_addresses = state.barred_addresses()};
    configure.declared.role = state.find_node(node)->role;
    return configure;
}

}  // namespace berth::controller
