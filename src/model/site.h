// A cluster as its site file declares it. docs/site-file.md describes the keys.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "model/backups.h"
#include "model/job_spec.h"
#include "model/node.h"
#include "model/policy.h"
#include "model/rule.h"
#include "model/site_environment.h"

namespace berth {

struct DeclaredGpus {
    std::string model;
    int count = 0;
    Mib memory = 0;
    int capability = 0;
    Strings slices;        // the MIG profiles that a sliced card is cut into, as "3g.20gb"
    int sliced_cards = 0;  // they are the last ones
};

// What is left out is detected.
struct DeclaredNode {
    std::string name;
    std::optional<int> cpus;
    std::optional<Mib> memory;
    std::optional<DeclaredGpus> gpus;
    Strings features;
    Role role = Role::compute;
    Platform platform;  // for when the node is not there to be asked
    Software software;
    std::string summary;
    People owners;
    Counts counts;
};

struct Queue {
    std::string name;
    Strings nodes;                // in shorter_first() order
    bool has_every_node = false;  // also the nodes that join without being declared
    Mib default_memory_per_cpu = 0;
    std::optional<Seconds> default_time;
    std::optional<Seconds> max_time;
    std::optional<People> allow;
    bool shares_gpus = false;
    int default_cpus = 0;
    std::string default_account;
    std::string summary;

    std::string qos;
    // The longest job from another queue that may use idle nodes.
    std::optional<Seconds> guest_time;
    std::optional<People> guests;  // by default, whoever `allow` names

    int default_cpus_per_gpu = 0;
    Mib default_memory_per_gpu = 0;
    Strings accounts;  // with none, any; an account's children count too
    QueueState state = QueueState::up;
    std::string state_reason;
    bool times_are_in_hours = false;  // the site writes "72h" and not "3d", so messages do too

    bool takes_jobs() const { return state == QueueState::up || state == QueueState::down; }
    bool starts_jobs() const { return state == QueueState::up || state == QueueState::drain; }
    std::string_view state_name() const { return kQueueStates.at(static_cast<std::size_t>(state)); }

    // So that n9 comes before n10.
    static bool shorter_first(std::string_view one, std::string_view other) {
        return std::pair(one.size(), one) < std::pair(other.size(), other);
    }
    bool has(const Node& node) const {
        return node.role == Role::compute &&
               (has_every_node || std::ranges::binary_search(nodes, node.name, shorter_first));
    }
};

// What LSF's memory numbers mean differs from site to site.
struct LsfHabits {
    bool memory_per_slot = true;
    std::optional<SizeUnit> unit;  // of bare numbers; if empty, MB in rusage[] and KB for -M
};

// Programs of the administrator's, by absolute path. `submit` is on the controller's host, and the
// others are on each node.
struct Hooks {
    std::string prolog;
    std::string epilog;
    std::string health_check;
    Seconds timeout{60};
    Seconds health_interval{60};
    std::string reboot;  // empty for the host's usual command
    Seconds reboot_timeout = std::chrono::minutes{15};
    std::string submit;
    Seconds submit_timeout{10};
};

// The part of a site that its nodes go by.
struct NodeRules {
    bool cpu_is_core = false;  // and not a hardware thread
    bool emulate = false;
    bool confine = true;
    bool networked = false;  // jobs may run on other hosts than their submitters'
    std::string tmp_folder = "/tmp";
    Hooks hooks;
    Seconds contact_timeout{10};
    Seconds lease{0};  // how long a job may run on a node that is out of contact; 0 for ever
    Seconds detach_grace{30};  // how long an interactive job outlives its client
    IdleTest idle;
    std::string mpi_default;  // what srun takes for --mpi; empty to go by the program
    Seconds hang_window = std::chrono::minutes{5};  // how long a job must look hung
    Seconds gpu_timeout{10};                        // how long the GPU driver may take to answer
};

// A line of sh that users run by name.
struct SiteCommand {
    std::string name;
    std::string line;
    std::string summary;
};

// What `berth run --build` gets unless the command says otherwise.
struct BuildDefaults {
    std::string queue;
    Seconds time = std::chrono::minutes{30};
    int cpus = 4;
    int gpus = 0;
};

// The parts of the user guide that are only words.
struct Guide {
    std::string summary;
    std::string notes;
    std::string ask;
    Dialect dialect = Dialect::slurm;  // of its examples
};

// The scheduler that runs the site's jobs.
struct Engine {
    Dialect kind = Dialect::berth;
    Seconds timeout{60};      // for each of its commands
    bool knows_nodes = true;  // the site file declares the nodes
    bool knows_queues = true;

    bool is_foreign() const { return kind != Dialect::berth; }
};

template <class Named>
const Named* find_named(const std::vector<Named>& all, std::string_view name) {
    const auto found = std::ranges::find(all, name, &Named::name);
    return found == all.end() ? nullptr : &*found;
}

template <class Named>
Strings names_in(const std::vector<Named>& all) {
    Strings names;
    names.reserve(all.size());
    for (const Named& one : all) names.push_back(one.name);
    return names;
}

struct Site {
    std::string name;
    std::vector<DeclaredNode> nodes;
    std::vector<Queue> queues;
    std::string default_queue;
    std::vector<Account> accounts;  // with none, any name will do
    // Queues, hosts and features that only another cluster has are findings, not refusals.
    bool accept_unknown_names = false;
    std::optional<Seconds> kill_grace;
    bool requeue = false;  // for jobs that do not say
    LsfHabits lsf;
    NodeRules rules;
    std::vector<SiteCommand> commands;
    std::string sendmail;     // empty for the host's usual one
    std::string mail_domain;  // for an address that has none

    People operators;
    Strings operator_hosts;         // beside the controller's own
    std::vector<Network> networks;  // with none, any address may connect
    Seconds certificate_lifetime = std::chrono::hours{24 * 90};

    std::vector<Rule> policy;
    SiteEnvironment site_environment;
    std::vector<Collection> collections;
    BuildDefaults build;
    Guide guide;

    Scheduling scheduling;
    std::vector<Qos> qos;  // with none, a job's QOS has no effect
    Billing billing;
    IdleRule idle;
    Engine engine;
    std::optional<Seconds> history;  // how long finished jobs are kept; empty for ever
    Seconds event_history = std::chrono::days{90};
    bool is_detected = false;  // there is no site file, so the site is this machine as it is

    GpuSharing gpu_sharing;
    HangAction if_hung = HangAction::report;  // for jobs that do not say
    Counts licenses;                          // how many of each the cluster has
    Strings sized_counts;                     // the nodes' countable resources that are sizes
    NotifyRules notify;
    BackupSchedule backups;

    const Queue* find_queue(std::string_view wanted) const { return find_named(queues, wanted); }
    const Account* find_account(std::string_view wanted) const {
        return find_named(accounts, wanted);
    }
    const Qos* find_qos(std::string_view wanted) const { return find_named(qos, wanted); }
    // What a bill under that QOS is multiplied by.
    double cost_of(std::string_view qos_name) const {
        const Qos* found = find_qos(qos_name);
        return found == nullptr ? 1 : found->cost;
    }

    // Identities that would be let into every queue and account.
    People everyone_allowed() const {
        People people;
        const auto add = [&](const std::optional<People>& allow) {
            if (allow) people.insert(people.end(), allow->begin(), allow->end());
        };
        for (const Queue& queue : queues) add(queue.allow);
        for (const Account& account : accounts) add(account.allow);
        for (const Qos& level : qos) add(level.allow);
        return people;
    }

    // Every user and group that the site file names, with repeats.
    People everyone_named() const {
        People people = everyone_allowed();
        const auto add = [&](const People& more) {
            people.insert(people.end(), more.begin(), more.end());
        };
        add(operators);
        add(idle.except);
        for (const DeclaredNode& node : nodes) add(node.owners);
        for (const Queue& queue : queues) add(queue.guests.value_or(People{}));
        for (const Rule& rule : policy) {
            add(rule.users);
            add(rule.except);
        }
        return people;
    }

    const DeclaredNode* find_node(std::string_view wanted) const {
        return find_named(nodes, wanted);
    }
};

// Whether `people` include someone. `identities` are that person's name and groups.
inline bool includes(const People& people, const People& identities) {
    return std::ranges::find_first_of(people, identities) != people.end();
}

// A queue, account or QOS with no `allow` list is open to everyone.
inline bool is_open_to(const std::optional<People>& allowed, const People& identities) {
    return !allowed || includes(*allowed, identities);
}

}  // namespace berth
