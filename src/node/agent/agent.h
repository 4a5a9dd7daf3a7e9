// A node's state machine. It keeps nothing that the spool and the controller cannot give back,
// so it may be killed at any moment. The operating system is behind Machine.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/interface.h"
#include "node/agent/activity_window.h"
#include "node/agent/check_schedule.h"
#include "protocol/messages/orders.h"

namespace berth::node {

class Machine : public Interface {
public:
    // The hardware as it is at this moment.
    virtual Hardware hardware() = 0;
    // Empty if the card cannot be read.
    virtual std::optional<GpuSample> sample(const std::string& gpu) = 0;
    virtual void send_to_controller(const NodeMessage& message) = 0;
    virtual void start_supervisor(const Launch& launch) = 0;
    virtual void send_to_supervisor(AttemptId attempt, const Order& order) = 0;
    // Ends the processes of a job whose supervisor has died. Returns whether all have gone.
    virtual bool kill_leftovers(const Report& last_known) = 0;
    virtual void discard(AttemptId attempt) = 0;
    // The result comes later, through Agent::checked().
    virtual void start_check(const NodeCheck& check) = 0;
};

class Agent {
public:
    Agent(std::string node, std::string spool, Machine& machine);

    void configure(const IdleTest& idle) { idle_ = idle; }
    // An attempt that an earlier agent left in the spool. Its reports follow as for any other.
    void adopt(AttemptId attempt);
    // An attempt whose supervisor is alive, though its claim is gone.
    void adopt_unclaimed(AttemptId attempt);

    // `address` is where other hosts reach this node's jobs.
    void controller_connected(Instant now, std::optional<Address> address = {},
                              std::string boot_id = {});
    void ordered(const Order& order, Instant now);
    void supervisor_reported(const Report& report, Instant now);
    // `claim` is what the supervisor left in the spool. Without a claim, the job never ran.
    void supervisor_gone(AttemptId id, std::optional<Report> claim, Instant now);
    // `problem` is empty if the check passed.
    void health_checked(std::string problem);
    void checked(const NodeCheck& check, const std::string& problem);
    // Tells the controller if the hardware has changed.
    void refresh_hardware();
    // Call this every second or so. It samples the GPUs, notices changes in them, and
    // repeats the checks that keep the node out of service.
    void tick(Instant now);

private:
    struct TrackedAttempt {
        Report report;
        bool just_launched = false;  // by this agent, and its supervisor has yet to report
        // Both are assumed of an adopted attempt, whose launch is not known.
        bool uses_gpus = true;
        bool has_lease = true;
        ActivityWindow window;
        bool has_lost_claim = false;
        NodeCheck launch_check;  // to repeat, should the supervisor fail before its claim
    };

    void launch(Launch launch, Instant now);
    void end(TrackedAttempt& attempt, Cause cause, std::string detail, Instant now);
    void decline(TrackedAttempt& attempt, std::string problem, Instant now);
    void forget(const Forget& order);
    void repeat_doubts(Instant now);
    void publish(TrackedAttempt& attempt, const Report& report, Instant now);
    void sample_gpus(Instant now);
    Hardware read_hardware();
    bool find_gpus(NodeAllocation& node_allocation) const;

    std::string node_;
    std::string spool_;
    Machine& machine_;
    Hardware hardware_;
    CheckSchedule checks_;
    std::string health_problem_;
    Millis last_contact_{0};
    int ticks_ = 0;
    IdleTest idle_;
    std::map<AttemptId, TrackedAttempt> attempts_;
};

}  // namespace berth::node
