// What commands ask of a cluster. Each request declares its reply and its traits, and the
// controller and its clients go by those alone. Enumerators are sent by number: add at the end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "protocol/messages/replies.h"
#include "protocol/messages/request_traits.h"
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
    bool reasons = false;                   // say why the pending jobs wait
    bool brief = false;                     // a BriefJob will do, where there is one
    bool with_steps = false;                // add the steps of each job that has few
};

struct SubmitRequest {
    std::string key;  // the same in every retry, so that the job is queued once
    JobSpec spec;
    Payload payload;
    Findings findings;
    bool trial = false;  // queue nothing, but say when the job would start

    using ReplyType = Receipt;
    RequestTraits traits() const {
        if (trial) return {Sender::user, ByToken::refused, Effect::reads, Pace::ordinary};
        return {Sender::user, ByToken::if_it_may_submit, Effect::changes, Pace::urgent};
    }
};

// Submits one of the caller's jobs again, exactly as it was. Nothing in it can make the job run
// anything new, so its token need not be one that may submit.
struct RerunRequest {
    std::string key;  // as a SubmitRequest's
    JobRef job;
    bool only_failed = false;  // of an array's tasks

    using ReplyType = Receipt;
    static RequestTraits traits() {
        return {Sender::user, ByToken::if_it_may_run_again, Effect::changes, Pace::urgent};
    }
};

// For the web server, which cannot reach users' files. If the caller's job has a snapshot, a helper
// that has become the caller sees to it that the snapshot stays for as long as the job is in the
// history. Fails with Code::cannot_run if the snapshot has been removed.
struct KeepSnapshotRequest {
    JobRef job;
    std::string key;  // of a rerun that is to follow; if that has been queued, nothing is done

    using ReplyType = Done;
    static RequestTraits traits() {
        return {Sender::user, ByToken::if_it_may_run_again, Effect::reads, Pace::urgent};
    }
};

struct ListRequest {
    JobFilter filter;

    using ReplyType = JobPage;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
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
    bool as_success = false;   // a running job that is cancelled is to count as completed

    using ReplyType = ActReply;
    RequestTraits traits() const {
        const bool needs_operator = everyones || verb == Verb::approve || verb == Verb::exempt;
        return {needs_operator ? Sender::operators : Sender::user, by_token(), Effect::changes,
                Pace::urgent};
    }
    ByToken by_token() const {
        switch (verb) {
        case Verb::cancel:
        case Verb::hold:
        case Verb::release: return ByToken::allowed;
        case Verb::requeue: return ByToken::if_it_may_run_again;
        case Verb::approve: return ByToken::if_it_may_operate;
        default: return ByToken::refused;
        }
    }
};

// As the time limit of a JobChange, it asks for the limit of a job that names none.
constexpr Seconds kDefaultTimeLimit{-1};

// What is left out stays as it is. model/job_fields.h says which fields can change once a job has
// started.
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

    std::optional<Limits> limits;
    std::optional<Staging> staging;
    std::optional<std::vector<int>> requeue_codes;
    std::optional<Labels> labels;
};

struct ChangeRequest {
    JobRef job;
    JobChange change;

    using ReplyType = Done;
    static RequestTraits traits() {
        return {Sender::user, ByToken::refused, Effect::changes, Pace::urgent};
    }
};

// Answered with the job's present state and then with each change, until it has finished.
struct WatchRequest {
    JobRef job;
    bool is_session_client = false;  // the watcher is the client of this interactive job

    using ReplyType = JobPage;
    static RequestTraits traits() {
        return {Sender::user, ByToken::refused, Effect::reads, Pace::urgent};
    }
};

// For the owner of a job in which steps can be started.
struct TicketRequest {
    JobRef job;

    using ReplyType = Ticket;
    static RequestTraits traits() {
        return {Sender::user, ByToken::refused, Effect::reads, Pace::urgent};
    }
};

struct DescribeRequest {
    bool with_load = false;  // add what takes a pass over the jobs

    using ReplyType = ClusterView;
    static RequestTraits traits() {
        return {Sender::anyone, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

struct SiteRequest {
    using ReplyType = SiteView;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

struct ExplainRequest {
    JobRef job;

    using ReplyType = Explanation;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

struct TasksRequest {
    JobRef job;
    bool with_failures = false;

    using ReplyType = TaskSummary;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

struct UsageRequest {
    Instant since;
    std::optional<Instant> until;
    bool by_day = false;
    bool with_trends = false;
    int heaviest_users = 0;  // the history of shares is only of so many and the caller; 0 for all

    using ReplyType = UsageReport;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

struct HistoryRequest {
    JobRef job;

    using ReplyType = History;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

struct EventsRequest {
    EventFilter filter;
    std::int64_t after = 0;  // a serial

    using ReplyType = EventPage;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

// The latest events that pass the filter, oldest first. The page has `more` if there are earlier
// ones.
struct LatestEventsRequest {
    EventFilter filter;
    std::int64_t after = 0;  // a serial

    using ReplyType = EventPage;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

// The steps of one of a job's attempts, from the number `first` on.
struct StepsRequest {
    JobId job = 0;
    int attempt = 0;
    int first = 0;

    using ReplyType = StepPage;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

// A job's script and environment, which are for its owner and for root.
struct PayloadRequest {
    JobRef job;

    using ReplyType = Payload;
    static RequestTraits traits() {
        return {Sender::user, ByToken::refused, Effect::reads, Pace::ordinary};
    }
};

// Answered with what `berth check --json` prints for the caller.
struct CheckRequest {
    std::string script;
    std::string folder;  // empty for the caller's home

    using ReplyType = Done;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::urgent};
    }
};

// For the web server, which cannot read users' files: a helper that has become the caller drafts
// and checks a job. It queues nothing, so the job is then submitted with the token's own rights.
struct PrepareRequest {
    std::string key;  // that the job is to be submitted with
    std::string job;  // the body of POST /api/v1/jobs

    using ReplyType = PreparedJob;
    static RequestTraits traits() {
        return {Sender::user, ByToken::if_it_may_submit, Effect::reads, Pace::urgent};
    }
};

struct TokenRequest {
    enum class Action : std::uint8_t {
        identify,
        issue,
        list,
        revoke,
        sign_out,  // revokes the token that the request has come with
    };

    Action action = Action::identify;
    std::string id;  // to revoke; empty for all of the caller's
    std::string label;
    Seconds lifetime{0};
    bool may_submit = false;
    bool may_operate = false;

    using ReplyType = TokenReply;
    RequestTraits traits() const {
        const bool changes = action != Action::identify && action != Action::list;
        const bool suits_token = action == Action::identify || action == Action::sign_out;
        return {may_operate ? Sender::operators : Sender::user,
                suits_token ? ByToken::allowed : ByToken::refused,
                changes ? Effect::changes : Effect::reads, Pace::urgent};
    }
};

// Another request, encoded, to be answered as if the token's owner had sent it. These traits are
// only the wrapper's: the request inside is authorised and answered by its own.
struct Delegated {
    std::string token;
    std::string request;

    using ReplyType = Reply;
    static RequestTraits traits() {
        return {Sender::anyone, ByToken::refused, Effect::reads, Pace::ordinary};
    }
};

// Refused as the submission would be, except that the dependency is not checked.
struct PreviewRequest {
    JobSpec spec;

    using ReplyType = Preview;
    static RequestTraits traits() {
        return {Sender::user, ByToken::refused, Effect::reads, Pace::urgent};
    }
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
    set_queue_state,
    set_notice,
    review_site,  // refused as a reload would be, and answered with the present site's text
    reboot,
    cancel_reboot,
    invite_replacement,  // for a host that is to take the place of the one node named
    rename,              // the first node named, to the second name
    hand_over,           // the lead, to the controller on the one node named
};

// What only operators may ask for.
struct AdminRequest {
    Operation operation = Operation::drain;
    Strings nodes;
    std::string text;     // a reason, a notice, or a site file's content
    std::string file;     // the site file's path, for messages
    Seconds lifetime{0};  // of an invitation
    NodeReservation reservation;
    Strings queues;
    QueueState queue_state = QueueState::up;
    PlannedReboot reboot;       // with no nodes named, of every compute node
    bool is_scheduled = false;  // the snapshot is for a scheduled backup
    bool repeated = false;      // an earlier copy may have been carried out, and its reply lost

    using ReplyType = Done;
    RequestTraits traits() const {
        const bool suits_token = operation == Operation::drain || operation == Operation::resume;
        return {Sender::operators, suits_token ? ByToken::if_it_may_operate : ByToken::refused,
                Effect::changes, Pace::urgent};
    }
};

using Request =
    std::variant<SubmitRequest, ListRequest, ActRequest, WatchRequest, DescribeRequest,
                 AdminRequest, TicketRequest, ChangeRequest, SiteRequest, PreviewRequest,
                 ExplainRequest, UsageRequest, HistoryRequest, LogRequest, TokenRequest, Delegated,
                 CheckRequest, EventsRequest, StepsRequest, PayloadRequest, PrepareRequest,
                 SubscribeRequest, FinishedRequest, RerunRequest, TasksRequest, LatestEventsRequest,
                 KeepSnapshotRequest>;

inline RequestTraits traits_of(const Request& request) {
    return std::visit([](const DeclaresTraits auto& one) { return one.traits(); }, request);
}

// A submission to a foreign site as the user gave it, which is kept so that it can be made again.
struct SavedRequest {
    std::string folder;  // where it was given
    Strings options;     // each as one word: --gpus=2
    std::string script_path;
    std::string script;
    std::string command;  // set if the script merely wraps this
    Strings arguments;
};

// One run of the site's submit hook.
struct HookCall {
    std::string program;
    Environment variables;

    friend bool operator==(const HookCall&, const HookCall&) = default;
};

struct HookAnswer {
    std::string problem;  // why the hook gave no verdict
    bool accepts = false;
    std::string output;
    std::string errors;
};

}  // namespace berth
