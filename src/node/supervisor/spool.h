// A node's record of its attempts, shared by the agent and the supervisors. For each attempt:
//
//   JOB.N.sock   the supervisor listens here, so a refused connection means that it is dead
//   JOB.N.claim  made durable before the job runs, and later given its outcome
//   JOB.N.launch the LaunchRecord, by which a restored controller adopts the job. It is not synced
//   JOB.N.door   the step socket, at which the job's owner starts steps
//   JOB.N.secret what a client on another host must know to reach the step socket
//   JOB.N/       the script and the node files; belongs to the job's owner
//
// Each of the five files has a hard link in a folder outside the spool. If someone removes the
// file, the agent puts it back from there: a socket then leads to the same supervisor, and a claim
// is the very file that the supervisor writes its outcome into.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "node/supervisor/spool_disk.h"
#include "protocol/messages/orders.h"

namespace berth::node {

// Room for two paths, an outcome and the job's traces.
constexpr std::size_t kClaimSize = 16384;

class Spool {
public:
    // `links` is the folder for the hard links. A reader of the spool needs none.
    explicit Spool(std::string path, std::string links = {}, SpoolDisk& disk = system_disk())
        : path_(std::move(path)), links_(std::move(links)), disk_(&disk) {}

    SpoolDisk& disk() const { return *disk_; }

    // Creates the spool if need be. A new identity tells the controller that claims were lost.
    std::string identity() const;
    std::set<AttemptId> attempts() const;

    std::string folder(AttemptId attempt) const;
    std::string socket(AttemptId attempt) const { return folder(attempt) + ".sock"; }
    std::string claim(AttemptId attempt) const { return folder(attempt) + ".claim"; }
    std::string launch_record(AttemptId attempt) const { return folder(attempt) + ".launch"; }

    std::string step_socket(AttemptId attempt) const { return folder(attempt) + kStepSocketSuffix; }
    std::string secret(AttemptId attempt) const { return folder(attempt) + ".secret"; }

    bool has_claim(AttemptId attempt) const;
    // Empty if the job never ran.
    std::optional<Report> read_claim(AttemptId attempt) const;
    // A job runs all the same if its record cannot be written, or is lost with the node's power.
    void keep_launch_record(AttemptId attempt, const LaunchRecord& record) const;
    LaunchRecord read_launch_record(AttemptId attempt) const;
    void discard(AttemptId attempt) const;

    // `entry` is the path of one of an attempt's files.
    void link_entry(const std::string& entry) const;
    void remove_entry(const std::string& entry) const;
    void link_entries(AttemptId attempt) const;
    // Puts back whichever of the attempt's files or their links have been removed.
    void repair(AttemptId attempt) const;
    // Makes the spool again if it has been removed. Returns whether it had been. The spool keeps
    // its identity, so this is only for an agent that has known every attempt since identity().
    bool repair_folder() const;

private:
    std::string link_of(const std::string& entry) const;
    Strings entries(AttemptId attempt) const;

    std::string path_;
    std::string links_;
    SpoolDisk* disk_;
};

// The attempt that a file in a spool belongs to.
std::optional<AttemptId> attempt_named(std::string_view file_name);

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
