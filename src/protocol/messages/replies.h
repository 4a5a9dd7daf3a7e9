// What a cluster answers to the requests in requests.h.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "model/event.h"
#include "model/explanation.h"
#include "model/job.h"
#include "model/preview.h"
#include "model/replay.h"
#include "model/site.h"
#include "model/task_summary.h"
#include "model/token.h"
#include "model/usage_report.h"
#include "protocol/messages/cluster_view.h"
#include "protocol/messages/logs.h"
#include "protocol/messages/subscriptions.h"
#include "protocol/messages/ticket.h"

namespace berth {

struct Receipt {
    JobId id = 0;
    std::string queue;
    std::string cluster;
    Findings findings;
    std::optional<Forecast> forecast;  // of a trial, unless jobs with no time limit are in its way
    bool is_repeat = false;            // an earlier request with the same key has queued the job
};

// What the usual listing shows of a pending job that is no array, at a tenth of a view's cost.
struct BriefJob {
    JobId id = 0;
    User owner;
    std::string name;
    std::string queue;
    int nodes = 1;
    std::optional<Seconds> time_limit;
    Wait wait = Wait::none;
};

struct JobPage {
    std::vector<JobView> jobs;
    bool more = false;
    std::string cluster;
    std::vector<BriefJob> briefs;
};

struct ActResult {
    JobRef job;
    std::optional<Error> error;
};

// For a job that was found by a search. That is no error, since nobody has named the job.
inline bool has_finished_meanwhile(const ActResult& result) {
    return result.error && result.error->code == Code::job_finished;
}

struct ActReply {
    std::vector<ActResult> results;  // one for each job named, or else for each one matched
    std::string cluster;
};

// How one user reaches a site, from their own settings.
struct Route {
    std::string name;  // as the user gives it to --site
    std::string ssh;   // empty if the site's commands run on this host
    Strings ssh_options;
    std::string folder;  // at the site, for what --sync carries over
    std::string site_text;
};

struct SiteView {
    Site site;
    std::vector<Node> nodes;
    bool is_elsewhere = false;  // so this host cannot say who is in its groups
    Route route;
};

struct Done {
    std::string text;   // an invitation's address and token
    Findings findings;  // of a check-up or a change
};

struct StepPage {
    std::vector<StepRecord> steps;
    bool more = false;
};

struct PreparedJob {
    JobId earlier = 0;  // if a job has the request's key already; the rest is then empty
    JobSpec spec;
    Payload payload;
    Findings findings;
};

struct TokenReply {
    std::string user;
    bool is_operator = false;
    std::string secret;         // of a token that has just been issued
    std::vector<Token> tokens;  // for `identify`, the token that the request has come with
    std::string cluster;
};

// The answer is yet to come. This may precede any reply or page, but only for a command that speaks
// version 2 or later.
struct Delay {
    std::string reason;  // empty if the work is simply long
};

using Reply =
    std::variant<Error, Receipt, JobPage, ActReply, ClusterView, Done, Ticket, SiteView, Preview,
                 Explanation, UsageReport, ReplayReport, History, LogPiece, TokenReply, Delay,
                 EventPage, StepPage, Payload, PreparedJob, Update, FinishedPage, TaskSummary>;

}  // namespace berth
