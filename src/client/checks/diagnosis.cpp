// A log often shows several errors, of which most only follow from the first. They are trusted in
// this order:
//
//   1. a known symptom, such as CUDA's "out of memory"
//   2. a Python exception, of the first rank that raised one
//   3. NCCL's errors and time-outs, which the other ranks report when one has died
//   4. a launcher's report that a process has died
#include "client/checks/diagnosis.h"

#include <algorithm>
#include <csignal>
#include <span>

#include "base/format.h"
#include "base/utf8.h"
#include "client/checks/fixes.h"
#include "client/checks/symptoms.h"
#include "client/checks/tracebacks.h"

namespace berth::checks {
namespace {

// What torchrun, torch.multiprocessing, srun and mpirun say when a process of theirs has died.
constexpr std::string_view kDeadRankSigns =
    "failed (exitcode: *local_rank|ChildFailedError|ProcessRaisedException|ProcessExitedException|"
    "srun: error: *task*Exited with exit code|srun: error: *task*Killed|"
    "srun: error: *task*Segmentation fault|srun: error: *task*Aborted|"
    "process rank*exited on signal|one or more processes exited with non-zero status";

std::string shown_line(std::string_view line) {
    constexpr std::size_t kLongestLine = 300;
    return replaced(first_characters(trim_end(line, " \t"), kLongestLine), "\t", "    ");
}

Diagnosis diagnosis_of(const Symptom& symptom, std::string_view line) {
    return {std::string(symptom.cause), std::string(symptom.message), std::string(symptom.fix),
            shown_line(trim(line))};
}

bool is_weak(const Symptom& symptom, std::string_view line) {
    const bool is_error = contains(line, "Error:") || contains(line, "error");
    return symptom.weight == Weight::weak ||
           (symptom.weight == Weight::weak_unless_an_error && !is_error);
}

// Where the log's ending starts: ten lines from the end, or at the last exception if that is later.
std::size_t start_of_ending(const Strings& lines) {
    constexpr std::size_t kEnding = 10;
    std::size_t start = lines.size();
    while (start > 0 && lines.size() - start < kEnding) {
        --start;
        if (contains(lines[start], "Error: ")) break;
    }
    return start;
}

// The end of a job's output, followed by the end of its errors.
class LogEnd {
public:
    LogEnd(std::string_view text, int exit_code) {
        for (const std::string_view line : split(text, "\n\r")) {
            if (!trim(line).empty()) lines_.emplace_back(line);
        }
        ending_ = exit_code == 127 ? 0 : start_of_ending(lines_);
    }

    std::optional<Diagnosis> cause_of_failure() const {
        if (auto found = symptom({Weight::strong, Weight::strong_even_if_hung, Weight::weak,
                                  Weight::weak_unless_an_error}))
            return found;
        if (auto found = exception(dead_rank() ? lines_.size() : kNearTheEnd)) return found;
        if (auto found = symptom({Weight::consequence})) return found;
        return dead_rank();
    }

    // The signal at a time limit makes ranks raise errors too, which say nothing about the cause.
    std::optional<Diagnosis> cause_of_hang() const {
        if (auto found = symptom({Weight::strong_even_if_hung})) return found;
        const auto timeout = nccl_timeout();
        if (!timeout) return std::nullopt;
        const auto raised = exception(0);
        return raised ? raised : timeout;
    }

    // For a job that has exited with 0. An exception that the program went on from does not count.
    bool shows_failure() const {
        constexpr std::size_t kAtTheEnd = 8;
        const auto has_ended_program = [&](const PythonException& one) {
            return !one.rank.empty() ||
                   (one.has_reached_top && lines_.size() - one.index <= kAtTheEnd);
        };
        return dead_rank() || nccl_timeout() ||
               std::ranges::any_of(python_exceptions(lines_), has_ended_program);
    }

    Strings last_lines() const {
        constexpr std::size_t kLastLines = 10;
        Strings last;
        for (std::size_t i = lines_.size() - std::min(lines_.size(), kLastLines); i < lines_.size();
             ++i)
            last.push_back(shown_line(lines_[i]));
        return last;
    }

private:
    // A program may log an exception and go on, so one that many lines follow is not the cause.
    static constexpr std::size_t kNearTheEnd = 40;

    // An exception's message may go on for many lines, which are then indented.
    std::size_t unindented_lines_from(std::size_t index) const {
        const auto is_unindented = [](const std::string& line) {
            return line[0] != ' ' && line[0] != '\t';
        };
        return static_cast<std::size_t>(
            std::ranges::count_if(std::span(lines_).subspan(index), is_unindented));
    }

    std::optional<Diagnosis> nccl_timeout() const {
        auto found = symptom({Weight::consequence});
        return found && found->cause == "nccl-timeout" ? found : std::nullopt;
    }

    std::optional<Diagnosis> symptom(std::initializer_list<Weight> weights) const {
        for (const Symptom& known : symptoms()) {
            if (std::ranges::count(weights, known.weight) == 0) continue;
            for (std::size_t i = lines_.size(); i-- > 0;) {
                const std::string& line = lines_[i];
                if (shows(line, known.signs) && !contains(lower(line), "warning") &&
                    (i >= ending_ || !is_weak(known, line)))
                    return diagnosis_of(known, line);
            }
        }
        return std::nullopt;
    }

    // Looks at the exceptions that have a rank, and at those within `reach` lines of the end.
    std::optional<Diagnosis> exception(std::size_t reach) const {
        std::optional<PythonException> chosen;
        for (PythonException& one : python_exceptions(lines_)) {
            const bool is_in_reach = !one.rank.empty() || unindented_lines_from(one.index) <= reach;
            if (!is_in_reach || shows(lines_[one.index], kSecondHandSigns)) continue;
            // The last exception of a chain, in the first rank that failed.
            if (!chosen || chosen->rank.empty() || chosen->rank == one.rank)
                chosen = std::move(one);
        }
        if (!chosen) return std::nullopt;

        return Diagnosis{
            .cause = "python-exception",
            .message = formatted("{} raised {} at {}",
                                 chosen->rank.empty() ? "Python" : "rank " + chosen->rank,
                                 chosen->type, shown_line(chosen->place)),
            .fix = "read the traceback in the job's log",
            .evidence = shown_line(lines_[chosen->index])};
    }

    std::optional<Diagnosis> dead_rank() const {
        const auto line = std::ranges::find_if(
            lines_, [](const std::string& one) { return shows(one, kDeadRankSigns); });
        if (line == lines_.end()) return std::nullopt;
        return Diagnosis{.cause = "dead-rank",
                         .message = "a process that its launcher had started died",
                         .fix = "read the job's log above that line",
                         .evidence = shown_line(trim(*line)),
                         .last_lines = last_lines()};
    }

    Strings lines_;
    std::size_t ending_ = 0;
};

std::optional<Diagnosis> hidden_failure(const LogEnd& log) {
    if (!log.shows_failure()) return std::nullopt;
    Diagnosis found = log.cause_of_failure().value_or(Diagnosis{});
    found.cause = "hidden-failure";
    found.message = formatted("but its log shows a failure that the script did not pass on{}{}",
                              found.message.empty() ? "" : ": ", found.message);
    found.fix =
        "put 'set -eo pipefail' at the top of the script, since '| tee' and later commands hide an "
        "exit code";
    return found;
}

Diagnosis out_of_time(const JobView& view, const TimeOptions& options) {
    const std::string go_on =
        "save checkpoints, and add --continue N to carry it on for up to N more runs";
    const Seconds limit = view.spec().time_limit.value_or(Seconds{0});
    if (options.longest && limit >= *options.longest) {
        return {.cause = "time",
                .message = "it needed more time than its queue allows",
                .fix = options.can_continue
                           ? go_on
                           : "save checkpoints, and go on from them in another job"};
    }

    std::string fix = "ask for more";
    if (options.longest) fix += ", up to " + format_duration(*options.longest);
    fix += "; the limit includes loading and warming up";
    if (!options.longest && options.can_continue) fix += ". If the queue allows no more, " + go_on;
    return {.cause = "time", .message = "it needed more time than it asked for", .fix = fix};
}

std::optional<Diagnosis> from_memory_limits(const JobView& view, const Outcome& outcome) {
    if (outcome.reason == EndReason::gpu_memory_limit) {
        return Diagnosis{"memory", "it needed more GPU memory than its share",
                         "ask for a larger --gpu-share, or keep below $BERTH_GPU_MEMORY_LIMIT_MB"};
    }
    if (view.job.state != JobState::out_of_memory) return std::nullopt;

    const Allocation& allocation = view.job.attempt.allocation;
    const Mib asked = allocation.empty() ? view.spec().resources.memory() : allocation[0].memory;
    return Diagnosis{"memory", "it needed more memory than it asked for",
                     "ask for more than " + format_size(asked)};
}

std::optional<Diagnosis> from_signal(int code) {
    if (code == 128 + SIGILL) return diagnosis_of(symptom_named("cpu-level"), {});
    if (code == 128 + SIGXFSZ)
        return Diagnosis{"quota", "a file passed its size limit",
                         "see what is full with: berth quota"};
    if (code == 128 + SIGKILL)
        return Diagnosis{"memory",
                         "it was killed outright, most likely by the kernel for its memory",
                         "ask for more memory"};
    return std::nullopt;
}

std::optional<Diagnosis> cause_of(const JobView& view, std::string_view text,
                                  const TimeOptions& time) {
    const Job& job = view.job;
    if (!job.outcome || job.state == JobState::cancelled || job.state == JobState::node_failed)
        return std::nullopt;
    if (auto found = from_memory_limits(view, *job.outcome)) return found;

    const int code = job.outcome->status.shell_code();
    const LogEnd log(formatted("{}\n{}", text, job.outcome->detail), code);
    if (job.state == JobState::completed) return hidden_failure(log);
    if (job.state == JobState::timed_out)
        return log.cause_of_hang().value_or(out_of_time(view, time));

    std::optional<Diagnosis> found = log.cause_of_failure();
    if (found && found->cause != "dead-rank") return found;
    if (auto killed = from_signal(code)) return killed;
    return found ? found : Diagnosis{.last_lines = LogEnd(text, code).last_lines()};
}

// The errors are searched first, as the diagnosis goes from the end of both logs together.
EvidenceStream stream_of_evidence(const Diagnosis& found, std::string_view output,
                                  std::string_view errors) {
    if (found.evidence.empty() && found.last_lines.empty()) return EvidenceStream::unknown;
    const std::string& quoted = found.evidence.empty() ? found.last_lines.back() : found.evidence;
    const auto has_quoted = [&](std::string_view log) {
        return std::ranges::any_of(split(log, "\n\r"), [&](std::string_view line) {
            return shown_line(line) == quoted || shown_line(trim(line)) == quoted;
        });
    };

    if (has_quoted(errors)) return EvidenceStream::error;
    return has_quoted(output) ? EvidenceStream::output : EvidenceStream::unknown;
}

}  // namespace

std::optional<Diagnosis> diagnose(const JobView& view, std::string_view output,
                                  std::string_view errors, const TimeOptions& time) {
    // LSF appends a report that quotes the script, whose words must not be taken for errors.
    if (const std::size_t report = output.find("\nSender: LSF System");
        report != std::string_view::npos)
        output = trim_end(output.substr(0, report), "-");

    auto found = cause_of(view, formatted("{}\n{}", output, errors), time);
    if (!found) return found;
    if (view.submission) found->fix = with_queue_option(found->fix, view.submission->spec.queue);
    found->evidence_stream = stream_of_evidence(*found, output, errors);
    return found;
}

}  // namespace berth::checks
