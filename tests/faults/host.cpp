#include "host.h"

#include <algorithm>

#include "base/format.h"
#include "model/emulation.h"
#include "protocol/codec/codec.h"

namespace berth::faults {

Host::Host(std::string name, Nature& nature) : name_(std::move(name)), nature_(nature) {
    start_agent();
}

Hardware Host::hardware() {
    return {.cpus = 4, .memory = 4096, .gpus = emulated_gpus(name_, {.count = 2})};
}

void Host::connect() {
    disconnect();
    connected_ = true;
    send_to_controller(Heartbeat{nature_.since_boot()});
    if (agent_) agent_->controller_connected(nature_.now);
}

void Host::disconnect() {
    connected_ = false;
    to_controller.clear();
    from_controller.clear();
}

void Host::send_to_controller(const NodeMessage& message) {
    if (connected_) to_controller.push_back(encode(message));
}

void Host::take_order(bool repeated) {
    if (from_controller.empty() || !agent_) return;
    const auto order = decode<Order>(from_controller.front());
    if (!repeated) from_controller.pop_front();
    agent_->ordered(order, nature_.now);
}

void Host::start_supervisor(const Launch& launch) {
    if (disk_is_full && nature_.one_in(2)) fail(Code::disk_full, "the disk is full");
    if (!spool_.emplace(attempt_of(launch.view.job), Supervisor{launch}).second)
        throw BrokenPromise("an attempt has two supervisors");
}

void Host::send_to_supervisor(AttemptId attempt, const Order& order) {
    if (!spool_.contains(attempt)) return;
    Supervisor& supervisor = spool_.at(attempt);
    if (std::holds_alternative<Stop>(order)) supervisor.must_stop = true;
    Millis& last = supervisor.launch.last_contact;
    const auto* heartbeat = std::get_if<Heartbeat>(&order);
    if (heartbeat != nullptr && heartbeat->sent <= last + supervisor.launch.rules.lease)
        last = std::max(last, heartbeat->sent);
}

bool Host::kill_leftovers(const Report& last_known) {
    spool_.at(last_known.attempt).has_processes = false;
    return true;
}

void Host::start_processes(Supervisor& supervisor) {
    const Launch& launch = supervisor.launch;
    for (const auto& [id, other] : spool_) {
        const auto& held = other.launch.node_allocation().gpus;
        if (other.has_processes &&
            std::ranges::find_first_of(held, launch.node_allocation().gpus, {}, &Gpu::uuid,
                                       &Gpu::uuid) != held.end())
            throw BrokenPromise(formatted("a GPU of {} has two holders, jobs {} and {}", name_,
                                          id.job, launch.view.job.id));
    }
    supervisor.has_started = supervisor.has_processes = true;
    supervisor.done_at = launch.part == 0
                             ? nature_.now + Seconds{nature_.below(nature_.one_in(4) ? 90 : 20)}
                             : Instant::max();
    if (launch.part == 0) ++nature_.runs[launch.view.job.ref().text()];
}

// As the real one does: the claim reaches the disk, the job starts, and the outcome joins the
// claim.
void Host::advance(AttemptId id, Supervisor& supervisor) {
    if (nature_.plant == Plant::start_before_claim && !supervisor.has_started)
        return start_processes(supervisor);
    if (!supervisor.claim) {
        supervisor.is_alive = !disk_is_full;
        if (supervisor.is_alive) supervisor.claim = Report{.attempt = id};
        return;
    }
    Report& claim = *supervisor.claim;
    if (claim.outcome) {
        supervisor.is_alive = false;
    } else if (supervisor.is_overstaying) {
        claim.outcome = {.cause = supervisor.has_started ? Cause::lost : Cause::declined,
                         .at = nature_.now};
        supervisor.has_news = true;
    } else if (!claim.ready && !supervisor.must_stop) {
        if (!supervisor.has_started) start_processes(supervisor);
        claim.ready = supervisor.has_news = true;
    } else if (supervisor.must_stop || nature_.now >= supervisor.done_at) {
        supervisor.has_processes = false;
        claim.outcome = {.cause = supervisor.must_stop ? Cause::cancelled : Cause::exited,
                         .status = {nature_.below(5) / 4},
                         .at = nature_.now};
        supervisor.has_news = true;
    }
}

void Host::work() {
    if (spool_.empty()) return;
    auto& [key, supervisor] =
        *std::next(spool_.begin(), nature_.below(static_cast<int>(spool_.size())));
    const AttemptId id = key;
    keep_leases();
    if (supervisor.is_alive && nature_.one_in(2)) return advance(id, supervisor);
    if (!agent_) return;
    if (!supervisor.is_alive) {
        if (!std::exchange(supervisor.is_mourned, true))
            agent_->supervisor_gone(id, supervisor.claim, nature_.now);
    } else if (std::exchange(supervisor.has_news, false) && supervisor.claim) {
        agent_->supervisor_reported(*supervisor.claim, nature_.now);
    }
}

void Host::tick() {
    if (!agent_) return;
    node::Agent& agent = *agent_;
    send_to_controller(Heartbeat{nature_.since_boot()});
    agent.tick(nature_.now);
}

void Host::keep_leases() {
    if (nature_.plant == Plant::no_lease_keeping) return;
    for (auto& [id, supervisor] : spool_) {
        const Seconds lease = supervisor.launch.rules.lease;
        if (lease == Seconds{0} || nature_.since_boot() <= supervisor.launch.last_contact + lease)
            continue;
        supervisor.is_overstaying = true;
        supervisor.has_processes = false;
    }
}

Strings Host::scripts() const {
    Strings jobs;
    for (const auto& [id, supervisor] : spool_) {
        if (supervisor.has_processes && supervisor.launch.part == 0)
            jobs.push_back(supervisor.launch.view.job.ref().text());
    }
    return jobs;
}

void Host::kill_agent() {
    agent_.reset();
    disconnect();
}

void Host::start_agent() {
    node::Agent& agent = agent_.emplace(name_, "spool of " + name_, *this);
    for (auto& [id, supervisor] : spool_) {
        agent.adopt(id);
        supervisor.has_news = true;
        supervisor.is_mourned = !supervisor.is_alive;
        if (supervisor.is_mourned) agent.supervisor_gone(id, supervisor.claim, nature_.now);
    }
}

void Host::kill_a_supervisor() {
    if (!spool_.empty())
        std::next(spool_.begin(), nature_.below(static_cast<int>(spool_.size())))->second.is_alive =
            false;
}

// Only what was synced is left.
void Host::reboot() {
    kill_agent();
    std::erase_if(spool_, [](const auto& entry) { return !entry.second.claim; });
    for (auto& [id, supervisor] : spool_) supervisor.is_alive = supervisor.has_processes = false;
}

}  // namespace berth::faults
