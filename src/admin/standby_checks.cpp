#include "admin/standby_checks.h"

#include <algorithm>

#include "admin/storage_check.h"
#include "base/format.h"
#include "base/host_list.h"
#include "base/text.h"
#include "config/setup/membership.h"
#include "controller/standby/standby.h"
#include "os/clock.h"
#include "os/files.h"

namespace berth {
namespace {

constexpr Millis kStatusPoll{50};

Finding about_standbys(Severity severity, std::string message, std::string fix = {}) {
    return {.rule = "standby",
            .severity = severity,
            .message = std::move(message),
            .fix = std::move(fix)};
}

bool is_leading(controller::SharedFolder& folder, const std::string& name) {
    return folder.status_of(name).value_or(controller::ControllerStatus{}).is_leading;
}

}  // namespace

bool is_running(controller::SharedFolder& folder, const std::string& name) {
    const auto first = folder.status_of(name);
    if (!first) return false;
    for (const Deadline deadline(4 * controller::kStatusInterval); !deadline.passed();) {
        pause_for(kStatusPoll);
        if (folder.status_of(name).value_or(*first).beat != first->beat) return true;
    }
    return false;
}

Findings examine_locks_between_hosts(controller::SharedFolder& folder) {
    for (const controller::Registration& other : folder.registrations()) {
        // Each is looked at twice, since the lead may pass in between.
        if (folder.is_locked() || !is_leading(folder, other.name)) continue;
        if (!is_running(folder, other.name)) continue;
        if (folder.is_locked() || !is_leading(folder, other.name)) continue;
        return {{.rule = "shared-storage",
                 .severity = Severity::error,
                 .message = controller::locks_do_not_work(other.name),
                 .fix = "on every controller's host, mount it so that locks reach the server: for "
                        "NFS, version 4 without nolock or local_lock"}};
    }
    return {};
}

Findings examine_shared_folder(const Home& home) {
    // Only the cluster's owner can read either folder.
    if (!try_read_file(home.network_file())) return {};
    const Membership membership = Membership::stored_in(home);
    if (membership.shared.empty()) return {};

    // This comes first, since it is the one that gives up on storage that hangs.
    Findings findings = examine_shared_storage(membership.shared);
    if (std::ranges::find(findings, Severity::error, &Finding::severity) != findings.end())
        return findings;

    controller::SharedFolder folder{Home(membership.shared)};
    if (!folder.has_been_led()) {
        return {about_standbys(Severity::error,
                               formatted("'{}' does not hold the cluster", membership.shared),
                               "mount the shared storage")};
    }
    if (Findings locks = examine_locks_between_hosts(folder); !locks.empty()) return locks;

    // The leader says this too, but there may be none.
    const auto own = folder.status_of(membership.node);
    if (own && !own->problem.empty()) {
        findings.push_back(about_standbys(Severity::error,
                                          "this host cannot take over: " + own->problem,
                                          "see " + home.log_file("controller")));
    }
    return findings;
}

Findings examine_controllers(const ClusterView& cluster) {
    Findings findings;
    for (const ControllerInfo& controller : cluster.controllers) {
        const std::string& name = controller.name;
        if (controller.state == ControllerState::leading) {
            findings.push_back(about_standbys(
                Severity::note, formatted("{} leads, in epoch {}", name, cluster.epoch)));
        } else if (controller.state == ControllerState::ready) {
            findings.push_back(about_standbys(Severity::note, name + " is ready to take over"));
        } else {
            findings.push_back(about_standbys(
                Severity::warning,
                formatted("the standby {} is not ready: {}", name, controller.problem),
                formatted("run 'berth up' and 'berth doctor' there, or: berth remove {}", name)));
        }
    }
    if (cluster.controllers.size() == 1) {
        findings.push_back(about_standbys(Severity::warning, "there is no standby",
                                          "on another host, run: berth standby FOLDER"));
    }
    if (cluster.controllers.size() < 2) return findings;

    Strings outdated;
    for (const NodeView& view : cluster.nodes) {
        // Such an agent is out of contact for as long as another host leads.
        const bool has_connected = view.node.online || !view.node.last_seen_at.empty();
        if (has_connected && view.node.agent_generation == 0) outdated.push_back(view.node.name);
    }
    if (!outdated.empty()) {
        findings.push_back(about_standbys(
            Severity::warning,
            formatted("the agent of {} is too old to find a standby", compress_hosts(outdated)),
            "install this release of berth there, and run 'berth down' and 'berth up'"));
    }
    return findings;
}

}  // namespace berth
