// The State's nodes. The schedule points into nodes_, so whatever moves them invalidates it.
#include <algorithm>

#include "controller/core/state.h"

namespace berth::controller {
namespace {

// What is worth storing of a node's hardware.
Hardware lasting_part(Hardware hardware) {
    hardware.problem.clear();
    hardware.answers.clear();
    for (Gpu& gpu : hardware.gpus) gpu.occupied = false;
    return hardware;
}

}  // namespace

const Node* State::find_node(std::string_view name) const {
    const auto found = node_positions_.find(name);
    return found == node_positions_.end() ? nullptr : &nodes_[found->second];
}

Node& State::node_named(std::string_view name) {
    const auto found = node_positions_.find(name);
    if (found == node_positions_.end())
        throw BrokenInvariant("there is no node " + std::string(name));
    // It is asked for only to be changed.
    touched_.note_node(found->first);
    return nodes_[found->second];
}

void State::index_nodes() {
    node_positions_.clear();
    for (std::size_t i = 0; i < nodes_.size(); ++i) node_positions_.emplace(nodes_[i].name, i);
}

const std::string* State::spool_of(const std::string& node) const {
    const auto found = spools_.find(node);
    return found == spools_.end() ? nullptr : &found->second;
}

void State::save(const Node& node) {
    ledger_.put(Node{.name = node.name,
                     .hardware = lasting_part(node.hardware),
                     .role = node.role,
                     .key = node.key,
                     .drained = node.drained,
                     .address = node.address,
                     .last_seen_at = node.last_seen_at,
                     .drained_by = node.drained_by,
                     .drained_at = node.drained_at,
                     .lost_at = node.lost_at,
                     .boot_id = node.boot_id,
                     .reboot = node.reboot,
                     .gpu_failures = node.gpu_failures,
                     .resumes = node.resumes,
                     .agent_generation = node.agent_generation});
    if (node.reboot) {
        nodes_to_reboot_.insert(node.name);
    } else {
        nodes_to_reboot_.erase(node.name);
    }

    const Node* known = find_node(node.name);
    const bool has_joined = known == nullptr || known->key != node.key || known->role != node.role;
    if (known == nullptr) {
        nodes_.push_back(node);
        node_positions_.emplace(nodes_.back().name, nodes_.size() - 1);
    } else {
        node_named(node.name) = node;
    }
    if (has_joined) {
        settle_nodes();
    } else {
        schedule_.note_node(node.name);
    }
}

void State::forget_node(const std::string& name) {
    ledger_.forget_node(name);
    strays_.erase(name);
    node_named(name) = {.name = name};
    settle_nodes();
}

void State::rename_node(const std::string& old_name, const std::string& name) {
    set_offline(old_name);
    Node renamed = node_named(old_name);
    renamed.name = name;
    renamed.has_strays = false;
    forget_node(old_name);
    save(renamed);

    std::vector<NodeReservation> reservations = commitments_.reservations;
    for (NodeReservation& reservation : reservations)
        std::ranges::replace(reservation.nodes, old_name, name);
    save(std::move(reservations));
}

void State::set_online(const std::string& node, const std::string& spool) {
    Node& known = node_named(node);
    known.online = true;
    spools_[node] = spool;
    // The node is about to list its attempts afresh.
    known.has_strays = false;
    strays_.erase(node);
    schedule_.note_node(node);

    if (!known.lost_at) return;
    known.lost_at.reset();
    save(known);
    record({.kind = Event::Kind::node_returned, .nodes = {node}});
}

void State::note_lost(const std::string& node) {
    Node& known = node_named(node);
    if (known.lost_at) return;
    known.lost_at = present_date();
    save(known);
    record({.kind = Event::Kind::node_lost, .nodes = {node}});
}

void State::set_offline(const std::string& node) {
    if (find_node(node) != nullptr) node_named(node).online = false;
    spools_.erase(node);
    schedule_.note_node(node);
}

void State::set_hardware(const std::string& node, Hardware hardware) {
    Node& known = node_named(node);
    const bool is_lasting = lasting_part(hardware) != lasting_part(known.hardware);
    record_health(known, hardware);
    known.hardware = std::move(hardware);
    if (is_lasting) {
        // Stored, so that jobs can be admitted while the node is down.
        schedule_.invalidate();
        save(known);
    } else {
        schedule_.note_node(node);
    }
}

const std::map<AttemptId, Stray>& State::strays_on(const std::string& node) const {
    static const std::map<AttemptId, Stray> kNone;
    const auto found = strays_.find(node);
    return found == strays_.end() ? kNone : found->second;
}

void State::set_stray(const std::string& node, AttemptId attempt, Stray stray) {
    strays_[node][attempt] = stray;
    update_strays(node_named(node));
}

void State::remove_stray(const std::string& node, AttemptId attempt) {
    strays_[node].erase(attempt);
    update_strays(node_named(node));
}

void State::update_strays(Node& node) {
    const bool has_strays = !strays_.at(node.name).empty();
    if (node.has_strays == has_strays) return;
    node.has_strays = has_strays;
    schedule_.note_node(node.name);
}

void State::set_barred_addresses(Strings addresses) {
    commitments_.barred_addresses = std::move(addresses);
    ledger_.put(commitments_);
}

void State::set_controllers(std::vector<ControllerInfo> controllers) {
    controllers_ = std::move(controllers);
    touched_.is_every_node = true;
}

void State::set_site(Site site) {
    site_ = std::move(site);
    const std::size_t overrides = commitments_.queue_overrides.size();
    apply_queue_overrides();
    if (commitments_.queue_overrides.size() < overrides) ledger_.put(commitments_);
    schedule_.note_new_site();
    settle_nodes();
}

void State::set_queue_state(const std::string& name, QueueState state, const std::string& reason) {
    Queue& queue = *std::ranges::find(site_.queues, name, &Queue::name);
    std::vector<QueueOverride>& overrides = commitments_.queue_overrides;
    auto own = std::ranges::find(overrides, name, &QueueOverride::queue);
    if (own == overrides.end())
        own = overrides.insert(own, {.queue = name, .declared = queue.state});
    own->state = state;
    own->reason = reason;
    ledger_.put(commitments_);

    queue.state = state;
    queue.state_reason = reason;
    schedule_.invalidate();
}

// The site must be as its file declares it.
void State::apply_queue_overrides() {
    std::erase_if(commitments_.queue_overrides, [&](const QueueOverride& given) {
        const Queue* queue = site_.find_queue(given.queue);
        return queue == nullptr || queue->state != given.declared;
    });
    for (const QueueOverride& given : commitments_.queue_overrides) {
        Queue& queue = *std::ranges::find(site_.queues, given.queue, &Queue::name);
        queue.state = given.state;
        queue.state_reason = given.reason;
    }
}

// Makes the list of nodes those that the site declares, and then the others that have joined.
void State::settle_nodes() {
    std::vector<Node> settled;
    std::set<std::string_view> declared_names;
    for (const DeclaredNode& declared : site_.nodes) {
        declared_names.insert(declared.name);
        const Node* known = find_node(declared.name);
        Node& node = settled.emplace_back(known == nullptr ? Node{.name = declared.name} : *known);
        node.features = declared.features;
        node.software = declared.software;
        node.owners = declared.owners;
        node.counts = declared.counts;
        // A host that joined has the role that its token gave it.
        if (node.key.empty()) node.role = declared.role;
    }
    for (const Node& node : nodes_) {
        if (declared_names.contains(node.name)) continue;
        if (node.key.empty()) {
            spools_.erase(node.name);
            strays_.erase(node.name);
        } else {
            Node& undeclared = settled.emplace_back(node);
            undeclared.features.clear();
            undeclared.software = {};
            undeclared.owners.clear();
            undeclared.counts.clear();
        }
    }
    nodes_ = std::move(settled);
    index_nodes();

    nodes_to_reboot_.clear();
    for (const Node& node : nodes_) {
        if (node.reboot) nodes_to_reboot_.insert(node.name);
    }
    schedule_.invalidate();
    touched_.is_every_node = true;
}

}  // namespace berth::controller
