#include "controller/access.h"

#include <algorithm>

#include "base/format.h"

namespace berth {
namespace {

// Below this are the system's own accounts, root among them.
constexpr uid_t kFirstOrdinaryUid = 1000;

bool is_trusted_host(const State& state, const Caller& caller) {
    return caller.host.empty() || is_among(caller.host, state.site.operator_hosts);
}

bool has_job_on(const State& state, uid_t uid, const std::string& node) {
    return std::ranges::any_of(state.on_nodes, [&](JobId id) {
        const Job& job = state.jobs.at(id);
        return state.entries.at(job.submission).submission->owner.uid == uid &&
               job.open_part_on(node);
    });
}

// A host's certificate bounds whom it may speak for.
void require_standing(const State& state, const Caller& caller) {
    if (is_trusted_host(state, caller)) return;
    const User& user = caller.user;
    if (state.find_node(caller.host)->role == Role::compute) {
        if (has_job_on(state, user.uid, caller.host)) return;
        fail(Code::denied,
             formatted("{} is a compute node, and {} has no job on it", caller.host, user.name),
             "run this on a login node");
    }
    if (user.uid >= kFirstOrdinaryUid) return;
    fail(Code::denied,
         formatted("{} may not speak for {}, a system account", caller.host, user.name),
         "run this on the controller's host, or add this one to operator_hosts in the site file");
}

}  // namespace

bool is_operator(const State& state, const Caller& caller) {
    return is_trusted_host(state, caller) &&
           (caller.user.uid == state.owner || includes(state.site.operators, caller.identities));
}

void authorise(const State& state, const Caller& caller, const Request& request) {
    // Without root, jobs run as the daemons' user.
    if (state.owner != 0 && caller.user.uid != state.owner) {
        fail(Code::denied, "this cluster serves only the user who started it",
             "unset BERTH_HOME to use your own");
    }
    if (!caller.host.empty() && state.find_node(caller.host) == nullptr) {
        fail(Code::denied, caller.host + " has been removed from the cluster", "use another host");
    }
    if (std::holds_alternative<DescribeRequest>(request)) return;
    require_standing(state, caller);
    const auto* action = std::get_if<ActRequest>(&request);
    const bool for_operators =
        std::holds_alternative<AdminRequest>(request) || (action != nullptr && action->everyones);
    if (!for_operators || is_operator(state, caller)) return;
    if (includes(state.site.operators, caller.identities)) {
        fail(Code::denied, formatted("operators may not work from {}", caller.host),
             "run this on the controller's host, or add this one to operator_hosts in the site "
             "file");
    }
    fail(Code::denied, "only an operator may do that", "ask one; the site file names them");
}

void keep_off_trusted_hosts(const State& state, const Caller& caller, Resources& resources) {
    if (is_trusted_host(state, caller) || !includes(state.site.operators, caller.identities))
        return;
    for (const Node& node : state.nodes) {
        if (node.key.empty() || is_among(node.name, state.site.operator_hosts))
            resources.excluded_hosts.push_back(node.name);
    }
}

void hide_private_parts(const State& state, const Caller& caller, std::vector<JobView>& views) {
    if (is_operator(state, caller)) return;
    std::shared_ptr<Submission> shown;
    for (JobView& view : views) {
        if (view.submission->owner.uid == caller.user.uid) continue;
        if (!shown || shown->id != view.submission->id) {
            shown = std::make_shared<Submission>(*view.submission);
            shown->findings.clear();
            shown->spec.program = {};
            shown->spec.streams = {};
            shown->spec.submit_folder.clear();
        }
        view.submission = shown;
        view.job.logs.reset();
        view.job.ending.reset();
        if (view.job.outcome) view.job.outcome->detail.clear();
        view.restricted = true;
    }
}

void audit(State& state, const Caller& caller, std::string_view action) {
    state.effects.audit.push_back(
        formatted("{} (uid {}) on {}: {}", caller.user.name, caller.user.uid,
                  caller.host.empty() ? "the controller" : caller.host, action));
}

}  // namespace berth
