#include "controller/core/access.h"

#include <algorithm>

#include "base/format.h"
#include "controller/core/controller.h"
#include "controller/core/host_access.h"
#include "model/redaction.h"

namespace berth::controller {
namespace {

// Below this are the system's own accounts, root among them.
constexpr uid_t kFirstOrdinaryUid = 1000;

bool is_trusted_host(const State& state, const std::string& host) {
    return is_controller_host(state, host) || is_among(host, state.site().operator_hosts);
}

// A job on a trusted host can do what its owner can there. A node that has not joined is on the
// host of a cluster's only controller.
bool would_gain_rights(const State& state, const Caller& caller, const Node& node) {
    const bool has_rights = (state.owner() == 0 && caller.user.uid == 0) ||
                            includes(state.site().operators, caller.identities);
    return has_rights && !is_trusted_host(state, caller.host) &&
           (node.key.empty() || is_trusted_host(state, node.name));
}

bool has_job_on(const State& state, uid_t uid, const std::string& node) {
    return std::ranges::any_of(state.on_nodes(), [&](JobId id) {
        const Job& job = state.job(id);
        return state.owner_of(job).uid == uid && job.open_part_on(node);
    });
}

// A host's certificate bounds whom it may speak for.
void require_host_may_speak_for(const State& state, const Caller& caller) {
    if (is_trusted_host(state, caller.host)) return;
    const User& user = caller.user;
    if (state.find_node(caller.host)->role == Role::compute) {
        if (has_job_on(state, user.uid, caller.host)) return;
        fail(Code::denied,
             formatted("{} is a compute node, and {} has no job on it", caller.host, user.name),
             user.uid < kFirstOrdinaryUid ? "run this on the controller's host"
                                          : "run this on a login node");
    }
    if (user.uid >= kFirstOrdinaryUid) return;
    fail(Code::denied,
         formatted("{} may not speak for {}, a system account", caller.host, user.name),
         "run this on the controller's host, or add this one to operator_hosts in the site file");
}

// Root could stop the node's agent anyway, and a script that patches the node needs no more.
bool is_root_managing_own_node(const Caller& caller, const Request& request) {
    const auto* admin = std::get_if<AdminRequest>(&request);
    return admin != nullptr && caller.user.uid == 0 && !caller.host.empty() && !caller.token &&
           (admin->operation == Operation::drain || admin->operation == Operation::resume ||
            admin->operation == Operation::reboot ||
            admin->operation == Operation::cancel_reboot) &&
           admin->nodes == Strings{caller.host};
}

}  // namespace

bool is_operator(const State& state, const Caller& caller) {
    return is_trusted_host(state, caller.host) &&
           (caller.user.uid == state.owner() ||
            includes(state.site().operators, caller.identities));
}

bool may_operate(const State& state, const Caller& caller) {
    return is_operator(state, caller) && (!caller.token || caller.token->may_operate);
}

void authorise(const State& state, const Caller& caller, const Request& request) {
    // Without root, jobs run as the daemons' user.
    if (state.owner() != 0 && caller.user.uid != state.owner()) {
        fail(Code::denied, "this cluster serves only the user who started it",
             "unset BERTH_HOME to use your own");
    }
    if (!caller.host.empty() && state.find_node(caller.host) == nullptr) {
        fail(Code::denied, caller.host + " has been removed from the cluster", "use another host");
    }

    const auto* action = std::get_if<ActRequest>(&request);
    const bool cancels = action != nullptr && action->verb == Verb::cancel;
    if (caller.has_lost_account && traits_of(request).effect == Effect::changes && !cancels) {
        fail(Code::denied,
             formatted("the controller's name service has no account for uid {}", caller.user.uid),
             "if it should have one, try again later, or ask the administrator to check LDAP, sssd "
             "or nslcd there");
    }

    const Sender sender = traits_of(request).sender;
    // A token counts for nothing on a host that may not speak for its owner.
    const bool is_for_anyone = sender == Sender::anyone && !caller.token;
    if (is_for_anyone || is_root_managing_own_node(caller, request)) return;
    require_host_may_speak_for(state, caller);
    if (sender != Sender::operators || is_operator(state, caller)) return;

    if (includes(state.site().operators, caller.identities)) {
        fail(Code::denied, formatted("operators may not work from {}", caller.host),
             "run this on the controller's host, or add this one to operator_hosts in the site "
             "file");
    }
    fail(Code::denied, "only an operator may do that", "ask one; the site file names them");
}

Error someone_elses(const JobRef& job, const User& owner) {
    return error_about(job, Code::denied, "belongs to " + owner.name, "ask them, or an operator");
}

void keep_off_trusted_hosts(const State& state, const Caller& caller, Resources& resources) {
    for (const Node& node : state.nodes()) {
        if (would_gain_rights(state, caller, node) &&
            !is_among(node.name, resources.excluded_hosts))
            resources.excluded_hosts.push_back(node.name);
    }
}

JobView job_to_enter(State& state, const Caller& caller, const JobRef& ref) {
    const auto refuse = [&](Code code, std::string_view problem, std::string fix) {
        fail(error_about(ref, code, problem, std::move(fix)));
    };
    // The last task of an array has the array's own id.
    const Job* exact = state.jobs().find(ref.id);
    const bool is_exact = exact != nullptr && exact->on_node() && exact->matches(ref);
    const std::vector<JobView> found =
        is_exact ? std::vector{state.view(*exact)} : first_jobs(state, ref);
    if (found.empty()) fail(no_such_job(ref));
    if (found.size() > 1)
        refuse(Code::usage, "is an array",
               formatted("name one task, as in {}_{}", ref.id, found[0].job.tasks.first()));
    JobView view = found.front();
    const Job& job = view.job;

    if (view.submission->owner.uid != caller.user.uid)
        refuse(Code::denied, "belongs to " + view.submission->owner.name, "only they can enter it");
    if (job.state == JobState::pending)
        refuse(Code::wrong_state, "has not started",
               "it is " + std::string(explanation_of(view.wait)));
    if (job.state != JobState::running || job.attempt.ending)
        refuse(Code::job_finished, "has ended", "see how with: berth show " + ref.text());
    if (job.is_suspended()) refuse(Code::wrong_state, "is suspended", "resume it first");
    if (!job.is_open()) refuse(Code::try_again, "is still starting", "try again in a moment");

    const bool from_elsewhere =
        !is_trusted_host(state, caller.host) && !job.open_part_on(caller.host);
    const auto is_beyond_host = [&](const NodeAllocation& node_allocation) {
        const Node* node = state.find_node(node_allocation.node);
        return node != nullptr && would_gain_rights(state, caller, *node);
    };
    if (from_elsewhere && std::ranges::any_of(job.attempt.allocation, is_beyond_host)) {
        refuse(Code::denied, "cannot be entered from " + caller.host,
               "run this on the controller's host, or on one of the site's operator_hosts");
    }
    return view;
}

Job job_with_logs(State& state, const Caller& caller, const JobRef& ref) {
    const JobView view = one_job(state, ref);
    const User& owner = view.submission->owner;
    if (owner.uid != caller.user.uid && !is_operator(state, caller))
        fail(someone_elses(ref, owner));
    return view.job;
}

void hide_private_parts(const State& state, const Caller& caller, std::vector<JobView>& views) {
    if (is_operator(state, caller)) return;

    // The tasks of an array share one submission, which is then redacted only once.
    std::shared_ptr<const Submission> original;
    std::shared_ptr<Submission> redacted;
    for (JobView& view : views) {
        if (view.submission->owner.uid == caller.user.uid) continue;
        if (view.submission != original) {
            original = view.submission;
            redacted = std::make_shared<Submission>(*original);
            redact(*redacted);
        }
        view.submission = redacted;
        redact(view.job);
        redact_steps(view.steps);
        view.restricted = true;
    }
}

Caller caller_for_token(const State& state, const Token& token, Caller owner,
                        const Caller& bearer) {
    if (owner.user.name != token.owner.name)
        fail(Code::bad_token, "the token's owner no longer has an account",
             "get another with: berth token");
    // Of the two hosts that the request has come through, the less trusted one bounds its rights.
    owner.host = is_trusted_host(state, token.host) ? bearer.host : token.host;
    owner.token = token;
    return owner;
}

void require_token_may_send(const Token& token, const Request& request) {
    switch (traits_of(request).by_token) {
    case ByToken::allowed: return;
    case ByToken::if_it_may_submit:
        if (token.may_submit) return;
        fail(Code::denied, "this token may not submit jobs",
             "make one that may: berth token --submit");
    case ByToken::if_it_may_operate:
        if (token.may_operate) return;
        fail(Code::denied, "this token may not drain, resume or approve",
             "an operator can make one that may: berth token --operate");
    case ByToken::if_it_may_run_again:
        if (token.may_run_again) return;
        fail(Code::denied, "this token is from an older berth, and may not requeue or rerun jobs",
             "get another with: berth token");
    case ByToken::refused: break;
    }
    fail(Code::denied, "no token may do that", "use the berth command");
}

void audit(State& state, const Caller& caller, std::string_view action) {
    state.audit(formatted("{} (uid {}) on {}: {}{}", caller.user.name, caller.user.uid,
                          caller.host.empty() ? "the controller" : caller.host, action,
                          caller.token ? formatted(" (with token {})", caller.token->id) : ""));
}

}  // namespace berth::controller
