// Slurm's dialect. It knows the options of 26.05, and its listings are those of the version that it
// reports.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "dialects/common/dialect.h"
#include "dialects/common/runtime.h"
#include "model/site.h"
#include "model/step.h"
#include "protocol/messages/requests.h"

namespace berth::slurm {

constexpr std::string_view kVersion = "22.05.8";
constexpr Seconds kKillWait{30};
constexpr std::string_view kVersionLine = "slurm-wlm 22.05.8\n";

// options.cpp
extern const Grammar kSbatch;
extern const Grammar kSrun;
extern const Grammar kSalloc;

// request.cpp, with the help of resources.cpp and foreign.cpp
const Conventions& conventions();
void read_resources(Draft& draft);
void adopt_foreign_directives(const Script& script, const Origin& origin, Draft& draft);

// Refuses a --clusters that leaves out the site, unless the site accepts names that it lacks.
void check_clusters(const Site& site, const Strings& clusters);

// host_files.cpp
// A name as often as the file has it. The file may have comments, and "n1*4" for four times.
Strings hosts_in_file(const std::string& path, const Origin& origin);
// Adds the --nodelist that --nodefile stands for.
void read_node_file(Settings& settings, const Origin& origin);

// propagation.cpp
// Takes from the program the submitter's limits that --propagate leaves out.
void limit_propagation(const Settings& settings, Program& program);
void read_propagation(const Origin& origin, Draft& draft);

// environment.cpp
void read_environment(const Origin& origin, Draft& draft);

// input_variables.cpp
Settings settings_from_variables(const Grammar& grammar, const Environment& environment);
// The command line, and what the variables say of options that it leaves out.
Settings with_input_variables(const Settings& command_line, const Environment& environment);
// The variable that sets an option of sbatch, and outranks a directive; empty if there is none.
std::string_view input_variable_of(std::string_view option);

// containers.cpp
struct Container {
    std::string image;  // empty for none
    Environment variables;
};
Container read_container(const Settings& settings, const std::string& folder);

// dates.cpp
Instant parse_begin(std::string_view text, Instant now);
// A time with no date is today's, and a date with no year is in the last twelve months.
Instant parse_past(std::string_view text, Instant now);

// values.cpp
struct NodeRange {
    int least = 1;
    int most = 1;
};
NodeRange parse_node_range(std::string_view text);
Distribution parse_distribution(std::string_view text);
Seconds parse_time_limit(std::string_view text);
Warning parse_warning(std::string_view text);
Dependency parse_dependency(std::string_view text);
// "0:02", "1:30:00" or "1-02:00:00".
std::string format_elapsed(Seconds duration);

// runtime.cpp
Runtime runtime(const Launch& launch, const Surroundings& surroundings);
std::string ending_notice(const JobView& view, Cause cause, Instant now);
// Whether a part of a --gres is a model, such as "a100" or "3g.20gb", and not a count.
bool is_gpu_model(std::string_view text);
// From "shard:2", "shard:a100:2" or "mps:25". Empty for any other item of a --gres.
std::optional<PhrasedShare> share_in_gres(std::string_view item);
// The shards or the MPS percentage of an admitted request, unless it has got whole GPUs instead.
std::optional<PhrasedShare> granted_share(const Resources& resources);
void set_share_variable(const PhrasedShare& share, Environment& variables);
// "8(x2),4".
std::string run_lengths(const Allocation& allocation, int NodeAllocation::* amount);
// In the form of a SLUID, which in Slurm outlasts the reuse of job ids. berth reuses none.
std::string lasting_id(JobId job);
// Expands %j, %a and the other codes from the variables of a job or of a task.
std::string expand_file_pattern(std::string_view pattern, const Environment& variables);
// The same for the script of a job, whichever scheduler runs it.
std::string expand_file_pattern(std::string_view pattern, const JobView& view);

// replies.cpp
Refusal refusal(std::string_view command, const Error& error);
// What `sbatch --test-only` says if the job would be refused, and if it would be queued.
Refusal trial_refusal(const Error& error);
std::string trial_reply(const Receipt& receipt, const JobSpec& spec, Instant now);
// What `sbatch --wait` returns for this job.
int wait_status(const Job& job);

}  // namespace berth::slurm
