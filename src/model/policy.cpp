#include "model/policy.h"

namespace berth {
namespace {

// If several of the site's models name the GPU, the longest counts: "H100 PCIe" before "H100".
std::optional<double> listed_weight(const Billing& billing, const Gpu& gpu, bool of_slices) {
    std::optional<double> weight;
    std::size_t longest = 0;
    for (const auto& [model, own] : billing.models) {
        if (model.size() <= longest || names_slices(model) != of_slices ||
            !is_of_kind(gpu, {.model = model}))
            continue;
        longest = model.size();
        weight = own;
    }
    return weight;
}

}  // namespace

double Billing::weight_of(const Gpu& card) const {
    if (const auto own = listed_weight(*this, card, true)) return *own;
    if (!card.slice) return listed_weight(*this, card, false).value_or(gpu);

    // Without the slice's own memory, or "a100_40gb" would name half of an 80 GB card.
    const Gpu parent{.model = card.model.substr(0, card.model.find(" MIG "))};
    return listed_weight(*this, parent, false).value_or(gpu) * card.slice->thousandths / 1000;
}

double Billing::rate_of(const Allocation& allocation) const {
    double rate = 0;
    for (const NodeAllocation& node_allocation : allocation) {
        rate += (cpu * node_allocation.cpus) +
                (gigabyte * static_cast<double>(node_allocation.memory) / 1024);
        for (const Gpu& card : node_allocation.gpus)
            rate += weight_of(card) * fraction_of(card, node_allocation.gpu_share);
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
