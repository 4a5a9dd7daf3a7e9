#include "controller/scheduler/situation.h"

#include <algorithm>

namespace berth::scheduler {

Allowance Allowances::tightest(std::uint32_t limit_group) const {
    Allowance least;
    for (const auto index : limit_groups[limit_group]) {
        const Allowance& one = left[index];
        least = {std::min(least.jobs, one.jobs),
                 std::min(least.gpu_thousandths, one.gpu_thousandths),
                 std::min(least.credit, one.credit)};
    }
    return least;
}

void Allowances::draw(std::uint32_t limit_group, std::int64_t gpu_thousandths, double cost,
                      int sign) {
    for (const auto index : limit_groups[limit_group]) {
        left[index].jobs -= sign;
        left[index].gpu_thousandths -= sign * gpu_thousandths;
        left[index].credit -= sign * cost;
    }
}

}  // namespace berth::scheduler
