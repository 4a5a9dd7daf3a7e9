// The smallest changes that would start a job now. Each is admitted and scheduled for a trial.
// A trial resizes the request with the same function as the command that is then offered.
//
// A search takes dozens of trials, which is too long for one event on a large cluster. So it may
// make only a few new ones, and is then run again from the start, until it needs no more.
#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "controller/admission/entitlement.h"
#include "controller/core/forecast.h"
#include "controller/core/readmission.h"
#include "model/asked.h"
#include "model/reshaping.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

class RemedySearch {
public:
    RemedySearch(State& state, const Caller& caller, const Submission& submission, Instant now,
                 RemedyFinder::Trials& trials)
        : state_(state),
          caller_(caller),
          submission_(submission),
          spec_(submission.spec),
          now_(now),
          trials_(trials),
          trials_left_(1 + (kNodesTriedAtOnce / (state.nodes().size() + 1))) {}

    // Empty if it has run out of trials.
    std::optional<std::vector<Remedy>> run() {
        less_time();
        smaller_share();
        const Resources& admitted = spec_.resources;
        if (admitted.hosts() == 1 && !admitted.exclusive) {
            fewer_on_one_node();
        } else if (const auto nodes = largest(admitted.hosts().value_or(1) - 1,
                                              [](int n) { return NewSize{.nodes = n}; })) {
            offer("nodes", counted(*nodes, "node"), formatted("--nodes {}", *nodes));
        }
        other_queues();
        if (is_cut_short_) return std::nullopt;
        return std::move(remedies_);
    }

private:
    static constexpr std::size_t kNodesTriedAtOnce = 1000;

    std::optional<Allocation> outcome_of(const JobChange& change) {
        std::string key = encode(Request(ChangeRequest{.change = change}));
        if (const auto known = trials_.find(key); known != trials_.end()) return known->second;
        if (trials_left_ == 0) {
            is_cut_short_ = true;
            return std::nullopt;
        }
        --trials_left_;
        return trials_.emplace(std::move(key), try_out(change)).first->second;
    }

    std::optional<Allocation> try_out(const JobChange& change) {
        try {
            const Submission changed =
                after_change(state_, caller_, submission_, change).submission;
            return changed.awaited.empty() ? would_start(state_, changed, now_) : std::nullopt;
        } catch (const Failure&) {
            return std::nullopt;
        }
    }

    std::optional<Allocation> outcome_of(const NewSize& size) {
        try {
            return outcome_of(
                JobChange{.resources = resized(asked_of(submission_).resources, size)});
        } catch (const Failure&) {
            return std::nullopt;
        }
    }

    // The largest amount, from 1 to `most`, with which the job would start.
    template <class Change>
    std::optional<int> largest(std::int64_t most, const Change& change_for) {
        if (most < 1 || !outcome_of(change_for(1))) return std::nullopt;
        int fits = 1;
        int too_much = static_cast<int>(std::min<std::int64_t>(most, kMaxCount)) + 1;
        while (too_much - fits > 1) {
            const int middle = (fits + too_much) / 2;
            if (outcome_of(change_for(middle))) {
                fits = middle;
            } else {
                too_much = middle;
            }
        }
        return fits;
    }

    void offer(std::string kind, const std::string& amount, const std::string& options,
               const std::string& job = {}) {
        remedies_.push_back(
            {.kind = std::move(kind),
             .text = "with " + amount,
             .command = formatted("berth change {} {}",
                                  job.empty() ? std::to_string(submission_.id) : job, options)});
    }

    // How to name the job without its running tasks, which a shorter time limit would reach. It is
    // empty if that takes too long a list.
    std::string waiting_part() const {
        constexpr std::size_t kMostRanges = 10;
        const Entry& entry = state_.entry(submission_.id);
        if (entry.tally.running == 0) return std::to_string(submission_.id);

        std::vector<IndexRange> waiting;
        for (const JobId id : entry.unfinished) {
            const Job& job = state_.job(id);
            if (job.on_node()) continue;
            if (waiting.size() + job.tasks.ranges.size() > kMostRanges) return {};
            std::ranges::copy(job.tasks.ranges, std::back_inserter(waiting));
        }
        std::ranges::sort(waiting, {}, &IndexRange::first);
        // The text is right even if the ranges interleave.
        return shell_quoted(formatted("{}_[{}]", submission_.id, IndexSet{waiting}.text()));
    }

    void less_time() {
        using std::chrono::minutes;
        // The job must still fit by the time that the user has typed the command.
        constexpr Seconds kTyping{30};
        const auto most =
            std::chrono::ceil<minutes>(spec_.time_limit.value_or(std::chrono::weeks{52}));
        const auto fits = largest(most.count() - 1, [&](int count) {
            return JobChange{.time_limit = minutes{count} + kTyping};
        });
        if (!fits) return;

        const int step = *fits >= 1440 ? 60 : 5;
        const minutes limit{*fits < 30 ? *fits : *fits / step * step};
        const std::string job = waiting_part();
        if (job.empty() || !outcome_of(JobChange{.time_limit = limit})) return;
        const std::string time = format_duration(limit);
        offer("time", "a time limit of " + time, "--time " + shell_quoted(time), job);
    }

    void smaller_share() {
        const std::optional<GpuShare>& share = spec_.resources.gpu_share;
        if (!share || !share->is_limit) return;

        // In whole gigabytes or hundredths, whichever way the job has asked.
        const bool is_size = share->memory > 0;
        const auto share_of = [&](int steps) {
            return is_size ? GpuShare{.memory = Mib{steps} * 1024}
                           : GpuShare{.thousandths = steps * 10};
        };
        const auto steps =
            largest(is_size ? (share->memory - 1) / 1024 : (share->thousandths - 1) / 10,
                    [&](int n) { return NewSize{.gpu_share = share_of(n)}; });
        if (!steps) return;
        const std::string amount = describe(share_of(*steps));
        offer("gpu_share", "a share of " + amount, "--gpu-share " + amount);
    }

    void fewer_on_one_node() {
        const Resources& admitted = spec_.resources;
        const int gpus = admitted.gpus();
        const int cpus = admitted.cpus();
        const Mib memory = admitted.memory();
        const std::string model = admitted.gpu_model();
        const auto gpu_option = [&](int count) {
            return "--gpus " +
                   shell_quoted(formatted("{}{}{}", model, model.empty() ? "" : ":", count));
        };

        const std::size_t before = remedies_.size();
        if (const auto count =
                largest(gpus - 1, [&](int n) { return NewSize{.gpus = n, .gpu_model = model}; }))
            offer("gpus", counted(*count, "GPU"), gpu_option(*count));
        if (const auto count = largest(cpus - 1, [](int n) { return NewSize{.cpus = n}; }))
            offer("cpus", counted(*count, "CPU"), formatted("--cpus {}", *count));
        if (const auto count = largest((memory - 1) / 1024,
                                       [](int n) { return NewSize{.memory = Mib{n} * 1024}; }))
            offer("memory", formatted("{}G of memory", *count), formatted("--mem {}G", *count));
        if (remedies_.size() > before) return;

        // Fewer GPUs, with the CPUs and memory in proportion.
        const auto in_proportion = [&](int n) {
            const auto part = [&](std::int64_t amount) {
                return std::max<std::int64_t>(amount * n / gpus, 1);
            };
            NewSize size{.cpus = static_cast<int>(part(cpus)), .gpus = n, .gpu_model = model};
            if (memory > 0) size.memory = part(memory);
            return size;
        };
        const auto count = largest(gpus - 1, in_proportion);
        if (!count) return;
        const NewSize size = in_proportion(*count);
        offer("gpus", formatted("{}, and less of the rest to match", counted(*count, "GPU")),
              formatted("{} --cpus {}{}", gpu_option(*count), size.cpus.value_or(1),
                        size.memory ? formatted(" --mem {}M", *size.memory) : ""));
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
            // A guest stays in its own queue too, and the trial may have started it there.
            if (!allocation || !queue.has(*state_.find_node(allocation->at(0).node))) continue;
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
    RemedyFinder::Trials& trials_;
    std::size_t trials_left_;
    bool is_cut_short_ = false;
    std::vector<Remedy> remedies_;
};

}  // namespace

bool RemedyFinder::go_on(State& state, const Caller& caller, Instant now) {
    // The trials may name nodes that have gone.
    if (generation_ != state.schedule().generation()) trials_.clear();
    generation_ = state.schedule().generation();

    auto found = RemedySearch(state, caller, *submission_, now, trials_).run();
    if (found) remedies_ = std::move(*found);
    return !found;
}

}  // namespace berth::controller
