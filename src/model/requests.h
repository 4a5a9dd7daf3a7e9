// What commands ask of a cluster, and its answers. Variants are sent by position: add at the end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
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
    bool repeated = false;  // the reply to an earlier copy was lost, so it may have taken effect
};

// Answered with the job's present state and then with each change, until it has finished.
struct WatchRequest {
    JobRef job;
};

struct DescribeRequest {};

using Request = std::variant<SubmitRequest, ListRequest, ActRequest, WatchRequest, DescribeRequest>;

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

    const JobRef* holder_of(const Gpu& gpu) const {
        for (const auto& [uuid, job] : holders) {
            if (uuid == gpu.uuid) return &job;
        }
        return nullptr;
    }
};

struct ClusterView {
    std::string name;
    std::vector<NodeView> nodes;
    LsfHabits lsf;
};

using Reply = std::variant<Error, Receipt, JobPage, ActReply, ClusterView>;

}  // namespace berth
