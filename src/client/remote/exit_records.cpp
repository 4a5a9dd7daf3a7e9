// A record is a file that is named for the task's index, or "job", and that holds one line:
//
//   ID HOST START                        while the script runs
//   ID HOST START END exited CODE        when it has ended by itself
//   ID HOST START END terminated CODE    when PBS has sent it SIGTERM
//   ID HOST START END skipped 1          when a check of an array has kept it from running
#include "client/remote/exit_records.h"

#include <algorithm>
#include <csignal>

#include "base/format.h"
#include "client/remote/job_wrapper.h"

namespace berth::remote {
namespace {

std::string check_code(const ArrayCheck& check) {
    std::string code;
    if (check.records.empty()) {
        // The array's own block has a status too, and is left out.
        code = formatted(
            R"x(tasks=$(qstat -x -f -t -w '{0}[]') ||
  skip 'qstat cannot tell how the tasks of job {0} ended'
succeeded=$(printf '%s\n' "$tasks" |
  awk '/^Job Id:/ {{ is_task = $3 !~ /\[\]/ }} is_task && /^    Exit_status = 0$/' | wc -l)
)x",
            check.array);
    } else {
        code = formatted("succeeded=$(grep -rls ' exited 0$' {} | wc -l)\n",
                         shell_quoted(check.records));
    }

    if (check.needs_success)
        return code +
               formatted("[ \"$succeeded\" -ge {} ] || skip 'a task of job {} did not succeed'\n",
                         check.tasks, check.array);
    return code + formatted("[ \"$succeeded\" -lt {} ] || skip 'no task of job {} failed'\n",
                            check.tasks, check.array);
}

Instant recorded_time(const std::string& seconds) {
    constexpr std::int64_t kLatest = std::int64_t{1} << 33U;
    return Instant{Seconds{std::min(to_number(seconds).value_or(0), kLatest)}};
}

// In a folder, PBS names a log by the job's full id, which has the server's name in it.
void name_logs_in_folders(const std::string& id, Streams& streams) {
    const std::string name = replaced(id, "%", "%%");
    if (streams.output.ends_with('/'))
        streams.output += name + (streams.joined_into_error ? ".ER" : ".OU");
    if (streams.error.ends_with('/')) streams.error += name + ".ER";
}

// `words` are those of the record's line.
void read_recorded_ending(const Strings& words, Listed& listed) {
    constexpr std::size_t kWholeRecord = 6;
    const Instant started = recorded_time(words[2]);
    listed.job.attempt.started = started;
    if (words.size() != kWholeRecord || !all_digits(words[5])) {
        listed.finish(JobState::ended, {}, started);
        return;
    }

    const Instant ended = recorded_time(words[3]);
    const int code = count_in(words[5]);
    if (words[4] != "terminated") {
        listed.finish(code == 0 ? JobState::completed : JobState::failed, {code}, ended);
        return;
    }

    // PBS counts the time from before the login shell's start, which the record leaves out.
    constexpr int kSlackDivisor = 50;
    const Seconds limit = listed.submission.spec.time_limit.value_or(Seconds{0});
    const bool is_over_time =
        limit > Seconds{0} && ended - started >= limit - (limit / kSlackDivisor);
    listed.finish(is_over_time ? JobState::timed_out : JobState::cancelled, {0, SIGTERM}, ended);
}

}  // namespace

std::string recording_script(std::string_view script, const std::string& folder,
                             const std::vector<ArrayCheck>& checks) {
    std::string checking;
    for (const ArrayCheck& check : checks) checking += check_code(check);

    return formatted(R"x(#!/bin/bash
{0}
# From berth: runs the script, and records how it ended.
berth_record=({1}/"${{PBS_ARRAY_INDEX:-job}}" "$PBS_JOBID $(uname -n) $(date +%s)" exited)
berth_finish() {{
  echo "${{berth_record[1]}} $(date +%s) $1 $2" >"${{berth_record[0]}}"
  exit "$2"
}}
mkdir -p {1} && echo "${{berth_record[1]}}" >"${{berth_record[0]}}"
(
skip() {{ echo "berth: the script was not run, because $1" >&2; exit 1; }}
{2}) || berth_finish skipped 1

berth_script=$(mktemp) && {3} >"$berth_script" || berth_finish exited 1
trap 'berth_record[2]=terminated' TERM
{4} "$berth_script"
berth_code=$?
rm -f "$berth_script"
berth_finish "${{berth_record[2]}}" "$berth_code"
)x",
                     header_of(script), shell_quoted(folder), checking, printing(script),
                     interpreter_words(script));
}

std::string listing_of_records(const std::string& folder) {
    return formatted("cd {} 2>/dev/null && grep -r '' .", shell_quoted(folder));
}

std::vector<JobView> recorded_jobs(std::string_view listing, const Submission& receipt) {
    const JobSpec& spec = receipt.spec;
    std::vector<JobView> views;
    for (const auto& line : items(listing, "\n")) {
        const auto [file, text, has_text] = cut(trim(line, "./"), ':');
        const Strings words = items(text, " ");
        const IndexSet tasks = spec.array.shared_with(IndexSet::of({count_in(file)}));
        const bool is_own = spec.array.empty() ? file == "job" : all_digits(file) && !tasks.empty();
        if (!is_own || words.size() < 3) continue;

        Listed listed{
            .job = {.id = task_id(receipt.id, tasks), .submission = receipt.id, .tasks = tasks},
            .submission = receipt,
            .hosts = {words[1]},
            .cpus = spec.resources.cpus(),
            .gpus = spec.resources.gpus()};
        listed.submission.spec.resources = {};
        name_logs_in_folders(words[0], listed.submission.spec.streams);
        read_recorded_ending(words, listed);
        views.push_back(listed.view());
    }
    return views;
}

}  // namespace berth::remote
