#include "model/resources.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"

namespace berth {
namespace {

constexpr std::size_t kMostChunkKinds = 1000;
constexpr Mib kMostMemory = Mib{1} << 40U;

template <class Amount>
std::int64_t total(const std::vector<Chunk>& chunks, Amount Chunk::* amount) {
    std::int64_t sum = 0;
    for (const auto& chunk : chunks) sum += std::int64_t{chunk.count} * chunk.*amount;
    return sum;
}

bool is_valid(const GpuShare& share) {
    if (share.thousandths == 0) return share.memory > 0 && share.memory <= kMostMemory;
    return share.memory == 0 && share.thousandths > 0 && share.thousandths <= 1000;
}

std::string describe_gpus(const Resources& resources) {
    std::string text = counted(resources.gpus(), "GPU");
    if (resources.gpu_share && resources.gpu_share->is_limit)
        text = formatted("{} of {}{}", describe(*resources.gpu_share),
                         resources.gpus() > 1 ? "each of " : "", text);
    const std::string model = resources.gpu_model();
    return model.empty() ? text : formatted("{} ({})", text, model);
}

// Of the sizes, only local scratch is known as such without the site.
void add_node_counts(const Resources& resources, Strings& parts) {
    Counts totals;
    for (const auto& [name, amount] : resources.counts_per_host)
        totals[name] = amount * resources.hosts().value_or(1);
    for (const Chunk& chunk : resources.chunks) {
        for (const auto& [name, amount] : chunk.counts) totals[name] += amount * chunk.count;
    }
    for (const auto& [name, amount] : totals)
        parts.push_back(formatted(
            "{} {}", name == kScratch ? format_size(amount) : std::to_string(amount), name));
}

}  // namespace

int Resources::pieces() const {
    int sum = 0;
    for (const auto& chunk : chunks) sum += chunk.count;
    return sum;
}

int Resources::tasks() const { return static_cast<int>(total(chunks, &Chunk::tasks)); }
int Resources::cpus() const { return static_cast<int>(total(chunks, &Chunk::cpus)); }

int Resources::gpus() const {
    return static_cast<int>(total(chunks, &Chunk::gpus)) + (gpus_per_host * hosts().value_or(1));
}

Mib Resources::memory() const {
    return total(chunks, &Chunk::memory) + (memory_per_host * hosts().value_or(1)) +
           (memory_per_cpu * cpus()) + (memory_per_gpu * gpus());
}

std::optional<int> Resources::hosts() const {
    if (spread == Spread::pack || pieces() == 1) return 1;
    return spread == Spread::scatter ? std::optional(pieces()) : std::nullopt;
}

bool Resources::names_memory() const { return all_memory || memory() > 0; }

std::string Resources::gpu_model() const {
    for (const auto& chunk : chunks) {
        if (!chunk.gpu_kind.model.empty()) return chunk.gpu_kind.model;
    }
    return {};
}

void check_bounds(const Resources& resources) {
    if (resources.gpu_share && !is_valid(*resources.gpu_share))
        fail(Code::bad_value, "a share of a GPU must be a size, or a fraction of at most 1",
             "write it like 6G or 0.25");

    const auto count_fits = [](std::int64_t n) { return n >= 0 && n <= kMaxCount; };
    const auto size_fits = [](Mib size) { return size >= 0 && size <= kMostMemory; };
    const auto& chunks = resources.chunks;
    const auto chunk_fits = [&](const Chunk& chunk) {
        return chunk.count > 0 && count_fits(chunk.count) && count_fits(chunk.cpus) &&
               count_fits(chunk.tasks) && count_fits(chunk.gpus) && size_fits(chunk.memory);
    };
    const bool fits =
        !chunks.empty() && chunks.size() <= kMostChunkKinds &&
        std::ranges::all_of(chunks, chunk_fits) && count_fits(resources.pieces()) &&
        count_fits(total(chunks, &Chunk::cpus)) && count_fits(total(chunks, &Chunk::tasks)) &&
        count_fits(total(chunks, &Chunk::gpus)) &&
        count_fits(std::int64_t{resources.gpus_per_host} * resources.hosts().value_or(1)) &&
        size_fits(resources.memory_per_host) && size_fits(resources.memory_per_cpu) &&
        size_fits(resources.memory_per_gpu);
    if (fits) return;
    fail(Code::too_large, "the job asks for more than any one job can have",
         formatted("ask for at most {} CPUs, GPUs or tasks, in at most {} kinds of chunk",
                   kMaxCount, kMostChunkKinds));
}

std::string describe(const GpuShare& share) {
    return share.memory > 0 ? format_size(share.memory)
                            : formatted("{:g}", share.thousandths / 1000.0);
}

std::string describe(const Resources& resources) {
    Strings parts;
    if (const int hosts = resources.hosts().value_or(1); hosts > 1)
        parts.push_back(counted(hosts, "node"));
    parts.push_back(counted(resources.cpus(), "CPU"));
    if (resources.gpus() > 0) parts.push_back(describe_gpus(resources));
    if (resources.all_memory) {
        parts.emplace_back("all memory");
    } else if (resources.memory() > 0) {
        parts.push_back(format_size(resources.memory()));
    }
    add_node_counts(resources, parts);
    for (const auto& [name, amount] : resources.licenses)
        parts.push_back(counted(amount, name + " licence"));
    if (resources.exclusive) parts.emplace_back("exclusive");
    return join(parts, ", ");
}

}  // namespace berth
