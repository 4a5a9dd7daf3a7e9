// The State's nodes.
#include <algorithm>

#include "controller/core/state.h"

namespace berth::controller {

Hardware lasting_part(Hardware hardware) {
    hardware.problem.clear();
    for (Gpu& gpu : hardware.gpus) gpu.occupied = false;
    return hardware;
}

void State::save(const Node& node) {
    ledger.put(Node{.name = node.name,
                    .hardware = lasting_part(node.hardware),
                    .role = node.role,
                    .key = node.key,
                    .drained = node.drained,
                    .address = node.address});
    Node* known = find_node(node.name);
    schedule.is_stale = schedule.is_stale || known == nullptr;
    (known == nullptr ? nodes.emplace_back() : *known) = node;
    refresh(node.name);
}

void State::refresh(const std::string& node) {
    if (!schedule.is_stale) schedule.calendar.refresh(node);
    schedule.has_more_room = true;
}

void State::settle_nodes() {
    std::vector<Node> settled;
    for (const DeclaredNode& declared : site.nodes) {
        const Node* known = find_node(declared.name);
        Node& node = settled.emplace_back(known == nullptr ? Node{.name = declared.name} : *known);
        node.features = declared.features;
        node.software = declared.software;
        // A host that joined has the role that its token gave it.
        if (node.key.empty()) node.role = declared.role;
    }
    for (const Node& node : nodes) {
        if (site.find_node(node.name) != nullptr) continue;
        if (node.key.empty()) {
            spools.erase(node.name);
        } else {
            settled.emplace_back(node).features.clear();
            settled.back().software = {};
        }
    }
    nodes = std::move(settled);
    schedule.is_stale = true;
}

const Node* State::find_node(std::string_view name) const {
    const auto found = std::ranges::find(nodes, name, &Node::name);
    return found == nodes.end() ? nullptr : &*found;
}

Node* State::find_node(std::string_view name) {
    const auto found = std::ranges::find(nodes, name, &Node::name);
    return found == nodes.end() ? nullptr : &*found;
}

}  // namespace berth::controller
