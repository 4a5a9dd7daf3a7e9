// Bills a job for what it held, and adds the bills up.
#include <algorithm>

#include "controller/admission/entitlement.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"

namespace berth::controller {
namespace {

// How many of the job's GPUs of that model stood idle, on average. A GPU that was never read counts
// as busy.
double idle_gpus(const Job& job, std::string_view model) {
    double idle = 0;
    for (std::size_t part = 0; part < job.attempt.parts.size(); ++part) {
        const auto& uses = job.attempt.parts[part].activity.gpus;
        const NodeAllocation& held = job.attempt.allocation.at(part);
        const auto& gpus = held.gpus;
        for (std::size_t i = 0; i < std::min(uses.size(), gpus.size()); ++i) {
            if (gpus[i].model == model && uses[i].samples > 0)
                idle +=
                    fraction_of(gpus[i], held.gpu_share) * uses[i].idle_samples / uses[i].samples;
        }
    }
    return idle;
}

// The allocation, summed over its nodes, for each model of GPU. The CPUs and memory go with the
// first model.
std::vector<std::pair<std::string, NodeAllocation>> split_by_model(const Allocation& allocation) {
    using ModelPart = std::pair<std::string, NodeAllocation>;
    std::vector<ModelPart> parts;
    for (const NodeAllocation& held : allocation) {
        for (const Gpu& gpu : held.gpus) {
            auto part = std::ranges::find(parts, gpu.model, &ModelPart::first);
            if (part == parts.end()) part = parts.insert(part, {gpu.model, {}});
            part->second.gpus.push_back(gpu);
            part->second.gpu_share = held.gpu_share;
        }
    }

    if (parts.empty()) parts.emplace_back();
    for (const NodeAllocation& held : allocation) {
        parts[0].second.cpus += held.cpus;
        parts[0].second.memory += held.memory;
    }
    return parts;
}

// One charge for each day and GPU model.
std::vector<Charge> charges_for(const State& state, const Job& job, Instant from, Instant until) {
    using std::chrono::days;
    const JobSpec& spec = state.spec_of(job);
    std::vector<Charge> charges;
    for (const auto& [model, held] : split_by_model(job.attempt.allocation)) {
        const double rate = admission::billing_rate(state.site(), spec, {held});
        double gpus = 0;
        for (const Gpu& gpu : held.gpus) gpus += fraction_of(gpu, held.gpu_share);
        for (Instant day = std::chrono::floor<days>(from); day <= until; day += days{1}) {
            const double hours = in_hours(std::min(until, day + days{1}) - std::max(from, day));
            charges.push_back({.day = day,
                               .user = state.owner_of(job).name,
                               .account = spec.account,
                               .queue = spec.queue,
                               .model = model,
                               .cpu_hours = hours * held.cpus,
                               .gpu_hours = hours * gpus,
                               .gigabyte_hours = hours * static_cast<double>(held.memory) / 1024,
                               .billed = hours * rate,
                               .idle_gpu_hours = hours * idle_gpus(job, model)});
        }
    }

    // The job itself is counted once, on the day that it first starts.
    if (job.restarts == job.restarts_before_running && from == job.attempt.started)
        charges.front().jobs = 1;
    return charges;
}

}  // namespace

void bill(State& state, const Job& job, Instant ended) {
    const Instant started = job.attempt.started.value_or(ended);
    ended = std::max(ended, started);
    for (const Charge& charge : charges_for(state, job, started, ended)) state.ledger().add(charge);
    state.ledger().put(state.schedule().settle(job, started, ended));
}

UsageReport report_usage(State& state, const UsageRequest& request, Instant now) {
    state.schedule().catch_up(now);
    const Instant since = std::chrono::floor<std::chrono::days>(request.since);
    const Instant until = std::min(request.until.value_or(Instant::max()), now + Millis{1});
    UsageReport usage_report{.shares = state.schedule().fair_share().lines(now),
                             .budgets = state.schedule().caps().budgets()};

    std::map<std::pair<Instant, Strings>, Charge> sums;
    const auto add = [&](const Charge& charge) {
        const auto [sum, is_new] =
            sums.try_emplace({request.by_day ? charge.day : since,
                              {charge.user, charge.account, charge.queue, charge.model}},
                             charge);
        if (!is_new) sum->second.add(charge);
    };

    constexpr std::chrono::days kMostDays{400};
    if (request.by_day && since < until - kMostDays)
        fail(Code::too_large, "usage by day covers at most 400 days", "ask for fewer");
    const Millis stride = request.by_day ? std::chrono::days{1} : until - since;
    for (Instant from = since; from < until; from += stride)
        std::ranges::for_each(state.ledger().charges(from, std::min(from + stride, until)), add);

    // Running jobs have not been billed yet, so they count with what they have held so far.
    for (const JobId id : state.on_nodes()) {
        const Job& job = state.job(id);
        for (const Charge& charge :
             charges_for(state, job, std::min(job.attempt.started.value_or(now), now), now)) {
            if (charge.day >= since && charge.day < until) add(charge);
        }
    }

    for (auto& [key, sum] : sums) usage_report.charges.push_back(std::move(sum));
    return usage_report;
}

}  // namespace berth::controller
