// How a site shares its hardware out. docs/scheduling.md describes it.
// Enumerators here are stored by number: add at the end.
#pragma once

#include <array>
#include <csignal>
#include <map>
#include <optional>
#include <string>

#include "base/text.h"
#include "base/time.h"
#include "model/backups.h"
#include "model/node.h"

namespace berth {

struct Scheduling {
    bool by_priority = true;  // and not only by arrival
    bool backfill = true;
    bool learns_run_times = true;
    // The most points of priority that each factor gives.
    int fair_share = 2000;
    int age = 1000;
    int size = 100;
    Seconds half_life = std::chrono::hours{24 * 7};
    Seconds overdue = std::chrono::hours{24};
    int preempt_signal = SIGTERM;
    Seconds preempt_grace{60};
};

constexpr const char* kUsualQos = "normal";

// The scheduler has one bit of a word for each QOS, and one for each set of people who own nodes.
constexpr std::size_t kMostQosAndOwners = 60;

struct Qos {
    std::string name;
    int priority = 0;
    Strings preempts;
    std::optional<People> allow;
    double cost = 1;
};

// What an hour of each resource costs, in the site's units.
struct Billing {
    double cpu = 0.03;
    double gigabyte = 0.004;
    double gpu = 1;
    std::map<std::string, double> models;

    double weight_of(const Gpu& card) const;
    double rate_of(const Allocation& allocation) const;
};

enum class Period : std::uint8_t { ever, month, quarter, year };

struct Account {
    std::string name;
    std::optional<People> allow;
    std::string parent;
    int shares = 1;
    std::optional<double> budget;
    Period period = Period::ever;
};

// The period that holds `at`, in UTC.
std::pair<Instant, Instant> bounds_of(Period period, Instant at);

// When a job counts as idle.
struct IdleTest {
    Seconds warm_up = std::chrono::minutes{15};
    Seconds window = std::chrono::minutes{30};
    int gpu_below = 3;   // per cent
    int cpu_below = 10;  // per cent of one CPU

    Millis cpu_interval() const { return std::min<Millis>(Millis(window) / 4, Seconds{30}); }
    // After a longer gap between samples, nothing is known of the time before the gap.
    Millis longest_gap() const { return (2 * cpu_interval()) + Seconds{3}; }
};

struct IdleRule {
    enum class Action : std::uint8_t { report, warn, end };

    Action action = Action::report;
    Seconds notice = std::chrono::minutes{10};  // from the warning to the end
    bool only_if_wanted = true;
    People except;
    Strings except_queues;
    Strings except_accounts;
};

// Which jobs may have shares of one card, and which of the dialects' words ask for a share.
struct GpuSharing {
    enum class Among : std::uint8_t { same_user, everyone, nobody };

    Among among = Among::same_user;
    int shards = 0;            // in each card, for Slurm's --gres=shard; 0 if there are none
    bool mps = false;          // Slurm's --gres=mps is a percentage of a card
    bool lsf_gmem = false;     // in LSF's shared mode, gmem= is a share
    std::string pbs_resource;  // the resource whose value is a share; empty for none
};

// Whole nodes, kept for a time. With no users and no accounts it is for maintenance.
struct NodeReservation {
    std::string name;
    Strings nodes;
    Instant from;
    Instant until;
    People users;
    Strings accounts;
    std::string reason;

    bool is_for_maintenance() const { return users.empty() && accounts.empty(); }
    bool is_in_force(Instant now) const { return from <= now && now < until; }
};

// A waiting job whose start is kept for it, in one of its queues.
struct FirmBooking {
    std::int64_t job = 0;
    int option = 0;

    friend bool operator==(const FirmBooking&, const FirmBooking&) = default;
};

// When the controller's host booted, by that host's date. Within one boot, this changes only when
// the date is stepped.
struct ClockMark {
    std::string boot_id;
    Instant booted;
};

// A step of the date that has yet to be added to the times since which some submissions have
// waited.
struct AgeShift {
    Millis step{0};
    JobId after = 0;  // the ids of those submissions are above this,
    JobId last = 0;   // and up to this
};

// As Slurm names them. Stored by number.
enum class QueueState : std::uint8_t {
    up,
    down,      // it takes new jobs, and starts none
    drain,     // it takes no new jobs, and starts those that wait
    inactive,  // it does neither
};
constexpr std::array<std::string_view, 4> kQueueStates{"up", "down", "drain", "inactive"};

// A state that an operator has given a queue. It lasts until the site file gives that queue
// another.
struct QueueOverride {
    std::string queue;
    QueueState state = QueueState::up;
    std::string reason;
    QueueState declared = QueueState::up;  // by the site file, at the time
};

struct Commitments {
    std::vector<NodeReservation> reservations;
    std::vector<FirmBooking> firm_bookings;
    ClockMark clock;
    Strings barred_addresses;  // of hosts that have been removed
    std::vector<QueueOverride> queue_overrides;
    std::string notice;  // from the operators to all users
    // Rises whenever a controller takes the lead on shared storage, and at a restore.
    std::int64_t epoch = 0;
    BackupStatus backups;
    std::vector<Restoration> restorations;
    std::vector<AgeShift> age_shifts;
};

}  // namespace berth
