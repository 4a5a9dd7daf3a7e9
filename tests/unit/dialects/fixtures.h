// What the dialects' tests share: a submitter, jobs in each state, and checks that go by tables.
//
// A table's expected values are text: "cpus=8; gpus=2". The checks are compiled once, in
// fixtures.cpp, so that a table costs the compiler next to nothing.
//
// The values come from the real schedulers: Slurm 22.05.8, OpenPBS 23.06.06 and volclava 2.2, and
// IBM's manual for what is newer than volclava. A case in which berth differs is left out.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "dialects/common/listings.h"
#include "dialects/dispatch/dispatch.h"

namespace berth::dialect_tests {

// Alice, on the host "login", in /home/alice/work, at noon UTC on Saturday 30 January 2027.
Origin alice(const Environment& environment = {});
Viewpoint listing_at(Instant now, const std::string& cluster);

// Cuts at blanks, except between single quotes.
Strings words_of(std::string_view line);
CommandLine command_line_of(const Grammar& grammar, std::string_view line);

// Reads the script job.sh: a #! line, `lines`, and a command.
Draft draft_of(Dialect dialect, std::string_view lines, std::string_view options = {},
               const Environment& environment = {});
// The error that `action` fails with. Fails the test if there is none.
Error error_from(const std::function<void()>& action);

struct Case {
    std::string_view given;
    std::string_view expected;
};
using Cases = std::initializer_list<Case>;

struct RefusalCase {
    std::string_view given;
    std::string_view text;
    int exit_code;
};
using RefusalCases = std::initializer_list<RefusalCase>;

// `expected` is "NAME=VALUE; NAME=VALUE". "!NAME" expects that there is no such name.
void expect_values(const Environment& actual, std::string_view expected);
// A request's values by name. Sizes are in MiB, and durations in seconds.
Environment facts_of(const JobSpec& spec);
// The same, for only those fields that a change names.
Environment facts_of(const JobChange& change);
// Each case gives the directives of a script, and expects facts of its request.
void expect_requests(Dialect dialect, Cases cases);
// Each case gives the directives of a script, and expects findings as "RULE@LINE RULE@LINE".
void expect_findings(Dialect dialect, Cases cases);
std::string rules_and_lines(const Findings& findings);

// Submitted by Alice at noon.
JobView pending_job(JobId id, const JobSpec& spec, Wait wait = Wait::resources);
JobView held_job(JobId id, const JobSpec& spec);
// Started at noon.
JobView running_job(JobId id, const JobSpec& spec, const Allocation& allocation);
// Ended four seconds later.
JobView finished_job(JobId id, const JobSpec& spec, JobState state, Cause cause, ExitStatus status);
// The same job, as the tasks `indices` of the array `array`.
JobView as_tasks(JobView view, JobId array, std::string_view indices);
NodeAllocation on_node(const std::string& node, int cpus, int tasks, int gpus = 0, Mib memory = 0);
NodeView idle_node(const std::string& name, int cpus, int gpus, Mib memory, const Strings& queues);

// What the job's script finds when it starts on its first node.
Runtime runtime_of(const JobView& view, const std::string& cluster,
                   const Environment& environment = {});

}  // namespace berth::dialect_tests
