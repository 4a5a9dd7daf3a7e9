#include "controller/scheduler/need.h"

#include <algorithm>
#include <tuple>

namespace berth::scheduler {
namespace {

Amount plus(Amount amount, const Amount& more, int times = 1) {
    amount.cpus += more.cpus * times;
    amount.gpus += more.gpus * times;
    amount.memory += more.memory * times;
    return amount;
}

}  // namespace

double part_of(const Amount& all, const Amount& taken, double gpu_fraction) {
    const auto part = [](double asked, double there) { return there > 0 ? asked / there : 0; };
    return std::min(std::max(part(taken.gpus * gpu_fraction, all.gpus), part(taken.cpus, all.cpus)),
                    1.0);
}

Need::Need(const Resources& resources)
    : once{.gpus = resources.gpus_per_host,
           .memory =
               resources.memory_per_host + (resources.memory_per_gpu * resources.gpus_per_host),
           .whole_node = resources.exclusive,
           .whole_memory = resources.all_memory},
      each{kMaxCount, kMaxCount, INT64_MAX},
      pieces(resources.pieces()),
      one_each(resources.spread == Spread::scatter) {
    for (const Chunk& chunk : resources.chunks) {
        const Amount piece{chunk.cpus, chunk.gpus,
                           chunk.memory + (resources.memory_per_cpu * chunk.cpus) +
                               (resources.memory_per_gpu * chunk.gpus)};
        each = {std::min(each.cpus, piece.cpus), std::min(each.gpus, piece.gpus),
                std::min(each.memory, piece.memory)};
        total = plus(total, piece, chunk.count);
        if (std::tie(piece.gpus, piece.cpus) <= std::tie(largest.gpus, largest.cpus)) continue;
        largest = piece;
        largest_pieces = one_each ? chunk.count : 1;
    }

    if (resources.spread == Spread::pack || resources.most_hosts == 1 || pieces == 1) {
        each = largest = total;
        pieces = largest_pieces = 1;
        one_each = true;
    }

    least = plus(once, each);
    largest = plus(once, largest);
    total = plus(plus(once, total), once, one_each ? pieces - 1 : 0);
}

int Need::pieces_in(const Amount& free) const {
    if (!free.covers(least)) return 0;
    if (one_each) return 1;
    std::int64_t most = pieces;
    const auto limit = [&](std::int64_t left, std::int64_t size) {
        if (size > 0) most = std::min(most, left / size);
    };
    limit(free.cpus, each.cpus);
    limit(free.gpus - once.gpus, each.gpus);
    limit(free.memory - once.memory, each.memory);
    return static_cast<int>(most);
}

bool Supply::count(const Amount& free, int sign) {
    const std::int64_t pieces = need_->pieces_in(free);
    if (pieces == 0) return false;
    pieces_ += sign * pieces;
    largest_ += free.covers(need_->largest) ? sign : 0;
    cpus_ += std::int64_t{sign} * free.cpus;
    gpus_ += std::int64_t{sign} * free.gpus;
    return true;
}

bool Supply::is_enough() const {
    return pieces_ >= need_->pieces && largest_ >= need_->largest_pieces &&
           cpus_ >= need_->total.cpus && gpus_ >= need_->total.gpus;
}

}  // namespace berth::scheduler
