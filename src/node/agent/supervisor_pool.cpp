#include "node/agent/supervisor_pool.h"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "os/process.h"

namespace berth::node {
namespace {

constexpr int kMostIdleTicks = 2;
constexpr std::size_t kMostIdleSupervisors = 256;

}  // namespace

SupervisorPool::SupervisorPool(std::string program, std::string home)
    : program_(std::move(program)), home_(std::move(home)) {
    std::tie(offers_, supervisors_offers_) = make_socket_pair(/*packets=*/true);
    set_nonblocking(offers_);
}

pid_t SupervisorPool::assign(const Assignment& assignment, uid_t owner) {
    wants_unused_ = true;
    collect_offers();
    // One that has been killed while it waited takes nothing.
    while (const std::optional<IdleSupervisor> idle = take_idle(owner)) {
        if (send_assignment(idle->socket, assignment)) return idle->pid;
    }

    const IdleSupervisor started = start_supervisor();
    if (!send_assignment(started.socket, assignment)) fail_errno("give the job to", program_);
    return started.pid;
}

void SupervisorPool::tick() {
    collect_offers();
    for (Waiting& waiting : used_) ++waiting.ticks;
    std::erase_if(used_, [](const Waiting& waiting) { return waiting.ticks > kMostIdleTicks; });

    if (unused_ || !wants_unused_) return;
    wants_unused_ = false;
    try {
        unused_ = start_supervisor();
    } catch (const Failure&) {
        return;  // the next launch fails in the same way, and the node then says why
    }
}

IdleSupervisor SupervisorPool::start_supervisor() const {
    auto [ours, theirs] = make_socket_pair(/*packets=*/true);
    const pid_t pid = spawn({program_, home_, kTakesAssignments},
                            {.descriptors = {{kFirstAssignmentFd, theirs.get()},
                                             {kOffersFd, supervisors_offers_.get()}},
                             .own_session = true});
    return {.pid = pid, .socket = std::move(ours)};
}

void SupervisorPool::collect_offers() {
    while (std::optional<IdleSupervisor> offer = take_offer(offers_)) {
        if (used_.size() == kMostIdleSupervisors) used_.erase(used_.begin());
        used_.push_back({.supervisor = std::move(*offer)});
    }
}

std::optional<IdleSupervisor> SupervisorPool::take_idle(uid_t owner) {
    const auto serves_owner = [&](const Waiting& one) { return one.supervisor.owner == owner; };
    const auto latest = std::ranges::find_if(used_.rbegin(), used_.rend(), serves_owner);
    if (latest == used_.rend()) return std::exchange(unused_, std::nullopt);

    IdleSupervisor taken = std::move(latest->supervisor);
    used_.erase(std::next(latest).base());
    return taken;
}

}  // namespace berth::node
