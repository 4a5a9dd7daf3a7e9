// What the stand-ins for the schedulers' commands share.
#pragma once

#include <functional>
#include <string_view>

#include "client/connection/cluster.h"
#include "client/operations/change.h"
#include "dialects/common/dialect.h"
#include "dialects/common/listings.h"
#include "dialects/options/parser.h"

namespace berth::cli {

struct DropIn {
    const Grammar& grammar;
    std::string_view version;
    Refusal (*refusal)(std::string_view command, const Error& error);
    bool explains = false;  // berth's diagnosis follows the scheduler's own words

    // Answers --help and --version, and turns a failure of `body` into the scheduler's reply.
    int run(const Strings& arguments,
            const std::function<int(const CommandLine&, BerthCluster&)>& body) const;
    // Prints the error as the scheduler would, and returns its exit code.
    int report(const Error& error) const;
};

Viewpoint current_viewpoint(std::string cluster = {});
// Applies what `revise` makes of the job as it is. Returns the cluster's refusal, if any.
std::optional<Error> change_job(operations::Reviser& reviser, const JobRef& job,
                                const std::function<JobChange(const JobView&)>& revise);
// A job that requeues itself is told to end at once, but its tools go by this command's exit code.
void outlive_own_requeue();
// The highest `status` among the job's tasks, once all have finished.
int await_status(BerthCluster& cluster, JobId job, int (*status)(const Job&));
// The jobs named in the filter that are not among `found`.

}  // namespace berth::cli
