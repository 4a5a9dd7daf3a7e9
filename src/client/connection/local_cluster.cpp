// Talks to the controller over its Unix socket. Every request may safely be sent twice.
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/connection/local_feed.h"
#include "client/connection/subscription.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth {
namespace {

constexpr Millis kAnswerTimeout{30'000};
constexpr Millis kPromptAnswer{1000};
constexpr Millis kRetryPause{20};
// For a command that is turned away because too many are connected.
constexpr Millis kCrowdedPause{200};
// Twice the time for which an NFS server usually keeps a dead host's locks.
constexpr Millis kFailoverTimeout{180'000};
// For the web server, where each call holds a thread. It covers a handover, or the death of the
// leader's process.
constexpr Millis kDelegatedFailoverTimeout{10'000};
// Nobody is told of a shorter wait for a leader.
constexpr Millis kUnremarkableFailover{2000};

class LocalCluster final : public BerthCluster {
public:
    LocalCluster(Home home, Millis timeout, std::optional<std::string> token = {})
        : home_(std::move(home)), timeout_(timeout), token_(std::move(token)) {}

    Receipt submit(const JobSpec& spec, const Payload& payload, const Findings& findings) override {
        return ask(SubmitRequest{
            .key = random_token(), .spec = spec, .payload = payload, .findings = findings});
    }
    Receipt try_out(const JobSpec& spec, const Findings& findings) override {
        return ask(SubmitRequest{.spec = spec, .findings = findings, .trial = true});
    }
    Preview preview(const JobSpec& spec) override { return ask(PreviewRequest{spec}); }
    SiteView site() override { return ask(SiteRequest{}); }
    Findings change(const ChangeRequest& request) override { return ask(request).findings; }
    JobPage list(const JobFilter& filter) override {
        JobPage whole;
        SubmissionSharer sharer;
        list_in_pages(filter, [&](JobPage page, bool is_first) {
            if (is_first) whole = {.cluster = page.cluster};
            sharer.share(page.jobs);
            std::ranges::move(page.jobs, std::back_inserter(whole.jobs));
        });
        return whole;
    }
    void each_page(const JobFilter& filter, const std::function<void(JobPage)>& take) override {
        std::string cluster;
        std::vector<JobId> taken;
        std::vector<JobId> taken_before_restart;  // sorted
        list_in_pages(filter, [&](JobPage page, bool is_first) {
            if (is_first) {
                cluster = page.cluster;
                std::ranges::sort(taken);
                taken_before_restart = taken;
            }
            std::erase_if(page.jobs, [&](const JobView& view) {
                return std::ranges::binary_search(taken_before_restart, view.job.id);
            });
            for (const JobView& view : page.jobs) taken.push_back(view.job.id);
            page.cluster = cluster;
            take(std::move(page));
        });
    }
    void list_in_pages(const JobFilter& filter, const TakePage& take) override {
        ask(ListRequest{filter}, take);
    }
    ActReply act(const ActRequest& request) override { return ask(request); }
    ClusterView describe() override { return ask(DescribeRequest{}); }
    ClusterView describe_load() override { return ask(DescribeRequest{.with_load = true}); }
    std::unique_ptr<Subscription> subscribe(const SubscribeRequest& request) override {
        keeps_connection_ = true;
        Update first = ask_for_first_update(request);
        is_for_live_view_ = true;
        return std::make_unique<Subscription>(std::exchange(channel_, {}), request,
                                              std::move(first));
    }
    FinishedPage finished(const FinishedRequest& request) override {
        keeps_connection_ = true;
        FinishedPage whole = ask(request);
        while (whole.more) {
            auto reply = receive_reply(channel_, kAnswerTimeout);
            if (!reply) fail_silent(false);
            auto next = expect<FinishedPage>(std::move(*reply));
            std::ranges::move(next.jobs, std::back_inserter(whole.jobs));
            next.jobs = std::move(whole.jobs);
            whole = std::move(next);
        }
        return whole;
    }
    History history(const JobRef& job) override { return ask(HistoryRequest{job}); }
    void add_steps(JobView& view) override {
        if (!view.steps.empty()) return;  // they came with the listing
        StepsRequest request{.job = view.job.id, .attempt = view.job.attempt.number};
        for (bool has_more = view.job.attempt.steps.has_steps; has_more;) {
            StepPage page = ask(request);
            has_more = page.more;
            if (has_more) request.first = page.steps.back().number + 1;
            std::ranges::move(page.steps, std::back_inserter(view.steps));
        }
    }
    StepPage steps(const StepsRequest& request) override { return ask(request); }
    Payload payload(const JobRef& job) override { return ask(PayloadRequest{job}); }
    EventPage events(const EventsRequest& request) override { return ask(request); }
    EventPage latest_events(const LatestEventsRequest& request) override { return ask(request); }
    LogPiece read_log(const LogRequest& request) override { return ask(request); }
    std::string check(const CheckRequest& request) override { return ask(request).text; }
    PreparedJob prepare(const PrepareRequest& request) override { return ask(request); }
    Receipt submit_with_key(const std::string& key, const PreparedJob& job) override {
        return ask(SubmitRequest{
            .key = key, .spec = job.spec, .payload = job.payload, .findings = job.findings});
    }
    Receipt rerun(const RerunRequest& request) override { return ask(request); }
    void keep_snapshot(const KeepSnapshotRequest& request) override { ask(request); }
    TokenReply tokens(const TokenRequest& request) override {
        TokenReply reply = ask(request);
        if (request.action == TokenRequest::Action::issue)
            refuse_if_weaker(reply.tokens.at(0), request);
        return reply;
    }
    bool has_answered() const override { return has_answered_; }
    TaskSummary summarise_tasks(const TasksRequest& request) override {
        try {
            return ask(request);
        } catch (const Failure& failure) {
            // An older controller cannot read the request, but it can list the tasks.
            if (failure.error().code != Code::bad_state) throw;
            return Cluster::summarise_tasks(request);
        }
    }
    Explanation explain(const JobRef& job) override { return ask(ExplainRequest{job}); }
    UsageReport usage_report(const UsageRequest& request) override { return ask(request); }
    Done administer(const AdminRequest& request) override { return ask(request); }
    Ticket ticket(const JobRef& job) override { return ask(TicketRequest{job}); }
    std::unique_ptr<JobFeed> watch(const WatchRequest& request) override {
        // A command may wait for days, so the feed takes the connection over and no other is kept.
        keeps_connection_ = false;
        return std::make_unique<LocalFeed>(home_.command_socket(), std::exchange(channel_, {}),
                                           request);
    }

private:
    // Sends the request until it is answered or the timeout passes. A reply of several pages goes
    // to `take`, and an empty page is returned.
    template <DeclaresTraits Question>
    Question::ReplyType ask(Question request, const TakePage& take = {}) {
        Deadline give_up(timeout_);
        const Stopwatch waited;
        bool was_sent = false;  // a copy may have reached the controller, and got no reply
        for (;; pause_for(kRetryPause)) {
            if (!channel_.open()) connect(was_sent);
            if constexpr (requires { request.repeated; }) request.repeated = was_sent;
            send(request);
            const bool has_left = channel_.open();
            const Deadline prompt(kPromptAnswer);

            try {
                auto answer = receive<typename Question::ReplyType>(take, give_up);
                if (answer) {
                    has_answered_ = true;
                    release_connection();
                    return std::move(*answer);
                }
                was_sent = was_sent || has_left;
                // The time went on a controller that has since been lost, so the next has its own.
                if (prompt.passed() && waited.elapsed() < failover_timeout())
                    give_up = Deadline(timeout_);
            } catch (const Failure& failure) {
                release_connection();
                if (take) channel_ = {};  // pages may be on their way still
                if (failure.error().code != Code::try_again) throw;
                back_off(failure, give_up, waited.elapsed());
                if (give_up.passed() && !was_sent) throw;
            }

            require_time_left(give_up, was_sent && request.traits().effect == Effect::changes);
        }
    }

    // A controller that was started before an upgrade passes over the rights that it does not know.
    void refuse_if_weaker(const Token& issued, const TokenRequest& asked) {
        if (issued.may_submit == asked.may_submit && issued.may_operate == asked.may_operate)
            return;
        ask(TokenRequest{.action = TokenRequest::Action::revoke, .id = issued.id});
        fail(
            Code::unsupported,
            "the running controller is older than this command, and cannot give a token that right",
            "restart it; for a personal cluster: berth down && berth up");
    }

    Update ask_for_first_update(const SubscribeRequest& request) {
        try {
            return ask(request);
        } catch (const Failure& failure) {
            // A controller answers a kind of request that it does not know with Code::bad_state.
            if (failure.error().code != Code::bad_state) throw;
            fail(Code::unsupported,
                 "the controller is older than this program, and cannot serve it",
                 "an administrator can upgrade and restart the controller");
        }
    }

    void release_connection() {
        if (!keeps_connection_) channel_ = {};
    }

    // After "try again". Time spent turned away by a crowded controller, or waiting for a standby
    // to take over, does not count at first.
    void back_off(const Failure& failure, Deadline& give_up, Millis waited) {
        failure.error().code = Code::unreachable;
        channel_ = {};
        const Code cause = failure.error().cause;
        if (cause == Code::too_often && waited < timeout_ + kAnswerTimeout) {
            pause_for(kCrowdedPause);
            give_up = Deadline(timeout_);
        } else if (cause == Code::no_leader && waited < failover_timeout()) {
            if (waited > kUnremarkableFailover) {
                report_delay("no controller leads, and a standby should soon take over");
                pause_for(kCrowdedPause);
            }
            give_up = Deadline(timeout_);
        }
    }

    // Whoever asks with a short timeout wants to know how things stand now. A live view says that
    // it is out of date, and must go on reading keys.
    Millis failover_timeout() const {
        if (is_for_live_view_) return Millis{0};
        if (token_) return kDelegatedFailoverTimeout;
        return timeout_ >= kRestartTimeout ? kFailoverTimeout : Millis{0};
    }

    // A connection that is still open has been silent for the whole timeout.
    void require_time_left(const Deadline& give_up, bool may_have_acted) {
        if (channel_.open()) fail_silent(may_have_acted);
        if (give_up.passed()) fail_unanswered(may_have_acted);
    }

    void send(const Request& request) {
        channel_.send(token_ ? encode(Request(Delegated{*token_, encode(request)}))
                             : encode(request));
    }

    // A list may take any time to read, so each page puts `give_up` off.
    template <class Answer>
    std::optional<Answer> receive(const TakePage& take, Deadline& give_up) {
        for (bool is_first = true;; is_first = false) {
            auto reply = receive_reply(channel_, kAnswerTimeout);
            if (!reply) return std::nullopt;
            auto answer = expect<Answer>(std::move(*reply));
            if constexpr (std::is_same_v<Answer, JobPage>) {
                const bool is_last = !answer.more;
                // More pages are on their way, so whatever `take` asks needs another connection.
                Channel listing = std::exchange(channel_, {});
                take(std::move(answer), is_first);
                channel_ = std::move(listing);
                if (is_last) return JobPage{};
                give_up = Deadline(timeout_);
            } else {
                return answer;
            }
        }
    }

    void connect(bool keep_trying) {
        channel_ = Channel(connect_to(home_.command_socket()));
        if (channel_.open() || keep_trying) return;

        if (errno == EACCES) {
            fail(Code::denied,
                 formatted("the cluster in '{}' belongs to another user", home_.root()),
                 "unset BERTH_HOME to use your own");
        }
        // A controller that was killed leaves its socket, and may be back in a moment.
        if (errno != ECONNREFUSED && !exists(home_.pid_file("controller")) &&
            !exists(home_.network_file())) {
            fail(Code::unreachable, formatted("no cluster is running in '{}'", home_.root()),
                 how_to("start one"));
        }
    }

    // The controller drops a request that it has not begun, once the connection is closed.
    [[noreturn]] void fail_silent(bool may_have_acted) {
        channel_ = {};
        fail(Code::unreachable,
             formatted("the controller in '{}' is running, but has not answered for {}{}",
                       home_.root(), format_duration(std::chrono::floor<Seconds>(kAnswerTimeout)),
                       may_have_acted ? ", and may or may not have carried out this request" : ""),
             formatted("its disk may be slow, or it may have been stopped with a signal; {}",
                       may_have_acted ? "check 'berth queue --all' before you try again"
                                      : "try again later"));
    }

    [[noreturn]] void fail_unanswered(bool may_have_acted) const {
        fail(Code::unreachable,
             formatted("the controller in '{}' does not answer{}", home_.root(),
                       may_have_acted ? ", and may or may not have carried out this request" : ""),
             may_have_acted ? "run 'berth up', and check 'berth queue --all' before you try again"
                            : how_to("start it again"));
    }

    std::string how_to(std::string_view start) const {
        const bool needs_root = geteuid() != 0 && home_.root() == Home::of_this_machine().root();
        return formatted("{}{} with: berth up", needs_root ? "ask root to " : "", start);
    }

    Home home_;
    Millis timeout_;
    std::optional<std::string> token_;
    Channel channel_;
    bool keeps_connection_ = true;
    bool has_answered_ = false;
    bool is_for_live_view_ = false;
};

}  // namespace

std::unique_ptr<BerthCluster> local_cluster(const Home& home, Millis timeout) {
    return std::make_unique<LocalCluster>(home, timeout);
}

std::unique_ptr<BerthCluster> delegated_cluster(const Home& home, std::string token) {
    return std::make_unique<LocalCluster>(home, Seconds{1}, std::move(token));
}

}  // namespace berth
