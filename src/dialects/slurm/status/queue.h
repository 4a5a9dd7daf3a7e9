// squeue and scancel: their options and listings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dialects/common/dialect.h"
#include "dialects/common/listings.h"
#include "dialects/options/parser.h"
#include "dialects/slurm/status/columns.h"
#include "dialects/slurm/status/job_steps.h"
#include "protocol/messages/requests.h"

namespace berth::slurm {

// How long a finished job stays in squeue's and scontrol's lists.
constexpr Seconds kMinJobAge{300};

// queue.cpp
extern const Grammar kSqueue;
extern const Grammar kScancel;
// "12,13_[4,5] 14". A refusal starts with `complaint`.
std::vector<JobRef> parse_jobs(std::string_view list, std::string_view complaint);
// The jobs and steps that squeue was given by id.
std::vector<StepRef> squeue_operands(const CommandLine& line);
// `me` is the caller's user name.
JobFilter squeue_filter(const CommandLine& line, const std::string& me, Instant now);
// The jobs that the listing shows, of those that the filter let through. Pending jobs come first.
std::vector<const JobView*> squeue_selection(const std::vector<JobView>& jobs,
                                             const Settings& settings, const Viewpoint& from);
ActRequest scancel_request(const CommandLine& line, const std::string& me);
// Whether the filter says less than the options do, so that the jobs must be picked.
bool needs_selection(const Settings& settings);
Refusal queue_refusal(std::string_view command, const Error& error);

// listing.cpp
// Has the filter ask for what the columns show, and no more.
void ask_for_columns(const Settings& settings, const Environment& environment, JobFilter& filter);
// squeue's listing. It keeps only each job's lines, so a long queue need not be held whole.
class QueueListing {
public:
    QueueListing(const Settings& settings, Viewpoint from);

    void add(const JobPage& page);
    std::string text();

private:
    // Where one job's lines are in `rows_`, and what they sort by.
    struct Lines {
        SortOrder::Values keys;
        // Among equal keys: whether it has started, and its submission.
        std::pair<bool, JobId> place;
        std::size_t start = 0;
        std::size_t size = 0;
    };

    const Settings& settings_;
    Viewpoint from_;
    std::vector<Field> fields_;
    SortOrder order_;
    std::string rows_;
    std::vector<Lines> lines_;
};

// step_listing.cpp
// The running steps among `wanted`, as `squeue --steps` and `scontrol show step` list them.
struct StepOfJob {
    const JobView* view;
    ListedStep step;
};
std::vector<StepOfJob> running_steps(const std::vector<const JobView*>& jobs,
                                     const std::vector<StepRef>& wanted);
std::string step_listing(std::vector<StepOfJob> steps, const Settings& settings,
                         const Viewpoint& from);

}  // namespace berth::slurm
