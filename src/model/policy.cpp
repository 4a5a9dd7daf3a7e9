#include "model/policy.h"

namespace berth {

// If several of the site's models name the card, the longest counts: "H100 PCIe" before "H100".
double Billing::weight_of(const Gpu& card) const {
    double weight = gpu;
    std::size_t longest = 0;
    for (const auto& [model, own] : models) {
        if (model.size() <= longest || !is_of_kind(card, {.model = model})) continue;
        longest = model.size();
        weight = own;
    }
    return weight;
}

double Billing::rate_of(const Allocation& allocation) const {
    double rate = 0;
    for (const NodeAllocation& node_allocation : allocation) {
        rate += (cpu * node_allocation.cpus) +
                (gigabyte * static_cast<double>(node_allocation.memory) / 1024);
        for (const Gpu& card : node_allocation.gpus) rate += weight_of(card);
    }
    return rate;
}

std::pair<Instant, Instant> bounds_of(Period period, Instant at) {
    using namespace std::chrono;
    if (period == Period::ever) return {Instant{}, Instant::max()};
    const unsigned longer = period == Period::quarter ? 3 : 12;
    const unsigned length = period == Period::month ? 1 : longer;
    const year_month_day today{floor<days>(at)};
    const year_month first =
        today.year() / month{((unsigned{today.month()} - 1) / length * length) + 1};
    return {sys_days{first / 1}, sys_days{(first + months{length}) / 1}};
}

}  // namespace berth
