#include "controller/scheduler/run_times.h"

#include <cctype>
#include <string>

#include "base/format.h"
#include "base/text.h"

namespace berth::scheduler {
namespace {

// A job's start and end alone take some of this.
constexpr Seconds kShortestEstimate{10};
constexpr Seconds kLongestEstimate = std::chrono::weeks{52};
constexpr std::size_t kMostKindsOfOwner = 256;
constexpr int kDistrustForEachDelay = 3;

std::uint32_t short_hash(const std::string& text) {
    return static_cast<std::uint32_t>(stable_hash(text));
}

}  // namespace

JobKind JobKind::of(const Submission& submission) {
    const JobSpec& spec = submission.spec;
    std::string text = spec.name;
    std::erase_if(text, [](unsigned char byte) { return std::isdigit(byte) != 0; });
    text += formatted(" {}", spec.time_limit.value_or(Seconds{0}).count());
    JobKind kind{.owner = submission.owner.uid, .of_any_size = short_hash(text)};

    std::int64_t cpus = 0;
    std::int64_t gpus = 0;
    for (const Chunk& chunk : spec.resources.chunks) {
        cpus += std::int64_t{chunk.count} * chunk.cpus;
        gpus += std::int64_t{chunk.count} * chunk.gpus;
    }
    kind.of_same_size =
        short_hash(formatted("{} {} {} {}", text, cpus, gpus, spec.resources.gpus_per_host));
    return kind;
}

void RunTimes::learn(const JobKind& kind, Seconds ran, bool has_completed) {
    std::vector<LastRuns>& known = runs_[kind.owner];
    for (const std::uint32_t key : {kind.of_any_size, kind.of_same_size}) {
        LastRuns runs{.kind = key};
        if (const auto found = std::ranges::find(known, key, &LastRuns::kind);
            found != known.end()) {
            runs = *found;
            known.erase(found);
        }
        runs.before = runs.latest;
        runs.latest =
            static_cast<std::int32_t>(std::clamp(ran, Seconds{1}, kLongestEstimate).count());
        runs.completed_in_a_row = has_completed ? std::min(runs.completed_in_a_row + 1, 2) : 0;

        if (known.size() == kMostKindsOfOwner) known.erase(known.begin());
        known.push_back(runs);
    }
}

Estimate RunTimes::estimate_for(const JobKind& kind) const {
    const auto owner = runs_.find(kind.owner);
    if (owner == runs_.end()) return {};
    const std::vector<LastRuns>& known = owner->second;

    auto runs = std::ranges::find(known, kind.of_same_size, &LastRuns::kind);
    if (runs == known.end() || runs->before == 0)
        runs = std::ranges::find(known, kind.of_any_size, &LastRuns::kind);
    if (runs == known.end()) return {};

    const std::int32_t mean = runs->before == 0 ? runs->latest : (runs->latest + runs->before) / 2;
    return {.seconds = std::max(mean, static_cast<std::int32_t>(kShortestEstimate.count())),
            .allows_early_start = runs->completed_in_a_row == 2};
}

void RunTimes::note_early_start(JobId job, uid_t owner, Instant due) {
    early_starts_[job] = {.owner = owner, .due = due};
}

void RunTimes::note_end(JobId job, Instant ended) {
    const auto start = early_starts_.extract(job);
    if (!start || ended <= start.mapped().due) return;
    std::erase_if(distrusted_until_, [&](const auto& user) { return user.second <= ended; });
    Instant& until = distrusted_until_[start.mapped().owner];
    until = std::max(until, ended + kDistrustForEachDelay * (ended - start.mapped().due));
}

std::vector<uid_t> RunTimes::distrusted(Instant now) const {
    std::vector<uid_t> users;
    for (const auto& [job, start] : early_starts_) {
        if (start.due < now) users.push_back(start.owner);
    }
    for (const auto& [user, until] : distrusted_until_) {
        if (now < until) users.push_back(user);
    }
    std::ranges::sort(users);
    return users;
}

}  // namespace berth::scheduler
