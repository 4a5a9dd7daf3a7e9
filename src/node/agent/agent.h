// A node's state machine. It keeps nothing that the spool and the controller cannot give back,
// so it may be killed at any moment. The operating system is behind Machine.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/interface.h"
#include "node/agent/activity_window.h"
#include "node/agent/check_schedule.h"
#include "node/agent/gpu_source.h"
#include "node/agent/hang_watch.h"
#include "protocol/messages/orders.h"

namespace berth::node {

class Machine : public Interface {
public:
    // The hardware as it was last read.
    virtual Hardware hardware() = 0;
    virtual GpuSource& gpus() = 0;
    virtual void send_to_controller(const NodeMessage& message) = 0;
    virtual void start_supervisor(const Launch& launch) = 0;
    virtual void send_to_supervisor(AttemptId attempt, const Order& order) = 0;
    // Ends the processes of a job whose supervisor has died. Returns whether all have gone.
    virtual bool kill_leftovers(const Report& last_known) = 0;
    virtual void discard(AttemptId attempt) = 0;
    virtual LaunchRecord launch_record(AttemptId attempt) = 0;
    // The result comes later, through Agent::checked().
    virtual void start_check(const NodeCheck& check) = 0;
};

class Agent {
public:
    Agent(std::string node, std::string spool, Machine& machine);

    void configure(const Configure& configure);
    // An attempt that an earlier agent left in the spool. Its reports follow as for any other.
    void adopt(AttemptId attempt);
    // An attempt whose supervisor is alive, though its claim is gone.
    void adopt_unclaimed(AttemptId attempt);

    // `address` is where other hosts reach this node's jobs.
    void controller_connected(Instant now, std::optional<Address> address = {},
                              std::string boot_id = {});
    void ordered(const Order& order, Instant now);
    void supervisor_reported(const Report& report, Instant now);
    // Whether the attempt's supervisor has said all that it will, or the attempt is forgotten.
    bool has_final_report(AttemptId id) const;
    // `claim` is what the supervisor left in the spool. Without a claim, the job never ran.
    void supervisor_gone(AttemptId id, std::optional<Report> claim, Instant now);
    // `problem` is empty if the check passed.
    void health_checked(std::string problem);
    void checked(const NodeCheck& check, const std::string& problem);
    // The driver has answered, or has been given up.
    void gpus_read(Instant now);
    // Tells the controller if the hardware has changed.
    void refresh_hardware();
    // Call this every second or so. It samples the GPUs, notices changes in them, and
    // repeats the checks that keep the node out of service.
    void tick(Instant now);

private:
    struct TrackedAttempt {
        Report report;
        bool just_launched = false;  // by this agent, and its supervisor has yet to report
        // Assumed of an adopted attempt, whose launch is not known.
        bool has_lease = true;
        ActivityWindow window;
        bool has_lost_claim = false;
        NodeCheck launch_check;  // to repeat, should the supervisor fail before its claim
        HangWatch hang_watch;

        // A job's start and its end each wait for a fresh reading of its GPUs.
        std::optional<Launch> waiting_launch;
        std::optional<Report> waiting_end;
        GpuRound awaited_round = 0;

        bool is_running() const { return !report.outcome && !waiting_end; }
    };

    void launch(Launch launch, Instant now);
    void start(TrackedAttempt& attempt, Launch launch, Instant now);
    void stop(const Stop& order, Instant now);
    void end(TrackedAttempt& attempt, Cause cause, std::string detail, Instant now);
    void decline(TrackedAttempt& attempt, std::string problem, Instant now);
    void forget(const Forget& order);
    void send_record(AttemptId id, Instant now);
    void repeat_doubts(Instant now);
    void publish(TrackedAttempt& attempt, const Report& report, Instant now);
    void send_report(TrackedAttempt& attempt, const Report& report, Instant now);
    Hardware read_hardware();

    // agent_gpus.cpp
    void wait_for_gpus(TrackedAttempt& attempt, Instant now);
    void go_on_if_read(TrackedAttempt& attempt, Instant now);
    bool find_gpus(NodeAllocation& node_allocation) const;
    void ask_gpus_if_due();
    void sample_gpus(Instant now);
    void enforce_share(const Report& report, const std::string& gpu, const GpuLoad& load);
    void add_shared_card_faults(Hardware& hardware);

    std::string node_;
    std::string spool_;
    Machine& machine_;
    Hardware hardware_;
    CheckSchedule checks_;
    std::string health_problem_;
    Millis last_contact_{0};
    int ticks_ = 0;
    IdleTest idle_;
    Seconds hang_window_{0};
    bool is_drained_ = false;
    std::optional<int> resumes_;
    bool must_resend_hardware_ = false;  // after the next reading
    bool was_limit_refused_ = false;     // by the driver, for some job
    std::map<AttemptId, TrackedAttempt> attempts_;
};

}  // namespace berth::node
