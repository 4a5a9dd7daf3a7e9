#include "steps/client/job_connection.h"

#include <fcntl.h>

#include "base/format.h"
#include "base/paths.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth::steps {
namespace {

constexpr Millis kReconnectPause{250};
constexpr Seconds kReleaseTimeout{2};

Fd start_tunnel_client() {
    auto [ours, theirs] = make_socket_pair(true);
    const Fd nothing = Fd::open("/dev/null", O_WRONLY);
    spawn({Installation().daemon(), "dial"},
          {.descriptors = {{0, theirs.get()}, {1, nothing.get()}, {2, nothing.get()}},
           .own_session = true});
    return std::move(ours);
}

Connection connect_to_step_socket(const std::string& path) {
    Fd socket = connect_to(path);
    if (socket) return Connection(std::move(socket));
    if (errno != ECONNREFUSED && errno != ENOENT) fail_errno("connect to", path);
    fail(Code::job_finished, "the job is ending, or has ended", "see how with: berth queue --all");
}

}  // namespace

JobConnection::JobConnection(Home home, const std::string& job_folder)
    : home_(std::move(home)),
      token_(random_token()),
      step_server_(connect_to_step_socket(job_folder + kStepSocketSuffix)) {
    inquire();
    at_first_node_ = view().job.attempt.allocation.front().node == base_name(parent_of(job_folder));
}

JobConnection::JobConnection(Home home, Ticket ticket, bool holds)
    : home_(std::move(home)), facts_{std::move(ticket)}, token_(random_token()), holds_(holds) {
    step_server_ = connect_to_node(0, holds);
    // The step server's ticket has the nodes' addresses as its own host sees them, so ours is kept.
    Ticket own = facts_.ticket;
    inquire();
    facts_.ticket = std::move(own);
}

void JobConnection::inquire() {
    step_server_.call(Inquiry{holds_ ? token_ : ""});
    while (const auto message = step_server_.await()) {
        auto answer = decode<Answer>(*message);
        if (auto* error = std::get_if<Error>(&answer)) fail(std::move(*error));
        if (auto* facts = std::get_if<JobFacts>(&answer)) {
            facts_ = std::move(*facts);
            return;
        }
    }
    fail_closed();
}

void JobConnection::fail_closed() const {
    fail(Code::job_finished,
         status_ == Status::displaced ? "another client has taken the job over"
                                      : "the job is ending, or has ended",
         "see how with: berth queue --all");
}

std::string JobConnection::attempt() const {
    return formatted("{}.{}", view().job.id, view().job.attempt.number);
}

std::string JobConnection::step_socket_path(std::size_t part) const {
    return formatted("{}/{}{}", home_.spool(view().job.attempt.allocation.at(part).node), attempt(),
                     kStepSocketSuffix);
}

bool JobConnection::is_local(std::size_t part) const {
    return facts_.ticket.addresses.empty() || exists(step_socket_path(part));
}

Connection JobConnection::connect_to_node(std::size_t part, bool interactive) {
    if (is_local(part)) return connect_to_step_socket(step_socket_path(part));

    const Ticket& ticket = facts_.ticket;
    auto [ours, theirs] = make_socket_pair();
    const std::string dial = encode(Dial{.address = ticket.addresses.at(part),
                                         .step_socket = attempt(),
                                         .secret = ticket.secret,
                                         .is_interactive = interactive});
    // The tunnel process is started at the first need, and again if it has died.
    if (!send_fd_message(tunnel_client_, dial, theirs)) {
        tunnel_client_ = start_tunnel_client();
        if (!send_fd_message(tunnel_client_, dial, theirs))
            fail_errno("reach", ticket.addresses[part].text());
    }
    return Connection(std::move(ours));
}

// Only the first node's step server grants and signals steps.
void JobConnection::go_to_first_node() {
    if (at_first_node_) return;
    at_first_node_ = true;
    step_server_ = connect_to_node(0);
}

std::optional<Grant> JobConnection::reserve(const StepRequest& step_request,
                                            const std::function<void(const Blocked&)>& on_blocked,
                                            std::optional<Seconds> timeout) {
    go_to_first_node();
    step_server_.call(step_request);

    std::optional<Deadline> deadline;
    for (Poller poller; !take_if_passed(deadline); poller.wait()) {
        while (auto news = next_news()) {
            if (auto* grant = std::get_if<Grant>(&*news)) {
                has_grant_ = true;
                return std::move(*grant);
            }
            if (auto* error = std::get_if<Error>(&*news)) fail(std::move(*error));
            if (const auto* blocked = std::get_if<Blocked>(&*news)) {
                on_blocked(*blocked);
                if (timeout) deadline = Deadline(*timeout);
            }
        }
        if (status_ != Status::present) fail_closed();
        watch(poller);
        poller.wake_by(deadline);
    }
    return std::nullopt;
}

Grant JobConnection::find_step(int step) {
    require_level(ServerLevel::task_options, "finding a step");
    go_to_first_node();
    step_server_.call(StepQuery{step});
    while (const auto message = step_server_.await()) {
        auto answer = decode<Answer>(*message);
        if (auto* error = std::get_if<Error>(&answer)) fail(std::move(*error));
        if (auto* grant = std::get_if<Grant>(&answer)) return std::move(*grant);
    }
    fail_closed();
}

void JobConnection::require_level(ServerLevel level, std::string_view feature) const {
    if (facts_.level >= level) return;
    fail(Code::unsupported,
         formatted("job {} started under an older berth, which does not support {}", view().job.id,
                   feature),
         "use a job that has started since the upgrade");
}

void JobConnection::report_outcome(const StepOutcome& outcome) {
    if (!has_grant_) return;
    step_server_.call(outcome);
    step_server_.flush(kReleaseTimeout);
}

void JobConnection::signal_step(const StepSignal& signal) {
    go_to_first_node();
    step_server_.call(signal);
    const auto message = step_server_.await();
    if (!message) fail_closed();
    if (const auto answer = decode<Answer>(*message); std::holds_alternative<Error>(answer))
        fail(std::get<Error>(answer));
}

void JobConnection::release(ExitStatus status) {
    const Deadline deadline(kReleaseTimeout);
    bool sent = false;
    for (Poller poller; !deadline.passed(); poller.wait()) {
        while (next_news()) {
        }
        if (status_ != Status::present && status_ != Status::reconnecting) return;

        const bool present = status_ == Status::present;
        if (present && !sent) step_server_.call(Release{status});
        sent = present;  // after a reconnection it is sent again
        watch(poller);
        poller.wake_by(deadline);
    }
}

void JobConnection::watch(Poller& poller) {
    step_server_.watch(poller);
    if (status_ != Status::reconnecting) return;
    poller.wake_by(retry_at_);
    poller.wake_by(give_up_at_);
}

std::optional<Answer> JobConnection::next_news() {
    while (auto news = step_server_.next_answer()) {
        if (const auto* ending = std::get_if<JobEnding>(&*news)) {
            status_ = Status::job_ending;
            ending_ = ending->cause;
        }
        if (std::holds_alternative<Displaced>(*news)) status_ = Status::displaced;
        if (status_ != Status::reconnecting) return news;

        const auto* error = std::get_if<Error>(&*news);
        if (error != nullptr && error->code == Code::job_finished) status_ = Status::lost;
        if (std::holds_alternative<JobFacts>(*news)) status_ = Status::present;
    }

    if (!step_server_.open() && status_ == Status::present) {
        status_ = holds_ ? Status::reconnecting : Status::lost;
        give_up_at_ = Deadline(facts_.detach_grace);
        retry_at_ = Deadline(Millis{0});
    }
    if (status_ == Status::reconnecting) try_to_reconnect();
    return std::nullopt;
}

void JobConnection::try_to_reconnect() {
    if (take_if_passed(give_up_at_)) {
        status_ = Status::lost;
        return;
    }
    if (step_server_.open()) return;
    if (!retry_at_) retry_at_ = Deadline(kReconnectPause);
    if (!take_if_passed(retry_at_)) return;

    try {
        step_server_ = connect_to_node(0, true);
        step_server_.call(Inquiry{.holder = token_, .again = true});
    } catch (const Failure&) {
        status_ = Status::lost;
    }
}

}  // namespace berth::steps
