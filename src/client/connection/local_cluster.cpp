// Talks to the controller over its Unix socket. Every request may safely be sent twice.
#include <unistd.h>

#include <cerrno>

#include "base/format.h"
#include "client/connection/cluster.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth {
namespace {

constexpr Millis kAnswerTimeout{30'000};
constexpr Millis kRetryPause{20};

template <class Answer>
Answer expect(std::string_view message) {
    auto reply = decode<Reply>(message);
    if (auto* error = std::get_if<Error>(&reply)) fail(std::move(*error));
    if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
    fail(Code::internal, "the controller answered another question");
}

class LocalFeed final : public JobFeed {
public:
    LocalFeed(std::string socket, const WatchRequest& request)
        : socket_(std::move(socket)), request_(encode(Request(request))) {}

    std::optional<JobPage> next(Millis timeout) override {
        if (!channel_.open()) {
            channel_ = Channel(connect_to(socket_));
            channel_.send(request_);
        }
        try {
            if (const auto message = channel_.receive(timeout)) return expect<JobPage>(*message);
        } catch (const Failure& failure) {
            if (failure.error().code != Code::try_again) throw;
            channel_ = {};
        }

        if (!channel_.open()) pause_for(std::min(timeout, 5 * kRetryPause));
        return std::nullopt;
    }

    bool connected() const override { return channel_.open(); }
    int descriptor() const override { return channel_.fd(); }
    std::string outage() const override {
        return "the controller is not running; the job is safe, and 'berth up' will bring its "
               "result";
    }

private:
    std::string socket_;
    std::string request_;
    Channel channel_;
};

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
        list_in_pages(filter, [&](JobPage page, bool is_first) {
            if (is_first) whole = {.cluster = page.cluster};
            std::ranges::move(page.jobs, std::back_inserter(whole.jobs));
        });
        return whole;
    }
    void list_in_pages(const JobFilter& filter, const TakePage& take) override {
        ask(ListRequest{filter}, take);
    }
    ActReply act(const ActRequest& request) override { return ask(request); }
    ClusterView describe() override { return ask(DescribeRequest{}); }
    ClusterView describe_load() override { return ask(DescribeRequest{.with_load = true}); }
    History history(const JobRef& job) override { return ask(HistoryRequest{job}); }
    LogPiece read_log(const LogRequest& request) override { return ask(request); }
    std::string check(const CheckRequest& request) override { return ask(request).text; }
    TokenReply tokens(const TokenRequest& request) override { return ask(request); }
    Explanation explain(const JobRef& job) override { return ask(ExplainRequest{job}); }
    UsageReport usage_report(const UsageRequest& request) override { return ask(request); }
    Done administer(const AdminRequest& request) override { return ask(request); }
    Ticket ticket(const JobRef& job) override { return ask(TicketRequest{job}); }
    std::unique_ptr<JobFeed> watch(const WatchRequest& request) override {
        return std::make_unique<LocalFeed>(home_.command_socket(), request);
    }

private:
    // Sends the request until it is answered or the timeout passes. A reply of several pages goes
    // to `take`, and an empty page is returned.
    template <DeclaresTraits Question>
    Question::ReplyType ask(Question request, const TakePage& take = {}) {
        const Deadline give_up(timeout_);
        bool was_sent = false;  // a copy may have reached the controller, and got no reply
        for (;; pause_for(kRetryPause)) {
            if (!channel_.open()) connect(was_sent);
            const bool is_connected = channel_.open();
            if constexpr (std::is_same_v<Question, ActRequest>) request.repeated = was_sent;
            send(request);

            try {
                if (auto answer = receive<typename Question::ReplyType>(take))
                    return std::move(*answer);
                was_sent = was_sent || is_connected;
            } catch (const Failure& failure) {
                if (failure.error().code != Code::try_again) throw;
                failure.error().code = Code::unreachable;
                channel_ = {};
                if (give_up.passed() && !was_sent) throw;
            }

            // A channel that is still open has been silent for the whole of kAnswerTimeout.
            if (channel_.open() || give_up.passed())
                fail_unanswered(was_sent && request.traits().effect == Effect::changes);
        }
    }

    void send(const Request& request) {
        channel_.send(token_ ? encode(Request(Delegated{*token_, encode(request)}))
                             : encode(request));
    }

    template <class Answer>
    std::optional<Answer> receive(const TakePage& take) {
        for (bool is_first = true;; is_first = false) {
            const auto message = channel_.receive(kAnswerTimeout);
            if (!message) return std::nullopt;
            auto answer = expect<Answer>(*message);
            if constexpr (std::is_same_v<Answer, JobPage>) {
                const bool is_last = !answer.more;
                take(std::move(answer), is_first);
                if (is_last) return JobPage{};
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
};

}  // namespace

std::unique_ptr<BerthCluster> local_cluster(const Home& home, Millis timeout) {
    return std::make_unique<LocalCluster>(home, timeout);
}

std::unique_ptr<BerthCluster> delegated_cluster(const Home& home, std::string token) {
    return std::make_unique<LocalCluster>(home, Seconds{1}, std::move(token));
}

}  // namespace berth
