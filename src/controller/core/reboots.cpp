// Reboots nodes as each falls idle, and returns them to service.
//
//   planned --the last job ends--> ordered --the agent greets with another boot id--> in service
//                                     |
//                                     +--the hook fails, or the node is still up--> drained
//
// A node that is slow to come back is only out of contact, and returns whenever it does.
#include "base/format.h"
#include "controller/core/controller.h"
#include "controller/core/gpu_faults.h"

namespace berth::controller {
namespace {

Strings nodes_named_in(const State& state, const AdminRequest& request) {
    Strings names = request.nodes;
    for (const Node& node : state.nodes()) {
        if (request.nodes.empty() && node.role == Role::compute && node.online)
            names.push_back(node.name);
    }
    for (const std::string& name : names) require_node(state, name);
    return names;
}

void require_way_to_reboot(const State& state) {
    const NodeRules& rules = state.site().rules;
    if (!rules.hooks.reboot.empty() || (!rules.emulate && state.owner() == 0)) return;
    fail(Code::unsupported,
         rules.emulate ? "an emulated node cannot be rebooted"
                       : "berth is not running as root, so it cannot reboot a node",
         "name a program that does it, as reboot under [hooks] in the site file");
}

bool is_idle(const State& state, const Node& node) {
    return !node.has_strays && state.schedule().calendar().find(node.name)->holds().empty();
}

void order_reboot(State& state, Node node, PlannedReboot plan, Instant now) {
    plan.ordered = now;
    node.reboot = plan;
    state.save(node);
    state.record({.kind = Event::Kind::node_rebooting, .nodes = {node.name}, .text = plan.reason});
    state.send(node.name, Reboot{node.boot_id});
}

// Empty until the node has been told to reboot.
std::optional<Instant> deadline_of(const State& state, const Node& node) {
    if (!node.reboot || !node.reboot->ordered) return std::nullopt;
    return *node.reboot->ordered + state.site().rules.hooks.reboot_timeout;
}

void drop_plan(State& state, const std::string& name) {
    Node node = *state.find_node(name);
    node.reboot.reset();
    state.save(node);
}

}  // namespace

void plan_reboots(State& state, const AdminRequest& request, const std::string& by, Instant now) {
    require_way_to_reboot(state);
    const Strings names = nodes_named_in(state, request);
    for (const std::string& name : names) {
        if (!state.find_node(name)->boot_id.empty()) continue;
        fail(Code::wrong_state, formatted("{} has no agent that can reboot it", name),
             "install this release of berth there, and run: berth up");
    }

    for (const std::string& name : names) {
        Node node = *state.find_node(name);
        if (deadline_of(state, node)) continue;
        PlannedReboot plan = request.reboot;
        plan.by = by;
        plan.planned = now;
        plan.ordered.reset();
        node.reboot = plan;
        state.save(node);
        state.record({.kind = Event::Kind::node_reboot_planned,
                      .nodes = {name},
                      .by = by,
                      .text = plan.reason});
    }
}

void cancel_reboots(State& state, const AdminRequest& request) {
    const Strings names = nodes_named_in(state, request);
    for (const std::string& name : request.nodes) {
        if (!deadline_of(state, *state.find_node(name))) continue;
        fail(Code::wrong_state, formatted("{} has been told to reboot already", name),
             "to keep jobs off it afterwards: berth drain " + name);
    }
    for (const std::string& name : names) {
        if (!deadline_of(state, *state.find_node(name))) drop_plan(state, name);
    }
}

void advance_reboots(State& state, Instant now) {
    // A copy, since a node that is given up leaves the set.
    for (const std::string& name : std::set(state.nodes_to_reboot())) {
        const Node& node = *state.find_node(name);
        if (!node.online || !node.reboot) continue;

        const std::optional<Instant> deadline = deadline_of(state, node);
        if (!deadline && is_idle(state, node)) {
            order_reboot(state, node, *node.reboot, now);
        } else if (deadline && *deadline <= now) {
            reboot_failed(state, name,
                          formatted("it is still up {} after it was told to",
                                    format_duration(state.site().rules.hooks.reboot_timeout)));
        }
    }
}

std::optional<Instant> next_reboot_deadline(const State& state) {
    std::optional<Instant> next;
    for (const std::string& name : state.nodes_to_reboot()) {
        const Node& node = *state.find_node(name);
        const std::optional<Instant> deadline = deadline_of(state, node);
        if (node.online && deadline) next = std::min(*deadline, next.value_or(*deadline));
    }
    return next;
}

void note_boot(State& state, const std::string& node, const std::string& boot_id) {
    Node known = *state.find_node(node);
    if (known.boot_id == boot_id) {
        // The order may have been lost with the last connection.
        if (deadline_of(state, known)) state.send(node, Reboot{boot_id});
        return;
    }

    // A reboot that someone made by hand serves as well as the planned one.
    const std::optional<PlannedReboot> plan = known.reboot;
    const bool has_booted_before = !known.boot_id.empty();
    known.boot_id = boot_id;
    known.reboot.reset();
    drop_gpu_faults_after_reboot(known);
    state.save(known);
    if (has_booted_before && !boot_id.empty())
        state.record({.kind = Event::Kind::node_rebooted, .nodes = {node}});
    if (plan && plan->stays_drained && !known.drained)
        state.drain(node, plan->reason.empty() ? "rebooted" : plan->reason, plan->by);
}

void reboot_failed(State& state, const std::string& node, const std::string& problem) {
    if (!deadline_of(state, *state.find_node(node))) return;
    drop_plan(state, node);
    state.drain(node, "it did not reboot: " + problem, {});
}

bool is_away_for_reboot(const State& state, const Node& node, Instant now) {
    return now < deadline_of(state, node).value_or(now);
}

}  // namespace berth::controller
