// The State's record of events, and the events that follow from a change to a node.
#include <algorithm>

#include "controller/core/controller.h"
#include "controller/core/state.h"

namespace berth::controller {

Instant State::present_date() const {
    return latest_date_ == Instant::max() ? Instant{} : latest_date_;
}

void State::record(Event event) {
    event.at = present_date();
    if (event.kind == Event::Kind::started) ++counts_of_events_.started;
    if (event.kind == Event::Kind::requeued) ++counts_of_events_.requeued;
    ledger_.add(event);
}

void State::notify(const Notification& notification) {
    Entry& entry = entries_.at(notification.view.job.submission);
    entry.notified |= Entry::bit_of(notification.occasion);
    ledger_.add(notification);
    effects_.has_notifications = true;
}

std::int64_t State::failed_launches_on(const std::string& node) const {
    const auto found = failed_launches_.find(node);
    return found == failed_launches_.end() ? 0 : found->second;
}

void State::record_health(Node& node, const Hardware& present) {
    if (present.problem != node.hardware.problem) {
        const bool is_well = present.problem.empty();
        record({.kind = is_well ? Event::Kind::node_healthy : Event::Kind::node_unhealthy,
                .nodes = {node.name},
                .text = present.problem});
        node.unhealthy_since = node.unhealthy_since.value_or(present_date());
        if (is_well) node.unhealthy_since.reset();
    }

    for (const Gpu& gpu : present.gpus) {
        const auto before = std::ranges::find(node.hardware.gpus, gpu.uuid, &Gpu::uuid);
        if (gpu.fault == (before == node.hardware.gpus.end() ? "" : before->fault)) continue;
        record({.kind = gpu.fault.empty() ? Event::Kind::gpu_recovered : Event::Kind::gpu_failed,
                .nodes = {node.name},
                .gpu = gpu.index,
                .text = gpu.fault});
    }
}

void State::drain(const std::string& name, const std::string& reason, const std::string& by) {
    Node node = node_named(name);
    node.drained = reason;
    node.drained_by = by;
    node.drained_at = present_date();
    save(node);
    record({.kind = Event::Kind::node_drained, .nodes = {name}, .by = by, .text = reason});
    // So that its agent lets go of the GPU driver.
    if (node.online) send(name, configuration_for(*this, name));
}

void State::set_notice(std::string text) {
    commitments_.notice = std::move(text);
    ledger_.put(commitments_);
}

void State::set_backup_status(BackupStatus status) {
    commitments_.backups = std::move(status);
    ledger_.put(commitments_);
}

}  // namespace berth::controller
