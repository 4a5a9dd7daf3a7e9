// The nodes, what runs on them, and the site's settings that commands show.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/controller_info.h"
#include "model/event.h"
#include "model/job.h"
#include "model/site.h"

namespace berth {

struct GpuHolder {
    std::string uuid;
    JobRef job;
    std::string user;
    std::optional<GpuSample> sample;
    bool is_idle = false;
    Mib share = 0;  // the memory that the job has of the GPU; 0 if it has no share by memory
    bool is_hung = false;
};

// An array counts once for each task.
struct QueueLoad {
    std::string name;
    std::int64_t pending = 0;
    std::int64_t running = 0;
    std::int64_t pending_gpus = 0;
    Seconds longest_wait{0};
};

struct NodeView {
    Node node;
    Strings queues;
    int used_cpus = 0;
    Mib used_memory = 0;
    std::vector<GpuHolder> holders;
    int fenced_cpus = 0;
    std::int64_t failed_launches = 0;  // counted as EventCounts are
    Counts used_counts;
    int shards = 0;  // in each GPU, by the site's GpuSharing
    // The one that the node is under now, without its list of nodes.
    std::optional<NodeReservation> reservation;

    // The jobs that hold the GPU. There are several only if they share it.
    Strings jobs_on(const Gpu& gpu) const {
        Strings jobs;
        for (const GpuHolder& holder : holders) {
            if (holder.uuid == gpu.uuid) jobs.push_back(holder.job.text());
        }
        return jobs;
    }
};

struct LicenseUse {
    std::string name;
    std::int64_t total = 0;
    std::int64_t used = 0;
};

struct ClusterView {
    std::string name;
    std::vector<NodeView> nodes;
    LsfHabits lsf;
    Instant clock;              // the controller's
    std::vector<Queue> queues;  // without their nodes
    std::string default_queue;
    std::vector<Account> accounts;
    std::optional<Seconds> kill_grace;
    std::string host;  // the controller's
    std::vector<Qos> qos;
    std::vector<NodeReservation> reservations;
    Scheduling scheduling;
    std::vector<QueueLoad> loads;
    EventCounts counts;
    std::string notice;
    std::vector<LicenseUse> licenses;
    Strings sized_counts;                     // the nodes' countable resources that are sizes
    std::vector<ControllerInfo> controllers;  // empty unless the state is on shared storage
    std::int64_t epoch = 0;                   // the leader's
    BackupSchedule backup_schedule;
    BackupStatus backups;

    const Queue* find_queue(std::string_view wanted) const { return find_named(queues, wanted); }
};

}  // namespace berth
