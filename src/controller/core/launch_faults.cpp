#include "controller/core/launch_faults.h"

#include <algorithm>

#include "base/format.h"

namespace berth::controller {
namespace {

constexpr std::size_t kMostNodesAsked = 32;
// Longer than a node's check may wait for its name service.
constexpr int kMostSecondsInDoubt = 45;
// A node returns only once its check has passed. If it then fails the same job this many times,
// the check misses whatever that job needs.
constexpr int kMostDeclinesByOneNode = 10;
constexpr std::size_t kDeclinesRemembered = 100;

bool is_in_doubt(const Report& report) {
    return report.launch_fault && !report.launch_fault->is_certain && report.outcome &&
           report.outcome->cause == Cause::launch_failed;
}

// The other nodes that the job's queue could give it.
std::vector<const Node*> peers_of(const State& state, const Job& job, const std::string& node) {
    const Queue* queue = state.site().find_queue(state.spec_of(job).queue);
    std::vector<const Node*> peers;
    for (const Node& other : state.nodes()) {
        const bool is_in_queue = queue == nullptr || queue->has(other);
        if (other.name != node && other.role == Role::compute && is_in_queue)
            peers.push_back(&other);
    }
    return peers;
}

struct CheckTally {
    int passed = 0;
    int failed = 0;
    int awaited = 0;
};

// Of many peers, an even sample is asked.
CheckTally ask_peers(State& state, std::vector<const Node*> peers, const NodeCheck& check) {
    std::erase_if(peers,
                  [](const Node* peer) { return !peer->online || !peer->hardware.runs_checks; });
    const std::size_t stride = (peers.size() + kMostNodesAsked - 1) / kMostNodesAsked;

    CheckTally tally;
    for (std::size_t index = 0; index < peers.size(); index += stride) {
        const std::vector<CheckAnswer>& answers = peers[index]->hardware.answers;
        const auto answer = std::ranges::find(answers, check, &CheckAnswer::check);
        if (answer == answers.end()) {
            ++tally.awaited;
            state.send(peers[index]->name, RunCheck{check});
        } else if (answer->passed) {
            ++tally.passed;
        } else {
            ++tally.failed;
        }
    }
    return tally;
}

// The agent says the same once it has its Forget, but the next pass may come before that.
void take_node_out(State& state, const std::string& node, const std::string& problem) {
    Hardware hardware = state.find_node(node)->hardware;
    if (!hardware.problem.empty()) return;
    hardware.problem = problem;
    state.set_hardware(node, std::move(hardware));
}

void note_decline(Job& job, const std::string& node) {
    if (job.declined_by.size() == kDeclinesRemembered)
        job.declined_by.erase(job.declined_by.begin());
    job.declined_by.push_back(node);
}

}  // namespace

Blame judge_launch(State& state, const Job& job, const std::string& node, const Report& report) {
    const bool is_ending_anyway = job.state != JobState::running || job.attempt.ending;
    if (!report.launch_fault || !is_in_doubt(report) || is_ending_anyway) return Blame::no_doubt;
    const std::vector<const Node*> peers = peers_of(state, job, node);
    if (peers.empty() && report.launch_fault->is_in_fstab) return Blame::node;
    if (peers.empty() || job.lack == Lack::everywhere) return Blame::job;

    const CheckTally tally = ask_peers(state, peers, report.launch_fault->check);
    const int lacking = tally.failed + 1;
    if (tally.passed >= lacking + tally.awaited) return Blame::node;
    const bool has_answers = tally.passed + tally.failed > 0;
    const bool is_overdue = report.launch_fault->seconds_in_doubt >= kMostSecondsInDoubt;
    if (!is_overdue && (tally.awaited > 0 || !has_answers)) return Blame::undecided;

    if (tally.passed >= lacking) return Blame::node;
    return has_answers && tally.passed == 0 ? Blame::job : Blame::unknown;
}

Outcome settle_launch(State& state, Job& job, const std::string& node, const Report& report,
                      Blame blame) {
    Outcome outcome = report.outcome.value_or(Outcome{});
    if (!report.launch_fault) return outcome;
    if (!is_in_doubt(report)) {
        // Any other check is itself what found the fault, so it cannot miss what the job needs.
        const bool is_general = report.launch_fault->check.kind == NodeCheck::Kind::launch;
        if (is_general && outcome.cause == Cause::declined) note_decline(job, node);
        return outcome;
    }

    if (blame == Blame::job && report.launch_fault->lacks_account) {
        job.lack = Lack::account;
    } else if (blame == Blame::job) {
        // A job may do without a home or a mount, but not with a uid that differs.
        const bool is_account = report.launch_fault->check.kind == NodeCheck::Kind::account;
        if (is_account || job.lack == Lack::everywhere) return outcome;
        job.lack = Lack::everywhere;
    } else if (blame == Blame::unknown) {
        job.lack = Lack::unexplained;
        outcome.detail = formatted("on {}, {}", node, outcome.detail);
    } else if (blame == Blame::node) {
        take_node_out(state, node, report.launch_fault->problem);
    }
    outcome.cause = Cause::declined;
    return outcome;
}

std::string why_not_launch_again(const Job& job, const Outcome& outcome) {
    if (job.lack == Lack::account) return outcome.detail;
    if (job.lack == Lack::unexplained)
        return outcome.detail + "; most nodes of its queue are no better, or did not answer";
    if (job.declined_by.empty()) return {};
    const std::string& node = job.declined_by.back();
    if (std::ranges::count(job.declined_by, node) < kMostDeclinesByOneNode) return {};
    return formatted("{} failed to start it {} times: {}", node, kMostDeclinesByOneNode,
                     outcome.detail);
}

}  // namespace berth::controller
