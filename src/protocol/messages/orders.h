// What the controller, the agents and the supervisors tell each other. Any of these may be
// delivered twice.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "model/allocation_outline.h"
#include "model/job.h"
#include "model/preview.h"
#include "model/site.h"
#include "protocol/messages/logs.h"

namespace berth {

struct AttemptId {
    JobId job = 0;
    int number = 0;

    friend auto operator<=>(const AttemptId&, const AttemptId&) = default;
};

inline AttemptId attempt_of(const Job& job) { return {job.id, job.attempt.number}; }

// What a node keeps of a launch, so that a controller which has been restored from an older backup
// can adopt the job: see controller/core/adoption.h. The node does not look inside.
struct LaunchRecord {
    std::string job;        // an encoded JobView; empty if there is no record
    std::string signature;  // by the cluster's authority; empty on a cluster of one machine
    Strings keepers;        // in place of both, on most nodes of a wide job: those that have them
};

// Starts one node's part of a job. The first part runs the script, and the others only hold their
// allocations.
struct Launch {
    JobView view;
    Payload payload;
    std::string cluster;
    std::size_t part = 0;
    NodeRules rules;
    // The agent adds these two.
    Confinement confinement;
    Millis last_contact{0};  // by the node's own time since boot
    // For the job's Ticket.
    std::vector<Address> addresses;
    std::string secret;

    SiteEnvironment site_environment;
    Target target;
    People account_members;
    // The agent adds the mount points that it has seen in use, and that are no longer.
    Strings lost_mounts;
    ShareEnforcement share_enforcement = ShareEnforcement::none;  // the agent adds it
    LaunchRecord record;

    // Sent in place of the view's allocation and `addresses`, except to the first node and to older
    // agents. Otherwise the bytes of a job's launches would grow with the square of its nodes.
    AllocationOutline outline;
    NodeAllocation own_allocation;

    const NodeAllocation& node_allocation() const { return view.job.attempt.allocation.at(part); }
};

// The launch with its allocation and addresses, as its agent and its supervisor need it.
inline Launch with_outline_expanded(Launch launch) {
    if (launch.outline.empty()) return launch;
    const AllocationOutline outline = std::exchange(launch.outline, {});
    launch.addresses = addresses_in(outline);
    launch.view.job.attempt.allocation = allocation_in(outline);
    launch.view.job.attempt.allocation.at(launch.part) = std::exchange(launch.own_allocation, {});
    return launch;
}

struct Stop {
    AttemptId attempt;
    bool requeued = false;
    std::string gpu_memory_excess;  // from the agent: how far the job is over its share of a card
};

// How a running job is to be from now on.
struct Adjust {
    AttemptId attempt;
    std::optional<Seconds> time_limit;
    bool suspended = false;
    Notice notice;
};

struct Signal {
    AttemptId attempt;
    int number = 0;
    SignalTarget target = SignalTarget::everything;
};

// The attempt's end is committed, so the node may drop its record.
struct Forget {
    AttemptId attempt;
    bool is_nodes_fault = false;  // other nodes pass the check that the attempt's launch failed
};

// Asks whether this node has what another lacks. The answer comes with the node's Hardware.
struct RunCheck {
    NodeCheck check;
};

// An agent sends its time since boot, and the controller echoes it. The echo proves that the
// controller heard from the node no earlier than that time, and so renews the leases of the node's
// jobs.
struct Heartbeat {
    Millis sent{0};
    std::int64_t epoch = 0;  // the controller adds its own. An echo opens every connection
};

// The controller's answer to a ConnectAgent. It is sent again whenever the site changes.
struct Configure {
    DeclaredNode declared;
    NodeRules rules;
    std::vector<SiteCommand> commands;
    std::vector<Network> networks;
    std::optional<Address> listen;  // where to let other hosts in to the node's jobs
    LsfHabits lsf;
    Strings barred_addresses;  // no ticket opens a job from these
    bool is_drained = false;
    int resumes = 0;  // a change makes the agent forget its GPUs' faults, and read them afresh
    std::vector<Address> controllers;  // empty unless the state is on shared storage
};

struct Credentials {
    std::string certificate;
};

// The controller has committed the attempt's steps, up to this revision.
struct StepsStored {
    AttemptId attempt;
    std::int64_t revision = 0;
};

// The node has no jobs. It obeys only during the boot that is named, so it never reboots twice.
struct Reboot {
    std::string boot_id;
};

// Reads a piece of a job's log with the user's own rights, for a host that does not share the file.
struct ReadLog {
    std::int64_t serial = 0;
    User user;
    LogFile log;
    std::int64_t offset = 0;  // as in a LogRequest
    LogOptions options;
};

// The answer to a FindLeader. Only the controller that leads gives one.
struct LeaderFound {
    std::int64_t epoch = 0;
};

// Answered with a RecordFound.
struct FindRecord {
    AttemptId attempt;
};

// An Error says why the controller will not have this host.
using Order = std::variant<Launch, Stop, Signal, Forget, Heartbeat, Configure, Credentials, Error,
                           Adjust, RunCheck, Reboot, StepsStored, ReadLog, LeaderFound, FindRecord>;

// What a job has made on a node, which must go when it ends.
struct Traces {
    User owner;
    std::string tmp_folder;  // its random name also marks the job's processes
    Strings cgroups;
};

// Why a launch failed, where the node is or may be to blame. A fault that is certain goes with
// Cause::declined. One in doubt goes with Cause::launch_failed, and the controller judges it: see
// controller/core/launch_faults.h.
struct LaunchFault {
    NodeCheck check;  // passes once the fault has gone
    std::string problem;
    bool is_certain = true;
    int seconds_in_doubt = 0;    // since the agent first told this controller
    bool is_in_fstab = false;    // so the node is to blame if there is no other to ask
    bool lacks_account = false;  // which may come back, unlike a uid that differs
};

// All that is known about an attempt on one node so far.
struct Report {
    AttemptId attempt;
    std::optional<Logs> logs;
    std::optional<Outcome> outcome;
    bool ready = false;      // the prolog has passed
    std::string node_fault;  // why the node should be drained
    std::optional<Traces> traces;
    std::optional<NodeAllocation> stuck;  // still held, by processes that will not die
    Instant sent;                   // by the node's clock, which may differ from the controller's
    Usage usage;                    // so far
    Strings gpus;                   // the UUIDs of the job's GPUs
    std::vector<StepRecord> steps;  // those that the controller has yet to store
    Activity activity;              // the agent adds it
    std::optional<LaunchFault> launch_fault;
    pid_t script_pid = 0;  // given with the logs
    bool shares_gpus = false;
    Counts gpu_memory_limits;          // in MiB, by the GPU's UUID
    bool was_limit_refused = false;    // by the driver, which was asked to enforce those
    std::optional<Adjust> adjustment;  // the latest that was obeyed, without its notice's text
};

// An older agent passes over the fields that it does not know, and refuses such orders. So the
// controller must not rely on it for what later generations have added.
// Snapshots, health checks, warnings to handlers, % codes in --output, and reading logs.
constexpr int kGenerationWithSnapshots = 1;
constexpr int kGenerationWithLaunchRecords = 2;
constexpr int kGenerationWithOutlines = 3;
constexpr int kAgentGeneration = kGenerationWithOutlines;

// Follows the first Configure. It lists every attempt that the node has a record of.
struct Hello {
    std::string node;
    std::string spool;
    Hardware hardware;
    std::vector<Report> attempts;
    std::optional<Address> address;  // where the node listens for other hosts
    std::string boot_id;
    int generation = 0;
};

struct RebootFailure {
    std::string problem;
};

struct LogRead {
    std::int64_t serial = 0;  // the ReadLog's
    std::string reply;        // an encoded Reply
};

struct RecordFound {
    LaunchRecord record;
    Report report;  // the attempt's latest
};

// The four ways to open a connection to the controller. After a ConnectAgent, the connection is
// that agent's own.
struct ConnectAgent {
    std::string node;
    Millis sent{0};
};

// What follows are requests of this user on the agent's host.
struct ConnectUser {
    User user;
};

struct JoinRequest {
    std::string secret;
    std::string node;
    std::string public_key;
};

// An agent sends this to every controller's address at once, and then connects to the leader's.
struct FindLeader {};

using NodeMessage = std::variant<Hello, Hardware, Report, Heartbeat, ConnectAgent, ConnectUser,
                                 JoinRequest, RebootFailure, LogRead, FindLeader, RecordFound>;

}  // namespace berth
