// A node's hardware, and the part of it that a job holds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "base/user.h"
#include "model/expression.h"
#include "model/platform.h"
#include "model/resources.h"

namespace berth {

constexpr int kMostGpusOnNode = 128;

// User names, and group names after an @.
using People = Strings;

// What a GPU's fault means for jobs. A GPU with any fault gets no new job. Stored by number.
enum class GpuFaultKind : std::uint8_t {
    not_ready,  // nothing has broken, as while the NVSwitch fabric starts
    failing,    // the jobs that are on the GPU may yet finish
    failed,     // whatever was running on the GPU is lost
};

// How long a GPU's fault keeps it out of service. Stored by number.
enum class GpuFaultSpan : std::uint8_t {
    while_reported,
    until_reboot,  // or until an operator resumes the node
    until_resumed,
};

// What makes a GPU a MIG slice.
struct GpuSlice {
    std::string card;     // the UUID of the card that it is part of
    int thousandths = 0;  // of that card's compute units
    Strings devices;      // the files in /dev that it needs beside the card's own

    friend bool operator==(const GpuSlice&, const GpuSlice&) = default;
};

// A whole card, or one MIG slice of a card.
struct Gpu {
    std::string uuid;
    std::string model;
    Mib memory = 0;
    int index = 0;          // in PCI order; -1 where a foreign scheduler does not say
    std::string cuda_name;  // how CUDA_VISIBLE_DEVICES names it, under CUDA_DEVICE_ORDER=PCI_BUS_ID
    bool occupied = false;  // a compute process, berth's or not, holds real memory on the GPU
    std::string fault;      // why the GPU is out of service
    std::string device;     // its file in /dev
    std::vector<int> near_threads;
    std::vector<int> links;  // how well it reaches each other GPU, by index; higher is better
    int capability = 0;      // 90 for sm_90; 0 if it is not known
    GpuFaultKind fault_kind = GpuFaultKind::not_ready;
    GpuFaultSpan fault_span = GpuFaultSpan::while_reported;
    std::optional<GpuSlice> slice;

    // The UUID of the card that this is, or is a slice of.
    const std::string& card() const { return slice ? slice->card : uuid; }

    friend bool operator==(const Gpu&, const Gpu&) = default;
};

// What the site counts as one CPU: a hardware thread, or all those of a core.
struct Cpu {
    std::vector<int> threads;  // as the kernel numbers them
    bool fenced = false;

    friend bool operator==(const Cpu&, const Cpu&) = default;
};

// Which limits a node can enforce on its jobs.
struct Confinement {
    bool cores = false;
    bool memory = false;
    bool devices = false;
    std::string gap;  // why some of the three are not enforced

    friend bool operator==(const Confinement&, const Confinement&) = default;
};

// A test of something that jobs need of a node. No part of it is text that a user wrote.
struct NodeCheck {
    enum class Kind : std::uint8_t {
        launch,       // the spool, tmp, cgroups, processes and the name service all work
        account,      // the node knows `user`, by the same uid
        home,         // the home folder of `user` is there
        mount,        // a file system is mounted at `path`, and answers
        file_system,  // whatever file system holds `path` answers
    };

    Kind kind = Kind::launch;
    User user;
    std::string path;
    std::int64_t script_bytes = 0;  // for `launch`: the spool must have room for so much

    friend bool operator==(const NodeCheck& one, const NodeCheck& other) {
        return one.kind == other.kind && one.user.uid == other.user.uid && one.path == other.path;
    }
};

struct CheckAnswer {
    NodeCheck check;
    bool passed = false;

    friend bool operator==(const CheckAnswer&, const CheckAnswer&) = default;
};

// How a node holds a job to its share of a card. Stored by number.
enum class ShareEnforcement : std::uint8_t {
    none,
    by_ending_jobs,  // a job that is seen to be over its share is ended
    by_driver,       // an allocation past the share fails
};

struct Hardware {
    int cpus = 0;
    Mib memory = 0;
    std::string architecture;
    std::vector<Gpu> gpus;
    std::string gpu_problem;  // why some or all GPUs could not be read
    std::string problem;      // why the node can start no job at present
    std::vector<Cpu> layout;  // empty for emulated hardware
    Confinement confinement;
    std::string os;
    std::string glibc;
    int cpu_level = 0;
    bool runs_checks = false;          // the agent knows the order RunCheck
    std::vector<CheckAnswer> answers;  // to the latest of those orders
    ShareEnforcement share_enforcement = ShareEnforcement::none;

    Platform platform() const { return {architecture, os, glibc, cpu_level}; }
    int fenced_cpus() const;

    friend bool operator==(const Hardware&, const Hardware&) = default;
};

enum class Role : std::uint8_t { compute, login };

// A reboot that has been asked for, and that has yet to be seen.
struct PlannedReboot {
    std::string reason;
    std::string by;
    bool takes_jobs_meanwhile = false;  // so the node reboots only if it happens to fall idle
    bool stays_drained = false;         // afterwards
    std::optional<Instant> ordered;     // when the node was told to
    Instant planned;
};

struct GpuFailure {
    std::string card;  // its UUID
    Instant at;
    std::string fault;
};

struct Node {
    std::string name;
    Hardware hardware;
    Strings features;
    bool online = false;
    Role role = Role::compute;
    std::string key;  // the fingerprint of a host that has joined; empty on the controller's own
    std::optional<std::string> drained;  // the reason
    // The node is still ending jobs that were given up for dead.
    bool has_strays = false;
    std::optional<Address> address;  // where other hosts reach its jobs
    Software software;
    std::string last_seen_at;  // the address that a joined host last connected from
    std::string drained_by;    // empty if berth drained it
    std::optional<Instant> drained_at;
    std::optional<Instant> lost_at;  // while it is out of contact
    std::optional<Instant> unhealthy_since;
    People owners;        // whose jobs preempt all others on this node
    std::string boot_id;  // as last told; empty if the agent is too old to be rebooted or renamed
    std::optional<PlannedReboot> reboot;
    Counts counts;                         // the countable resources that the site gives the node
    std::vector<GpuFailure> gpu_failures;  // the recent ones, since an operator last resumed it
    int resumes = 0;                       // how many times an operator has resumed it
    int agent_generation = 0;              // as last told: see kAgentGeneration

    bool is_out_for_reboot() const {
        return reboot && (reboot->ordered || !reboot->takes_jobs_meanwhile);
    }
    bool takes_jobs() const {
        return online && !drained && !has_strays && hardware.problem.empty() &&
               !is_out_for_reboot();
    }
};

// What a job holds on one node.
struct NodeAllocation {
    std::string node;
    int cpus = 0;
    int tasks = 0;
    Mib memory = 0;
    std::vector<Gpu> gpus;
    std::vector<int> threads;  // of its CPUs, where the node has said what they are
    bool shares_gpus = false;  // with other jobs that share
    // How much of each of its GPUs the job has. Where this is set, so is `shares_gpus`.
    std::optional<GpuShare> gpu_share;
    Counts counts;    // of the node's own countable resources
    Counts licenses;  // the cluster's; only on the job's first node
};

// The script runs on the first of these nodes.
using Allocation = std::vector<NodeAllocation>;

Strings nodes_of(const Allocation& allocation);
int gpus_in(const Allocation& allocation);

// Whether the GPU is large enough for the share. A GPU whose memory is not known can hold no limit.
bool can_hold(const Gpu& gpu, const GpuShare& share);
// The memory that the share takes of the GPU, which is never more than the GPU has.
Mib memory_taken(const GpuShare& share, const Gpu& gpu);
// How much of the GPU a job is billed for, and has counted against its limits. That is all of it,
// unless the job is held to a share.
double fraction_of(const Gpu& gpu, const std::optional<GpuShare>& share);
// The same in thousandths, rounded down so that the shares which fill a card add up to no more.
int thousandths_of(const Gpu& gpu, const std::optional<GpuShare>& share);
std::int64_t gpu_thousandths_in(const NodeAllocation& node_allocation);
std::int64_t gpu_thousandths_in(const Allocation& allocation);

// Whether `wanted` names the model: "a100" and "A100_80GB" name "NVIDIA A100-SXM4-80GB"; "a10" does
// not. "a100", "3g" and "a100_3g.20gb" all name "NVIDIA A100-SXM4-40GB MIG 3g.20gb".
bool names_model(std::string_view wanted, std::string_view model);
// Whether `wanted` can name nothing but MIG slices.
bool names_slices(std::string_view wanted);
bool is_of_kind(const Gpu& gpu, const GpuKind& kind);
// Beside its declared features, a node has its name, its architecture, its GPUs' model and "gpu".
bool has_feature(const Node& node, std::string_view feature);
bool has_features(const Node& node, const Expression<std::string>& features);
// "to be rebooted: new driver" or "rebooting". Empty if no reboot is planned.
std::string describe_reboot(const Node& node);

constexpr std::string_view name_of(Role role) { return role == Role::login ? "login" : "compute"; }

}  // namespace berth
