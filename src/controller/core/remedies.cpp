// The smallest changes that would start a job now. Each is admitted and scheduled for a trial.
#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "controller/admission/entitlement.h"
#include "controller/core/forecast.h"

namespace berth::controller {
namespace {

class RemedySearch {
public:
    RemedySearch(State& state, const Caller& caller, const Submission& submission, Instant now)
        : state_(state),
          caller_(caller),
          submission_(submission),
          spec_(submission.spec),
          now_(now) {}

    std::vector<Remedy> run() {
        less_time();
        const Resources& asked = spec_.resources;
        if (asked.hosts() == 1 && !asked.exclusive) {
            fewer_on_one_node();
        } else if (asked.spread == Spread::scatter && asked.chunks.size() == 1) {
            const auto on = [&](std::int64_t nodes) {
                Resources resources = asked;
                resources.chunks[0].count = static_cast<int>(nodes);
                return JobChange{.resources = resources};
            };
            if (const auto nodes = largest(asked.pieces() - 1, on))
                offer("nodes", counted(*nodes, "node"), formatted("--nodes {}", *nodes));
        }
        other_queues();
        return std::move(remedies_);
    }

private:
    std::optional<Allocation> outcome_of(const JobChange& change) {
        try {
            const Submission changed = after_change(state_, caller_, submission_, change);
            return changed.awaited.empty() ? would_start(state_, changed, now_) : std::nullopt;
        } catch (const Failure&) {
            return std::nullopt;
        }
    }

    // The largest amount, from 1 to `most`, with which the job would start.
    template <class Change>
    std::optional<std::int64_t> largest(std::int64_t most, const Change& change_for) {
        if (most < 1 || !outcome_of(change_for(1))) return std::nullopt;
        std::int64_t fits = 1;
        for (std::int64_t too_much = most + 1; too_much - fits > 1;) {
            const std::int64_t middle = (fits + too_much) / 2;
            if (outcome_of(change_for(middle))) {
                fits = middle;
            } else {
                too_much = middle;
            }
        }
        return fits;
    }

    void offer(std::string kind, const std::string& amount, const std::string& options) {
        remedies_.push_back({.kind = std::move(kind),
                             .text = "with " + amount,
                             .command = formatted("berth change {} {}", submission_.id, options)});
    }

    void less_time() {
        using std::chrono::minutes;
        // The job must still fit by the time that the user has typed the command.
        constexpr Seconds kTyping{30};
        const auto most =
            std::chrono::ceil<minutes>(spec_.time_limit.value_or(std::chrono::weeks{52}));
        const auto fits = largest(most.count() - 1, [&](std::int64_t count) {
            return JobChange{.time_limit = minutes{count} + kTyping};
        });
        if (!fits) return;

        const std::int64_t step = *fits >= 1440 ? 60 : 5;
        const std::string time = format_duration(minutes{*fits < 30 ? *fits : *fits / step * step});
        offer("time", "a time limit of " + time, "--time " + time);
    }

    JobChange resized(std::int64_t gpus, std::int64_t cpus, Mib memory) const {
        Resources resources = spec_.resources;
        resources.chunks = {
            {.cpus = static_cast<int>(cpus), .gpu_kind = resources.chunks[0].gpu_kind}};
        resources.gpus_per_host = static_cast<int>(gpus);
        resources.cpus_are_named = true;
        resources.memory_per_cpu = resources.memory_per_gpu = 0;
        resources.memory_per_host = memory;
        return {.resources = resources};
    }

    void fewer_on_one_node() {
        const Resources& asked = spec_.resources;
        const std::int64_t gpus = asked.gpus();
        const std::int64_t cpus = asked.cpus();
        const Mib memory = asked.memory();
        const std::string model = asked.gpu_model().empty() ? "" : asked.gpu_model() + ":";
        const auto gpu_option = [&](std::int64_t count) {
            return "--gpus " + shell_quoted(model + std::to_string(count));
        };

        const std::size_t before = remedies_.size();
        if (const auto count =
                largest(gpus - 1, [&](std::int64_t n) { return resized(n, cpus, memory); }))
            offer("gpus", counted(*count, "GPU"), gpu_option(*count));
        if (const auto count = largest(cpus - 1, [&](std::int64_t n) {
                return resized(gpus, n, memory - (asked.memory_per_cpu * (cpus - n)));
            }))
            offer("cpus", counted(*count, "CPU"), formatted("--cpus {}", *count));
        if (const auto count = largest(
                (memory - 1) / 1024, [&](std::int64_t n) { return resized(gpus, cpus, n * 1024); }))
            offer("memory", formatted("{}G of memory", *count), formatted("--mem {}G", *count));
        if (remedies_.size() > before) return;

        // Fewer GPUs, with the CPUs and memory in proportion.
        const auto part = [&](std::int64_t amount, std::int64_t n) {
            return amount == 0 ? 0 : std::max<std::int64_t>(amount * n / gpus, 1);
        };
        const auto count = largest(
            gpus - 1, [&](std::int64_t n) { return resized(n, part(cpus, n), part(memory, n)); });
        if (!count) return;
        offer("gpus", formatted("{}, and less of the rest to match", counted(*count, "GPU")),
              formatted("{} --cpus {}{}", gpu_option(*count), part(cpus, *count),
                        memory > 0 ? formatted(" --mem {}M", part(memory, *count)) : ""));
    }

    std::string architecture_note(const Allocation& allocation) const {
        const Queue* home = state_.site().find_queue(spec_.queue);
        const std::string& there = state_.find_node(allocation[0].node)->hardware.architecture;
        const auto is_alike = [&](const Node& node) {
            return home != nullptr && home->has(node) && node.hardware.architecture == there;
        };
        return std::ranges::any_of(state_.nodes(), is_alike)
                   ? ""
                   : formatted(", if its programs run on {}", there);
    }

    void other_queues() {
        for (const Queue& queue : state_.site().queues) {
            if (is_among(queue.name, submission_.queues())) continue;
            const bool as_guest = admission::may_be_guest(submission_, queue);
            const auto allocation = outcome_of(as_guest ? JobChange{.guest_in = queue.name}
                                                        : JobChange{.queue = queue.name});
            if (!allocation) continue;
            remedies_.push_back(
                {.kind = as_guest ? "guest" : "queue",
                 .text = formatted("{} queue {}, on {}{}", as_guest ? "as a guest of" : "in",
                                   queue.name, compress_hosts(nodes_of(*allocation)),
                                   architecture_note(*allocation)),
                 .command = formatted("berth move {} {}", submission_.id, queue.name),
                 .queue = queue.name});
        }
    }

    State& state_;
    const Caller& caller_;
    const Submission& submission_;
    const JobSpec& spec_;
    Instant now_;
    std::vector<Remedy> remedies_;
};

}  // namespace

std::vector<Remedy> find_remedies(State& state, const Caller& caller, const Submission& submission,
                                  Instant now) {
    return RemedySearch(state, caller, submission, now).run();
}

}  // namespace berth::controller
