#include "client/remote/driver.h"

#include <algorithm>
#include <ctime>

#include "base/format.h"
#include "base/signal_names.h"
#include "base/utf8.h"
#include "os/clock.h"

namespace berth::remote {
namespace {

constexpr int kSignalledBase = 128;  // a shell adds the signal's number to this

}  // namespace

CommandResult Driver::attempt(const Strings& words) {
    return shell_.run(
        "unset ${!SQUEUE_@} ${!SACCT_@} ${!SINFO_@} ${!LSB_BJOBS_@} ${!LSB_BHOSTS_@} "
        "${!LSB_BQUEUES_@}\n"
        "TZ=UTC LC_ALL=C SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0 exec " +
        shell_command(words));
}

std::string Driver::ask(const Strings& words) {
    CommandResult result = attempt(words);
    if (result.code != 0) fail(error_from(words[0], result, shell_));
    return std::move(result.out);
}

std::unique_ptr<Driver> driver_for(Dialect kind, Shell& shell) {
    if (kind == Dialect::pbs) return pbs_driver(shell);
    if (kind == Dialect::lsf) return lsf_driver(shell);
    return slurm_driver(shell);
}

bool is_missing(const CommandResult& result) {
    constexpr int kNotFound = 127;
    // The loader exits with the same code.
    return result.code == kNotFound && !contains(result.err, "shared libraries");
}

// PBS's own exit codes are in the same range, but bash reports a death.
bool was_killed(const CommandResult& result) {
    return result.code > kSignalledBase && result.code < kSignalledBase + 32 &&
           contains(result.err, "bash: line ");
}

bool is_in_doubt(const CommandResult& result) {
    const std::string text = lower(result.err + result.out);
    const Strings signs{"timed out",       "timeout",           "unable to contact",
                        "cannot connect",  "connection re",     "connection clos",
                        "communication",   "zero bytes",        "not responding",
                        "lsf is down",     "end of file",       "premature end",
                        "protocol error",  "broken pipe",       "failed in an lsf library",
                        "does not answer", "unexpected message"};
    const bool was_interrupted = result.code > kSignalledBase &&
                                 result.code < kSignalledBase + 32 && trim(text, " \n").empty();
    return was_interrupted || std::ranges::any_of(signs, [&](const std::string& sign) {
               return contains(text, sign);
           });
}

Error error_from(std::string_view command, const CommandResult& result, const Shell& shell) {
    constexpr std::size_t kLongestAnswer = 2000;
    const Route& route = shell.route();
    if (is_missing(result)) {
        return {.code = Code::unsupported,
                .message = formatted("there is no {} on {}", command,
                                     shell.is_remote() ? route.ssh : "this host"),
                .fix = shell.is_remote() ? "check the site's [engine], and that a login there puts "
                                           "the scheduler's commands on PATH"
                                         : "run this on the cluster's login node, or give the site "
                                           "an ssh alias; see 'berth site --help'"};
    }

    if (was_killed(result)) {
        return {.code = Code::refused,
                .message = formatted("{} was killed by {}", command,
                                     signal_name(result.code - kSignalledBase))};
    }

    const std::string said =
        join(items(first_characters(result.err.empty() ? result.out : result.err, kLongestAnswer),
                   "\r\n"),
             "; ");
    Error error{.code = is_in_doubt(result) ? Code::unreachable : Code::refused,
                .message = formatted("{} exited with code {}", command, result.code)};
    if (said.empty()) return error;

    const bool is_named = result.code == 0 || contains(said, command);
    error.message = is_named ? "the scheduler says: " + said
                             : formatted("{} failed, and the scheduler says: {}", command, said);
    return error;
}

Error unreadable_answer(std::string_view command, std::string_view output) {
    const std::string_view text = trim(output, " \n");
    return {
        .code = Code::refused,
        .message = text.empty() ? formatted("{} listed nothing", command)
                                : formatted("cannot read what {} printed: {}", command,
                                            in_quotes(cut(text, '\n').before)),
        .fix = formatted("run {} on the cluster's login node, to see whether it works", command)};
}

void Listed::finish(JobState state, ExitStatus status, std::optional<Instant> at) {
    Cause cause = Cause::exited;
    if (state == JobState::cancelled) cause = Cause::cancelled;
    if (state == JobState::timed_out) cause = Cause::time_limit;
    if (state == JobState::out_of_memory) cause = Cause::out_of_memory;
    if (state == JobState::node_failed) cause = Cause::lost;
    if (state == JobState::ended) cause = Cause::unaccounted;

    job.state = state;
    job.outcome = {
        .cause = cause,
        .status = status,
        .detail = state == JobState::ended ? "the scheduler has kept no record of how" : "",
        .at = at.value_or(job.attempt.started.value_or(submission.submitted))};
}

JobView Listed::view() const {
    JobView shown{.job = job};
    Submission whole = submission;
    whole.id = job.submission;
    Resources& resources = whole.spec.resources;
    const int count = std::max(hosts.empty() ? nodes : static_cast<int>(hosts.size()), 1);
    // Listings give only totals, so each node is shown with an equal part.
    for (int node = 0; node < count; ++node) {
        const auto part = [&](int total) {
            return (total / count) + (node < total % count ? 1 : 0);
        };
        resources.chunks.push_back({.cpus = part(cpus),
                                    .gpus = part(gpus),
                                    .memory = memory / count,
                                    .gpu_kind = {gpu_model}});
        if (hosts.empty() || !job.attempt.started) continue;
        const std::string& host = hosts[static_cast<std::size_t>(node)];
        shown.job.attempt.allocation.push_back(
            {.node = host,
             .cpus = part(cpus),
             .tasks = 1,
             .memory = memory / count,
             .gpus = unnumbered_gpus({}, gpu_model, part(gpus), 0)});
    }

    resources.spread = Spread::scatter;
    if (job.attempt.started && hosts.empty())
        shown.job.attempt.allocation.push_back({.node = "?", .cpus = cpus});
    shown.submission = std::make_shared<Submission>(std::move(whole));

    if (job.state != JobState::pending) return shown;
    shown.wait = wait == Wait::none ? Wait::foreign : wait;
    shown.job.held = wait == Wait::held || wait == Wait::held_by_operator;
    if (wait == Wait::held_by_operator) shown.job.operator_hold = reason;
    if (!reason.empty()) shown.reasons = {{std::string(name_of(shown.wait)), reason}};
    if (start) shown.forecast = Forecast{*start};
    return shown;
}

JobId task_id(JobId array, const IndexSet& tasks) {
    return tasks.empty() ? array : (array * (kMaxIndex + 2)) + tasks.first() + 1;
}

int count_in(std::string_view text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    return static_cast<int>(std::min<std::int64_t>(to_number(digits).value_or(0), kMaxCount));
}

Mib size_in(std::string_view text, SizeUnit bare) {
    try {
        return text.empty() || !is_digit(text[0]) ? 0 : parse_size(text, bare);
    } catch (const Failure&) {
        return 0;
    }
}

std::optional<Instant> utc_time_in(const std::string& text, const char* pattern) {
    std::tm calendar{};
    if (strptime(text.c_str(), pattern, &calendar) == nullptr) return std::nullopt;
    if (contains(pattern, "%Y")) return Instant{Seconds{timegm(&calendar)}};

    std::optional<Instant> nearest;
    for (const int years : {-1, 0, 1}) {
        std::tm tried = calendar;
        tried.tm_year = local_calendar(now()).tm_year + years;
        const Instant at{Seconds{timegm(&tried)}};
        if (!nearest || std::chrono::abs(at - now()) < std::chrono::abs(*nearest - now()))
            nearest = at;
    }
    return nearest;
}

std::vector<Gpu> unnumbered_gpus(const std::string& node, const std::string& model, int count,
                                 int used) {
    std::vector<Gpu> gpus;
    gpus.reserve(static_cast<std::size_t>(std::clamp(count, 0, kMostGpusOnNode)));
    for (int i = 0; i < std::min(count, kMostGpusOnNode); ++i)
        gpus.push_back({.uuid = node.empty() ? "" : formatted("{}/{}", node, i),
                        .model = model,
                        .index = -1,
                        .occupied = i < used});
    return gpus;
}

}  // namespace berth::remote
