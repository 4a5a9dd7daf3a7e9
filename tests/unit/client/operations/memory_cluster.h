// A cluster in memory, which answers from its public fields and records what it is asked to do.
#pragma once

#include <array>
#include <stdexcept>

#include "client/connection/cluster.h"
#include "client/connection/subscription.h"
#include "config/site/site_file.h"
#include "controller/admission/targets.h"
#include "dialects/native/native.h"
#include "dialects/options/parser.h"
#include "support.h"

namespace berth::operations {

class MemoryCluster final : public BerthCluster {
public:
    SiteView site_view{.site = detected_site("n1"), .nodes = {node_with("n1", 8, 2)}};
    std::vector<JobView> jobs;
    std::vector<Remedy> remedies;
    std::optional<std::string> log;  // without one, reading a log is refused
    std::optional<Error> refusal;    // of every submission and change

    std::vector<SubmitRequest> submissions;
    std::vector<ChangeRequest> changes;
    std::vector<ActRequest> actions;

    // The reference lasts until the next job is added.
    JobView& add_job(Submission submission, JobState state = JobState::pending) {
        const JobId id = submission.id;
        jobs.push_back({.job = {.id = id, .submission = id, .state = state},
                        .submission = std::make_shared<Submission>(std::move(submission))});
        return jobs.back();
    }

    Receipt submit(const JobSpec& spec, const Payload& payload, const Findings& findings) override {
        return record({.spec = spec, .payload = payload, .findings = findings});
    }
    Receipt try_out(const JobSpec& spec, const Findings& findings) override {
        return record({.spec = spec, .findings = findings, .trial = true});
    }
    Preview preview(const JobSpec& spec) override {
        JobSpec placed = spec;
        placed.queue = site_view.site.default_queue;
        return admission::preview_of(placed, site_view.site, site_view.nodes);
    }
    Findings change(const ChangeRequest& request) override {
        if (refusal) fail(*refusal);
        changes.push_back(request);
        return {};
    }
    ActReply act(const ActRequest& request) override {
        actions.push_back(request);
        ActReply reply;
        for (const JobRef& job : request.filter.jobs) reply.results.push_back({job});
        return reply;
    }
    JobPage list(const JobFilter& filter) override {
        JobPage page;
        for (const JobView& view : jobs) {
            if (filter.jobs.empty() || view.job.matches(filter.jobs[0])) page.jobs.push_back(view);
        }
        return page;
    }
    Explanation explain(const JobRef& job) override {
        return {.view = list({.jobs = {job}}).jobs.at(0), .remedies = remedies};
    }
    LogPiece read_log(const LogRequest& request) override {
        if (!log) fail(Code::denied, "the log is another user's");
        return {.bytes = request.error ? *log : ""};
    }
    SiteView site() override { return site_view; }

    std::unique_ptr<JobFeed> watch(const WatchRequest& /*request*/) override { unexpected(); }
    ClusterView describe() override { unexpected(); }
    ClusterView describe_load() override { unexpected(); }
    Done administer(const AdminRequest& /*request*/) override { unexpected(); }
    void list_in_pages(const JobFilter& /*filter*/, const TakePage& /*take*/) override {
        unexpected();
    }
    std::unique_ptr<Subscription> subscribe(const SubscribeRequest& /*request*/) override {
        unexpected();
    }
    FinishedPage finished(const FinishedRequest& /*request*/) override { unexpected(); }
    void add_steps(JobView& /*view*/) override { unexpected(); }
    Payload payload(const JobRef& /*job*/) override { unexpected(); }
    EventPage events(const EventsRequest& /*request*/) override { unexpected(); }
    EventPage latest_events(const LatestEventsRequest& /*request*/) override { unexpected(); }
    StepPage steps(const StepsRequest& /*request*/) override { unexpected(); }
    Receipt rerun(const RerunRequest& /*request*/) override { unexpected(); }
    void keep_snapshot(const KeepSnapshotRequest& /*request*/) override { unexpected(); }
    bool has_answered() const override { unexpected(); }
    History history(const JobRef& /*job*/) override { unexpected(); }
    UsageReport usage_report(const UsageRequest& /*request*/) override { unexpected(); }
    Ticket ticket(const JobRef& /*job*/) override { unexpected(); }
    TokenReply tokens(const TokenRequest& /*request*/) override { unexpected(); }
    std::string check(const CheckRequest& /*request*/) override { unexpected(); }
    PreparedJob prepare(const PrepareRequest& /*request*/) override { return {}; }
    Receipt submit_with_key(const std::string& /*key*/, const PreparedJob& /*job*/) override {
        return {};
    }

private:
    [[noreturn]] static void unexpected() { throw std::logic_error("an unexpected request"); }

    Receipt record(const SubmitRequest& request) {
        if (refusal) fail(*refusal);
        submissions.push_back(request);
        return {.id = std::ssize(submissions), .findings = request.findings};
    }
};

inline constexpr std::array kOtherOptions{Option{"ignore", 0, "RULE,...", ""}};

// Parses the options that describe a job, with berth check's --ignore.
inline Settings job_options(const Strings& words = {}) {
    static const Grammar grammar{.command = "berth submit",
                                 .options = native::job_options(),
                                 .shared_options = kOtherOptions};
    return parse_command_line(grammar, words).settings;
}

}  // namespace berth::operations
