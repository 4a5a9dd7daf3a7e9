#include "controller/state.h"

#include <algorithm>

#include "controller/dependencies.h"

namespace berth {

void Tally::count(const Job& job, int tasks) {
    total += tasks;
    if (job.state != JobState::pending) started += tasks;
    if (job.on_node()) running += tasks;
    if (!job.finished()) return;
    ended += tasks;
    (job.state == JobState::completed ? succeeded : failed) += tasks;
}

Hardware lasting_part(Hardware hardware) {
    hardware.problem.clear();
    for (Gpu& gpu : hardware.gpus) gpu.occupied = false;
    return hardware;
}

State::State(Site declared, Ledger& durable, uid_t runs_as, Instant now)
    : site(std::move(declared)),
      ledger(durable),
      owner(runs_as),
      nodes(durable.nodes()),
      last_id(durable.last_id()) {
    settle_nodes();

    std::map<JobId, std::vector<JobView>> submissions;
    for (JobView& view : ledger.unfinished())
        submissions[view.job.submission].push_back(std::move(view));
    // In order of id, since a dependency looks only backwards.
    for (const auto& [id, views] : submissions) {
        enter(views.front().submission, now);
        for (const JobView& view : views) index(view.job);
        Entry& entry = entries.at(id);
        if (!entry.spec().array.empty()) {
            entry.tally = {};
            for (const JobView& view : ledger.family(id))
                entry.tally.count(view.job, view.job.size());
        }
        update_readiness(entry);
    }
}

void State::enter(std::shared_ptr<const Submission> submission, Instant now) {
    const JobId id = submission->id;
    Entry& entry = entries[id];
    entry.submission = std::move(submission);
    namesakes[{entry.submission->owner.uid, entry.spec().name}].insert(id);
    if (const auto start = entry.spec().not_before; start && *start > now) {
        entry.too_early = true;
        start_times.emplace(*start, id);
    }
    start_waiting(*this, entry);
}

void State::index(const Job& job) {
    Entry& entry = entries.at(job.submission);
    if (const auto old = jobs.find(job.id); old != jobs.end()) {
        entry.tally.count(old->second, -old->second.size());
        count_for_dependents(*this, old->second, -1);
        const auto has_ended = [](const Part& part) { return part.stage == Stage::ended; };
        if (old->second.on_node() && (!job.on_node() || std::ranges::any_of(job.parts, has_ended)))
            pass_from = 0;
    }
    entry.tally.count(job, job.size());
    count_for_dependents(*this, job, 1);
    const auto set_member = [&](std::set<JobId>& set, bool member) {
        member ? (void)set.insert(job.id) : (void)set.erase(job.id);
    };
    set_member(on_nodes, job.on_node());
    set_member(entry.unfinished, !job.finished());
    set_member(entry.startable, job.state == JobState::pending && !job.held);
    job.finished() ? (void)jobs.erase(job.id) : (void)jobs.insert_or_assign(job.id, job);
}

void State::save(const Job& job) {
    ledger.put(job);
    index(job);
    const Entry& entry = entries.at(job.submission);
    effects.changes.push_back(view(job));
    update_readiness(entry);
    tell_dependents(*this, job);
    if (entry.unfinished.empty()) close(entry);
}

void State::save(const Node& node) {
    ledger.put(Node{.name = node.name,
                    .hardware = lasting_part(node.hardware),
                    .role = node.role,
                    .key = node.key,
                    .drained = node.drained,
                    .address = node.address});
    Node* known = find_node(node.name);
    (known == nullptr ? nodes.emplace_back() : *known) = node;
}

void State::settle_nodes() {
    std::vector<Node> settled;
    for (const DeclaredNode& declared : site.nodes) {
        const Node* known = find_node(declared.name);
        Node& node = settled.emplace_back(known == nullptr ? Node{.name = declared.name} : *known);
        node.features = declared.features;
        // A host that joined has the role that its token gave it.
        if (node.key.empty()) node.role = declared.role;
    }
    for (const Node& node : nodes) {
        if (site.find_node(node.name) != nullptr) continue;
        if (node.key.empty()) {
            spools.erase(node.name);
        } else {
            settled.emplace_back(node).features.clear();
        }
    }
    nodes = std::move(settled);
    pass_from = 0;
}

Job State::split(const Job& job, const IndexSet& tasks) {
    Job part = job;
    if (tasks.empty() || tasks.size() == job.size()) return part;
    Job rest = job;
    rest.tasks = job.tasks.without(tasks);
    part.id = ++last_id;
    part.tasks = tasks;
    // The part is counted first, so that dependents never see the array short of its tasks.
    index(part);
    save(rest);
    return part;
}

void State::update_readiness(const Entry& entry) {
    const JobId id = entry.submission->id;
    const bool is_ready =
        !entry.startable.empty() && entry.dependency == Truth::yes && !entry.too_early;
    // A job that leaves may have held a reservation, so that calls for a pass too.
    const bool changed = is_ready ? ready.insert(id).second : ready.erase(id) > 0;
    if (changed) pass_from = std::min(pass_from.value_or(id), id);
}

void State::close(const Entry& entry) {
    const auto submission = entry.submission;
    const JobId id = submission->id;
    stop_waiting(*this, entry);
    if (const auto start = submission->spec.not_before) start_times.erase({*start, id});
    entries.erase(id);

    const auto same_name = namesakes.find({submission->owner.uid, submission->spec.name});
    same_name->second.erase(id);
    if (same_name->second.empty()) {
        namesakes.erase(same_name);
    } else {
        reconsider(*this, entries.at(*same_name->second.begin()));
    }
}

JobView State::view(const Job& job) const {
    const Entry& entry = entries.at(job.submission);
    const auto wait = [&] {
        for (std::size_t i = 0; i < job.parts.size(); ++i) {
            const bool heard =
                job.parts[i].stage == Stage::ended || spools.contains(job.allocation[i].node);
            if (!heard) return Wait::out_of_contact;
        }
        if (job.state != JobState::pending) return Wait::none;
        if (job.held) return job.operator_hold.empty() ? Wait::held : Wait::held_by_operator;
        if (entry.dependency != Truth::yes)
            return entry.dependency == Truth::no ? Wait::dependency_never : Wait::dependency;
        if (entry.too_early) return Wait::start_time;
        return entry.at_array_limit() ? Wait::array_limit : entry.verdict;
    };
    return {job, entry.submission, wait()};
}

const Node* State::find_node(std::string_view name) const {
    const auto found = std::ranges::find(nodes, name, &Node::name);
    return found == nodes.end() ? nullptr : &*found;
}

Node* State::find_node(std::string_view name) {
    const auto found = std::ranges::find(nodes, name, &Node::name);
    return found == nodes.end() ? nullptr : &*found;
}

}  // namespace berth
