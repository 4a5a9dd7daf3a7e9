// Bills a job for what it held.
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

}  // namespace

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

void bill(State& state, const Job& job, Instant ended) {
    const Instant started = job.attempt.started.value_or(ended);
    ended = std::max(ended, started);
    for (const Charge& charge : charges_for(state, job, started, ended)) state.ledger().add(charge);
    state.ledger().put(state.schedule().settle(job, started, ended));
}

}  // namespace berth::controller
