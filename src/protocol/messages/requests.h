// What commands ask of a cluster, and its answers. Variants are sent by position: add at the end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "model/explanation.h"
#include "model/job.h"
#include "model/preview.h"
#include "model/replay.h"
#include "model/site.h"
#include "model/token.h"
#include "model/usage_report.h"
#include "protocol/messages/steps.h"

namespace berth {

// An empty list accepts everything.
struct JobFilter {
    std::vector<JobRef> jobs;  // these are found however long ago they finished
    Strings users;
    Strings names;
    Strings queues;
    Strings accounts;
    std::vector<JobState> states;
    std::optional<Instant> finished_since;  // without it or `jobs`, only unfinished jobs
    bool whole_arrays = false;              // add the finished tasks of unfinished arrays
    bool forecast = false;                  // say when the pending jobs will start
    bool name_prefixes = false;             // a name may end in *
    bool reasons = false;                   // say why they wait
    bool brief = false;                     // a BriefJob will do, where there is one
};

struct SubmitRequest {
    std::string key;  // the same in every retry, so that the job is queued once
    JobSpec spec;
    Payload payload;
    Findings findings;
    bool trial = false;  // queue nothing, but say when it would start
};

struct ListRequest {
    JobFilter filter;
};

enum class Verb : std::uint8_t {
    cancel,
    hold,
    release,
    signal,
    requeue,  // a running or a finished job, under its own id
    requeue_held,
    suspend,
    resume,
    approve,
    exempt,  // from the rule on idle jobs
};

struct ActRequest {
    Verb verb = Verb::cancel;
    JobFilter filter;
    int signal = 0;
    SignalTarget target = SignalTarget::everything;
    bool repeated = false;     // the reply to an earlier copy was lost, so it may have taken effect
    bool everyones = false;    // with no job or user named, not only the caller's
    bool started_too = false;  // hold or release a running job, in case it is requeued
};

// What is left out stays as it is. Only the first six can change once a job has started.
struct JobChange {
    std::optional<std::string> name;
    std::optional<std::string> comment;
    std::optional<Seconds> time_limit;  // zero for none
    std::optional<bool> requeue;
    std::optional<MailSettings> mail;
    std::optional<int> array_limit;

    std::optional<std::string> queue;
    std::optional<std::string> account;
    std::optional<Resources> resources;
    std::optional<Dependency> dependency;
    std::optional<Instant> not_before;
    std::optional<Streams> streams;
    std::optional<std::string> qos;
    std::optional<int> nice;
    std::optional<std::string> guest_in;
};

struct ChangeRequest {
    JobRef job;
    JobChange change;
};

// Answered with the job's present state and then with each change, until it has finished.
struct WatchRequest {
    JobRef job;
    bool is_session_client = false;  // the watcher is the client of this interactive job
};

// For the owner of a job that is open.
struct TicketRequest {
    JobRef job;
};

struct DescribeRequest {
    bool with_load = false;  // add what takes a pass over the jobs
};
struct SiteRequest {};

struct ExplainRequest {
    JobRef job;
};

struct UsageRequest {
    Instant since;
    std::optional<Instant> until;
    bool by_day = false;
};

struct HistoryRequest {
    JobRef job;
};

// For the job's owner alone, whose rights the file is read with.
struct LogRequest {
    JobRef job;
    bool error = false;       // stderr, and not stdout
    std::int64_t offset = 0;  // below 0, from the end
};

// Answered with what `berth check --json` prints for the caller.
struct CheckRequest {
    std::string script;
    std::string folder;  // empty for their home
};

struct TokenRequest {
    enum class Action : std::uint8_t { identify, issue, list, revoke };

    Action action = Action::identify;
    std::string id;  // to revoke; empty for all of the caller's
    std::string label;
    Seconds lifetime{0};
};

// Another request, encoded, to be answered as if the token's owner had sent it.
struct Delegated {
    std::string token;
    std::string request;
};

// Refused as the submission would be, but for its dependency.
struct PreviewRequest {
    JobSpec spec;
};

enum class Operation : std::uint8_t {
    drain,
    resume,
    remove,
    declare_dead,
    reload,
    invite_compute,
    invite_login,
    snapshot,
    reserve,
    unreserve,
};

// What only operators may ask for.
struct AdminRequest {
    Operation operation = Operation::drain;
    Strings nodes;
    std::string text;     // a drain's reason, or a site file's content
    std::string file;     // the site file's path, for messages
    Seconds lifetime{0};  // of an invitation
    NodeReservation reservation;
};

using Request = std::variant<SubmitRequest, ListRequest, ActRequest, WatchRequest, DescribeRequest,
                             AdminRequest, TicketRequest, ChangeRequest, SiteRequest,
                             PreviewRequest, ExplainRequest, UsageRequest, HistoryRequest,
                             LogRequest, TokenRequest, Delegated, CheckRequest>;

struct Receipt {
    JobId id = 0;
    std::string queue;
    std::string cluster;
    Findings findings;
    std::optional<Forecast> forecast;  // of a trial, unless jobs with no time limit are in its way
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

struct ActReply {
    std::vector<ActResult> results;  // one for each job named, or else for each one matched
    std::string cluster;
};

struct GpuHolder {
    std::string uuid;
    JobRef job;
    std::string user;
    std::optional<GpuSample> sample;
    bool is_idle = false;
};

// An array counts once for each task.
struct QueueLoad {
    std::string name;
    std::int64_t pending = 0;
    std::int64_t running = 0;
    std::int64_t pending_gpus = 0;
    Seconds longest_wait{0};
};

struct NodeView {
    Node node;
    Strings queues;
    int used_cpus = 0;
    Mib used_memory = 0;
    std::vector<GpuHolder> holders;
    int fenced_cpus = 0;

    // Several, on a queue that shares its GPUs.
    Strings jobs_on(const Gpu& gpu) const {
        Strings jobs;
        for (const GpuHolder& holder : holders) {
            if (holder.uuid == gpu.uuid) jobs.push_back(holder.job.text());
        }
        return jobs;
    }
};

struct ClusterView {
    std::string name;
    std::vector<NodeView> nodes;
    LsfHabits lsf;
    Instant clock;              // the controller's
    std::vector<Queue> queues;  // without their nodes
    std::string default_queue;
    std::vector<Account> accounts;
    std::optional<Seconds> kill_grace;
    std::string host;  // the controller's
    std::vector<Qos> qos;
    std::vector<NodeReservation> reservations;
    Scheduling scheduling;
    std::vector<QueueLoad> loads;

    const Queue* find_queue(std::string_view wanted) const { return find_named(queues, wanted); }
};

// How one user reaches a site, from their own settings.
struct Route {
    std::string name;  // as they give it to --site
    std::string ssh;   // empty if its commands run on this host
    Strings ssh_options;
    std::string folder;  // there, for what --sync carries over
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

// What a process is to do with a user's own rights: check a script, or else read a log.
struct UserHelperTask {
    User user;
    LogFile log;
    std::int64_t offset = 0;
    std::optional<CheckRequest> check;
};

struct LogPiece {
    std::int64_t offset = 0;
    std::string bytes;
    std::int64_t size = 0;  // of the file
};

struct TokenReply {
    std::string user;
    bool is_operator = false;
    std::string secret;  // of one just issued
    std::vector<Token> tokens;
};

using Reply =
    std::variant<Error, Receipt, JobPage, ActReply, ClusterView, Done, Ticket, SiteView, Preview,
                 Explanation, UsageReport, ReplayReport, History, LogPiece, TokenReply>;

}  // namespace berth
