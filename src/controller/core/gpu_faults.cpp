#include "controller/core/gpu_faults.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"

namespace berth::controller {
namespace {

// A card that fails this often is kept out, even when its driver says that it is well again.
constexpr int kMostGpuFailures = 3;
constexpr std::chrono::hours kGpuFailureMemory{24};
// A job that fails this soon after a fault is taken to have failed of it. PyTorch waits up to this
// long for a collective.
constexpr std::chrono::minutes kLongestDelayedFailure{35};
// In place of a card's UUID, for a fault that struck all of a node's cards at once.
constexpr const char* kWholeDriver = "driver";

const Gpu* find_gpu(const Hardware& hardware, const std::string& uuid) {
    const auto found = std::ranges::find(hardware.gpus, uuid, &Gpu::uuid);
    return found == hardware.gpus.end() ? nullptr : &*found;
}

bool is_broken(const Gpu* gpu) {
    return gpu != nullptr && !gpu->fault.empty() && gpu->fault_kind != GpuFaultKind::not_ready;
}

void drop_fault(Gpu& gpu) {
    gpu.fault.clear();
    gpu.fault_kind = GpuFaultKind::not_ready;
    gpu.fault_span = GpuFaultSpan::while_reported;
}

std::set<std::string> cards_in(const Hardware& hardware) {
    std::set<std::string> cards;
    for (const Gpu& gpu : hardware.gpus) cards.insert(gpu.card());
    return cards;
}

// A GPU that has vanished stays on the list with a fault, so that jobs wait for it and are not
// refused. A card that has only been divided anew has not vanished.
void keep_missing_gpus(const State& state, const Node& known, Hardware& hardware) {
    const bool is_real = !hardware.layout.empty() && !known.hardware.layout.empty();
    if (!is_real) return;
    std::size_t expected = cards_in(known.hardware).size();
    const DeclaredNode* declared = state.site().find_node(known.name);
    if (declared != nullptr && declared->gpus)
        expected = std::min(expected, static_cast<std::size_t>(declared->gpus->count));

    const std::set<std::string> present = cards_in(hardware);
    std::set<std::string> listed = present;
    for (Gpu gpu : known.hardware.gpus) {
        if (present.contains(gpu.card())) continue;
        listed.insert(gpu.card());
        if (listed.size() > expected) return;

        gpu.occupied = false;
        if (gpu.fault_span == GpuFaultSpan::while_reported) {
            gpu.fault = kMissingGpu;
            // With no GPU left, it is the driver that has gone, as during its upgrade.
            gpu.fault_kind = present.empty() ? GpuFaultKind::not_ready : GpuFaultKind::failing;
        }
        hardware.gpus.push_back(std::move(gpu));
    }
}

// Returns whether any card has newly failed.
bool count_failures(Node& known, const Hardware& hardware, Instant now) {
    std::erase_if(known.gpu_failures,
                  [&](const GpuFailure& failure) { return now - failure.at > kGpuFailureMemory; });
    std::map<std::string, std::string> faults_by_card;
    bool are_all_broken = true;
    for (const Gpu& gpu : hardware.gpus) {
        are_all_broken = are_all_broken && is_broken(&gpu);
        if (is_broken(&gpu) && !is_broken(find_gpu(known.hardware, gpu.uuid)))
            faults_by_card.emplace(gpu.card(), gpu.fault);
    }

    // What strikes all of a node's cards at once is a fault of its driver, and not of each card.
    if (are_all_broken && faults_by_card.size() > 1)
        faults_by_card = {{kWholeDriver, std::string(faults_by_card.begin()->second)}};
    for (const auto& [card, fault] : faults_by_card)
        known.gpu_failures.push_back({card, now, fault});
    return !faults_by_card.empty();
}

void keep_lasting_fault(const Node& known, Gpu& gpu) {
    const Gpu* before = find_gpu(known.hardware, gpu.uuid);
    const GpuFaultSpan span = before != nullptr ? before->fault_span : GpuFaultSpan::while_reported;
    const auto failures = std::ranges::count(known.gpu_failures, gpu.card(), &GpuFailure::card);

    if (span == GpuFaultSpan::until_resumed || failures >= kMostGpuFailures) {
        gpu.fault_span = GpuFaultSpan::until_resumed;
        if (gpu.fault.empty())
            gpu.fault =
                formatted("it keeps failing, so it is out until: berth resume {}", known.name);
    } else if (span == GpuFaultSpan::until_reboot) {
        gpu.fault_span = span;
        if (is_broken(&gpu)) return;
        gpu.fault = before->fault;
        gpu.fault_kind = before->fault_kind;
    }
}

std::string describe_fault(const Gpu& gpu, const std::string& node) {
    return formatted("GPU {} of {} failed: {}", gpu.index, node, gpu.fault);
}

void tell_job(State& state, JobId id, std::string text) {
    Job job = state.job(id);
    job.attempt.notice = {.serial = job.attempt.notice.serial + 1, .text = std::move(text)};
    adjust(state, std::move(job));
}

// A job that has yet to touch a GPU may never need it, and fails by itself if it does.
bool has_used(const Part& part, std::size_t gpu) {
    constexpr Mib kSmallestContext = 100;
    if (gpu >= part.activity.gpus.size()) return false;
    const GpuUse& use = part.activity.gpus[gpu];
    return use.busy > 0 || use.peak_memory >= kSmallestContext;
}

bool has_just_failed(const Node& node, const Gpu& gpu, Instant now) {
    return std::ranges::any_of(node.gpu_failures, [&](const GpuFailure& failure) {
        return (failure.card == gpu.card() || failure.card == kWholeDriver) &&
               now - failure.at <= kLongestDelayedFailure;
    });
}

void act_on_new_faults(State& state, const std::string& node, const std::vector<Gpu>& broken,
                       Instant now) {
    // A copy, since a job that is concluded leaves the set.
    for (const JobId id : std::set(state.on_nodes())) {
        const Job& job = state.job(id);
        const auto part = job.open_part_on(node);
        if (!part || job.attempt.ending || job.attempt.give_way_at) continue;
        const auto gpu = std::ranges::find_first_of(broken, job.attempt.allocation[*part].gpus, {},
                                                    &Gpu::uuid, &Gpu::uuid);
        if (gpu == broken.end()) continue;

        const bool is_stopped = stop_if_gpu_is_lost(state, id, *part, now);
        if (!is_stopped) tell_job(state, id, describe_fault(*gpu, node));
    }
}

}  // namespace

// Takes in a node's hardware, and tells or stops the jobs whose GPUs have failed.
void node_changed(State& state, const std::string& node, const Hardware& hardware, Instant now) {
    Hardware present = hardware;
    Node known = *state.find_node(node);
    keep_missing_gpus(state, known, present);
    std::ranges::stable_sort(present.gpus, {}, &Gpu::index);
    const bool has_new_failures = count_failures(known, present, now);
    if (has_new_failures) state.save(known);

    std::vector<Gpu> newly_broken;
    for (Gpu& gpu : present.gpus) {
        keep_lasting_fault(known, gpu);
        const Gpu* before = find_gpu(known.hardware, gpu.uuid);
        if (is_broken(&gpu) && (!is_broken(before) || before->fault_kind < gpu.fault_kind))
            newly_broken.push_back(gpu);
    }
    state.set_hardware(node, std::move(present));
    if (!newly_broken.empty()) act_on_new_faults(state, node, newly_broken, now);
}

// A job whose GPU is lost would often hang until its time limit. An interactive job is left to its
// owner.
bool stop_if_gpu_is_lost(State& state, JobId id, std::size_t part, Instant now) {
    const Job& running = state.job(id);
    if (running.state != JobState::running || running.attempt.ending) return false;
    const NodeAllocation& held = running.attempt.allocation[part];

    for (std::size_t i = 0; i < held.gpus.size(); ++i) {
        const Gpu* gpu = find_gpu(state.find_node(held.node)->hardware, held.gpus[i].uuid);
        if (!is_broken(gpu) || gpu->fault_kind != GpuFaultKind::failed ||
            !has_used(running.attempt.parts[part], i) || state.spec_of(running).session)
            continue;

        const std::string fault = describe_fault(*gpu, held.node);
        tell_job(state, id,
                 formatted("{}. Job {} is being stopped, and this run is not billed", fault,
                           running.ref().text()));
        Job job = state.job(id);
        job.attempt.gpu_fault = fault;
        job.attempt.ending = {.cause = Cause::lost, .at = now};
        advance(state, std::move(job), now);
        return true;
    }
    return false;
}

void note_gpu_fault(const State& state, Job& job, std::size_t part, const Outcome& outcome) {
    // A job that is stuck on a lost card is stopped, so one that reaches its limit was not.
    if (outcome.cause == Cause::time_limit) return;

    const NodeAllocation& held = job.attempt.allocation[part];
    const Node& node = *state.find_node(held.node);
    for (const Gpu& own : held.gpus) {
        const Gpu* gpu = find_gpu(node.hardware, own.uuid);
        if (!is_broken(gpu) || !has_just_failed(node, *gpu, outcome.at)) continue;
        job.attempt.gpu_fault = describe_fault(*gpu, held.node);
        return;
    }
}

void drop_gpu_faults_after_reboot(Node& node) {
    for (Gpu& gpu : node.hardware.gpus) {
        if (gpu.fault_span == GpuFaultSpan::until_reboot) drop_fault(gpu);
    }
}

void return_gpus_to_service(Node& node) {
    ++node.resumes;
    node.gpu_failures.clear();
    std::erase_if(node.hardware.gpus, [](const Gpu& gpu) { return gpu.fault == kMissingGpu; });
    for (Gpu& gpu : node.hardware.gpus) {
        if (gpu.fault_span != GpuFaultSpan::while_reported) drop_fault(gpu);
    }
}

}  // namespace berth::controller
