// A node's record of its attempts, shared by the agent and the supervisors. For each attempt:
//
//   JOB.N.sock   the supervisor listens here, so a refused connection means that it is dead
//   JOB.N.claim  made durable before the job runs, and later given its outcome
//   JOB.N.door   the step socket, at which the job's owner starts steps
//   JOB.N.secret what a client on another host must know to reach the step socket
//   JOB.N/       the script and the node files; belongs to the job's owner
#pragma once

#include <optional>
#include <set>
#include <string>

#include "node/supervisor/spool_disk.h"
#include "protocol/messages/orders.h"

namespace berth::node {

// The descriptors that a supervisor is started with.
constexpr int kLaunchFd = 3;
constexpr int kListenerFd = 4;

class Spool {
public:
    explicit Spool(std::string path, SpoolDisk& disk = system_disk())
        : path_(std::move(path)), disk_(&disk) {}

    SpoolDisk& disk() const { return *disk_; }

    // Creates the spool if need be. A new identity tells the controller that claims were lost.
    std::string identity() const;
    std::set<AttemptId> attempts() const;

    std::string folder(AttemptId attempt) const;
    std::string socket(AttemptId attempt) const { return folder(attempt) + ".sock"; }
    std::string claim(AttemptId attempt) const { return folder(attempt) + ".claim"; }

    std::string step_socket(AttemptId attempt) const { return folder(attempt) + kStepSocketSuffix; }
    std::string secret(AttemptId attempt) const { return folder(attempt) + ".secret"; }

    bool has_claim(AttemptId attempt) const;
    // Empty if the job never ran.
    std::optional<Report> read_claim(AttemptId attempt) const;
    void discard(AttemptId attempt) const;

private:
    std::string path_;
    SpoolDisk* disk_;
};

class Claim {
public:
    // Takes all the room that it will need, so that a full disk cannot lose the outcome.
    Claim(const Spool& spool, AttemptId attempt);

    bool write(const Report& report) const;
    void sync() const;

private:
    std::unique_ptr<SpoolDisk::File> file_;
};

}  // namespace berth::node
