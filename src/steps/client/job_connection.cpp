#include "steps/client/job_connection.h"

#include <fcntl.h>

#include "base/format.h"
#include "base/paths.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth {
namespace {

constexpr Millis kReturnPause{250};
constexpr Seconds kReleasePatience{2};

Fd start_dialler() {
    auto [ours, theirs] = make_socket_pair(true);
    const Fd nothing = Fd::open("/dev/null", O_WRONLY);
    spawn({Installation().daemon(), "dial"},
          {.descriptors = {{0, theirs.get()}, {1, nothing.get()}, {2, nothing.get()}},
           .own_session = true});
    return std::move(ours);
}

Line open_local_door(const std::string& path) {
    Fd socket = connect_to(path);
    if (socket) return Line(std::move(socket));
    if (errno != ECONNREFUSED && errno != ENOENT) fail_errno("connect to", path);
    fail(Code::job_finished, "the job is ending, or has ended", "see how with: berth queue --all");
}

}  // namespace

Guest::Guest(Home home, const std::string& job_folder)
    : home_(std::move(home)),
      token_(random_token()),
      desk_(open_local_door(job_folder + kDoorSuffix)) {
    inquire();
    at_first_node_ = view().job.allocation.front().node == base_name(parent_of(job_folder));
}

Guest::Guest(Home home, Ticket ticket, bool holds)
    : home_(std::move(home)), facts_{std::move(ticket)}, token_(random_token()), holds_(holds) {
    desk_ = open_door(0, holds);
    // The desk's addresses are those for its own host.
    Ticket own = facts_.ticket;
    inquire();
    facts_.ticket = std::move(own);
}

void Guest::inquire() {
    desk_.call(Inquiry{holds_ ? token_ : ""});
    while (const auto message = desk_.await()) {
        auto answer = decode<Answer>(*message);
        if (auto* error = std::get_if<Error>(&answer)) fail(std::move(*error));
        if (auto* facts = std::get_if<JobFacts>(&answer)) return void(facts_ = std::move(*facts));
    }
    fail_closed();
}

void Guest::fail_closed() const {
    fail(Code::job_finished,
         standing_ == Standing::displaced ? "another client has taken the job over"
                                          : "the job is ending, or has ended",
         "see how with: berth queue --all");
}

std::string Guest::attempt() const { return formatted("{}.{}", view().job.id, view().job.attempt); }

std::string Guest::door_path(std::size_t part) const {
    return formatted("{}/{}{}", home_.spool(view().job.allocation.at(part).node), attempt(),
                     kDoorSuffix);
}

bool Guest::is_local(std::size_t part) const {
    return facts_.ticket.addresses.empty() || exists(door_path(part));
}

Line Guest::open_door(std::size_t part, bool impatient) {
    if (is_local(part)) return open_local_door(door_path(part));
    const Ticket& ticket = facts_.ticket;
    auto [ours, theirs] = make_socket_pair();
    const std::string dial =
        encode(Dial{ticket.addresses.at(part), attempt(), ticket.secret, impatient});
    if (!send_parcel(dialler_, dial, theirs)) {
        dialler_ = start_dialler();
        if (!send_parcel(dialler_, dial, theirs))
            fail_errno("reach", ticket.addresses[part].text());
    }
    return Line(std::move(ours));
}

void Guest::go_to_first_node() {
    if (!std::exchange(at_first_node_, true)) desk_ = open_door(0);
}

std::optional<Grant> Guest::reserve(const Reservation& reservation,
                                    const std::function<void(const std::string&)>& on_blocked,
                                    std::optional<Seconds> patience) {
    go_to_first_node();
    desk_.call(reservation);
    std::optional<Deadline> deadline;
    for (Poller poller; !take_if_passed(deadline); poller.wait()) {
        while (auto news = next_news()) {
            if (auto* grant = std::get_if<Grant>(&*news)) return std::move(*grant);
            if (auto* error = std::get_if<Error>(&*news)) fail(std::move(*error));
            if (const auto* blocked = std::get_if<Blocked>(&*news)) {
                on_blocked(blocked->reason);
                if (patience) deadline = Deadline(*patience);
            }
        }
        if (standing_ != Standing::present) fail_closed();
        watch(poller);
        poller.wake_by(deadline);
    }
    return std::nullopt;
}

void Guest::signal_step(const StepSignal& signal) {
    go_to_first_node();
    desk_.call(signal);
    const auto message = desk_.await();
    if (!message) fail_closed();
    if (const auto answer = decode<Answer>(*message); std::holds_alternative<Error>(answer))
        fail(std::get<Error>(answer));
}

void Guest::release(ExitStatus status) {
    const Deadline deadline(kReleasePatience);
    bool sent = false;
    for (Poller poller; !deadline.passed(); poller.wait()) {
        while (next_news()) {
        }
        if (standing_ != Standing::present && standing_ != Standing::returning) return;
        const bool present = standing_ == Standing::present;
        if (!std::exchange(sent, present) && present) desk_.call(Release{status});
        watch(poller);
        poller.wake_by(deadline);
    }
}

void Guest::watch(Poller& poller) {
    desk_.watch(poller);
    if (standing_ != Standing::returning) return;
    poller.wake_by(retry_at_);
    poller.wake_by(give_up_at_);
}

std::optional<Answer> Guest::next_news() {
    while (auto news = desk_.next_answer()) {
        if (const auto* ending = std::get_if<JobEnding>(&*news)) {
            standing_ = Standing::job_ending;
            ending_ = ending->cause;
        }
        if (std::holds_alternative<Displaced>(*news)) standing_ = Standing::displaced;
        if (standing_ != Standing::returning) return news;
        const auto* error = std::get_if<Error>(&*news);
        if (error != nullptr && error->code == Code::job_finished) standing_ = Standing::lost;
        if (std::holds_alternative<JobFacts>(*news)) standing_ = Standing::present;
    }
    if (!desk_.open() && standing_ == Standing::present) {
        standing_ = holds_ ? Standing::returning : Standing::lost;
        give_up_at_ = Deadline(facts_.detach_grace);
        retry_at_ = Deadline(Millis{0});
    }
    if (standing_ == Standing::returning) try_to_return();
    return std::nullopt;
}

void Guest::try_to_return() {
    if (take_if_passed(give_up_at_)) return void(standing_ = Standing::lost);
    if (desk_.open()) return;
    if (!retry_at_) retry_at_ = Deadline(kReturnPause);
    if (!take_if_passed(retry_at_)) return;
    try {
        desk_ = open_door(0, true);
        desk_.call(Inquiry{token_, true});
    } catch (const Failure&) {
        standing_ = Standing::lost;
    }
}

}  // namespace berth
