// What a job needs: chunks, and how they may be spread over hosts. This one shape covers PBS's
// select=, Slurm's -N/-n/-c and LSF's -n with span[].
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "model/expression.h"

namespace berth {

struct GpuKind {
    std::string model;  // empty for any
    Mib least_memory = 0;
};

// Part of a card, by its memory. One of the two amounts is set.
struct GpuShare {
    Mib memory = 0;
    int thousandths = 0;
    // False where the amount only guides placement, as in a queue whose jobs all share GPUs.
    bool is_limit = true;

    Mib of_card_with(Mib card_memory) const {
        return memory > 0 ? memory : card_memory * thousandths / 1000;
    }

    friend auto operator<=>(const GpuShare&, const GpuShare&) = default;
};

// Amounts of the site's countable resources, by name. Sizes are in MiB.
using Counts = std::map<std::string, std::int64_t>;

// A resource that only a site can define, as a request names it. Admission turns it into a count
// where the site declares it.
struct NamedResource {
    // What the amount is for. Stored by number.
    enum class Scope : std::uint8_t {
        license,      // the job, and the name must be a licence's
        host,         // each host, or each piece of the chunk that names it
        task,         // each task
        job,          // the job: a licence, or a node's resource that its pieces divide
        job_or_host,  // the job if the name is a licence's, and otherwise each host
    };

    std::string name;
    std::string amount;  // as typed, since only the site knows whether it is a size
    Scope scope = Scope::host;
    SizeUnit bare_unit = SizeUnit::mib;  // of a size that has none

    friend bool operator==(const NamedResource&, const NamedResource&) = default;
};

// The countable resource that is a node's local scratch space.
constexpr const char* kScratch = "tmp";

// Part of a card in a dialect's own unit. It means a whole card unless the site has turned that
// unit on.
struct PhrasedShare {
    enum class Unit : std::uint8_t { shards, percent, mib };  // stored by number

    Unit unit = Unit::shards;
    std::int64_t amount = 0;  // 0 if it could not be read
    std::string model;        // empty for any

    friend bool operator==(const PhrasedShare&, const PhrasedShare&) = default;
};

// `count` equal pieces, each of which lies on one host.
struct Chunk {
    int count = 1;
    int cpus = 1;
    int tasks = 1;
    int gpus = 0;
    Mib memory = 0;
    GpuKind gpu_kind;  // also the kind of Resources::gpus_per_host
    std::string host;  // empty for any
    Counts counts;     // for each piece
    std::vector<NamedResource> named;
};

enum class Spread : std::uint8_t {
    free,     // pieces may share hosts
    pack,     // all on one host
    scatter,  // each on a host of its own
};

// The numbers as the user phrased them, which a job's variables repeat. They reserve nothing.
struct Phrasing {
    std::optional<int> tasks;
    std::optional<int> tasks_per_host;
    std::optional<int> cpus_per_task;
    std::optional<int> cpus_per_gpu;
    std::optional<int> gpus;
    std::optional<int> gpus_per_host;
    std::optional<int> gpus_per_task;
    std::optional<int> threads;
    std::optional<PhrasedShare> share;
    std::string slice;  // a MIG profile such as "3g", which counts only where there are slices
};

struct Resources {
    std::vector<Chunk> chunks;
    Spread spread = Spread::free;
    int most_hosts = 0;      // 0 for any number
    bool exclusive = false;  // every CPU and GPU of each host

    // On top of what the chunks hold.
    int gpus_per_host = 0;
    Mib memory_per_host = 0;
    Mib memory_per_cpu = 0;
    Mib memory_per_gpu = 0;
    bool all_memory = false;

    Expression<std::string> features;
    bool features_are_hints = false;  // a feature that no node has is dropped, not refused
    Strings candidate_hosts;          // empty for any
    Strings excluded_hosts;

    Phrasing phrasing;
    bool cpus_are_named = false;  // so that no default replaces the number of CPUs

    std::optional<GpuShare> gpu_share;  // how much of each of its GPUs the job gets; empty for all
    Counts counts_per_host;             // such as local scratch
    Counts licenses;                    // the cluster's, for the job as a whole
    std::vector<NamedResource> named;

    int pieces() const;
    int tasks() const;
    int cpus() const;
    // The totals count per-host amounts once where the number of hosts is open.
    int gpus() const;
    Mib memory() const;
    // The number of hosts, if the request fixes it.
    std::optional<int> hosts() const;
    bool names_memory() const;
    std::string gpu_model() const;
};

// Refuses counts that are negative, or too large to add up safely.
void check_bounds(const Resources& resources);
// "6G" or "0.25", as --gpu-share takes it.
std::string describe(const GpuShare& share);
// "2 nodes, 8 CPUs, 2 GPUs (a100), 32G".
std::string describe(const Resources& resources);

}  // namespace berth
