// What commands ask of a cluster, and its answers. Variants are sent by position: add at the end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "model/door.h"
#include "model/job.h"
#include "model/site.h"

namespace berth {

// An empty list accepts everything.
struct JobFilter {
    std::vector<JobRef> jobs;  // these are found however long ago they finished
    Strings users;
    Strings names;
    Strings queues;
    Strings accounts;
    std::vector<JobState> states;
    std::optional<Instant> finished_since;  // without it or `jobs`, only unfinished jobs
    bool whole_arrays = false;              // add the finished tasks of unfinished arrays
};

struct SubmitRequest {
    std::string key;  // the same in every retry, so that the job is queued once
    JobSpec spec;
    Payload payload;
    Findings findings;
};

struct ListRequest {
    JobFilter filter;
};

enum class Verb : std::uint8_t { cancel, hold, release, signal };

struct ActRequest {
    Verb verb = Verb::cancel;
    JobFilter filter;
    int signal = 0;
    SignalTarget target = SignalTarget::everything;
    bool repeated = false;   // the reply to an earlier copy was lost, so it may have taken effect
    bool everyones = false;  // with no job or user named, not only the caller's
};

// Answered with the job's present state and then with each change, until it has finished.
struct WatchRequest {
    JobRef job;
    bool attends = false;  // the watcher is the client of this interactive job
};

// For the owner of a job that is open.
struct TicketRequest {
    JobRef job;
};

struct DescribeRequest {};

enum class Operation : std::uint8_t {
    drain,
    resume,
    remove,
    declare_dead,
    reload,
    invite_compute,
    invite_login,
    snapshot,
};

// What only operators may ask for.
struct AdminRequest {
    Operation operation = Operation::drain;
    Strings nodes;
    std::string text;     // a drain's reason, or a site file's content
    std::string file;     // the site file's path, for messages
    Seconds lifetime{0};  // of an invitation
};

using Request = std::variant<SubmitRequest, ListRequest, ActRequest, WatchRequest, DescribeRequest,
                             AdminRequest, TicketRequest>;

struct Receipt {
    JobId id = 0;
    std::string queue;
    std::string cluster;
    Findings findings;
};

struct JobPage {
    std::vector<JobView> jobs;
    bool more = false;
    std::string cluster;
};

struct ActResult {
    JobRef job;
    std::optional<Error> error;
};

struct ActReply {
    std::vector<ActResult> results;  // one for each job named, or else for each one matched
    std::string cluster;
};

struct GpuHolder {
    std::string uuid;
    JobRef job;
};

struct NodeView {
    Node node;
    Strings queues;
    int used_cpus = 0;
    Mib used_memory = 0;
    std::vector<GpuHolder> holders;
    int fenced_cpus = 0;

    // Several, on a queue that shares its GPUs.
    Strings jobs_on(const Gpu& gpu) const {
        Strings jobs;
        for (const auto& [uuid, job] : holders) {
            if (uuid == gpu.uuid) jobs.push_back(job.text());
        }
        return jobs;
    }
};

struct ClusterView {
    std::string name;
    std::vector<NodeView> nodes;
    LsfHabits lsf;
    Instant clock;  // the controller's
};

struct Done {
    std::string text;   // an invitation's address and token
    Findings findings;  // of a check-up
};

using Reply = std::variant<Error, Receipt, JobPage, ActReply, ClusterView, Done, Ticket>;

}  // namespace berth
