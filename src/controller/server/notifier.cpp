#include "controller/server/notifier.h"

#include <algorithm>

#include "base/format.h"
#include "controller/server/notify_access.h"
#include "os/log.h"

namespace berth::controller {
namespace {

constexpr std::size_t kMostRunningDeliveries = 16;
// With the pauses below, the last try comes about a day after the first.
constexpr int kMostDeliveryTries = 36;

Seconds pause_after(int failures) {
    constexpr int kMostDoublings = 12;
    return std::min<Seconds>(Seconds{1 << std::min(failures - 1, kMostDoublings)},
                             std::chrono::hours{1});
}

void record_giving_up(State& state, const Notification& notification, const Error& failure) {
    const Job& job = notification.view.job;
    const User& owner = notification.view.submission->owner;
    const std::string text =
        formatted("{}; berth gave up after {} {}", failure.message, notification.failures,
                  notification.failures == 1 ? "try" : "tries");
    log_warning(formatted("job {} was not notified: {}", job.submission, printable(text)));
    state.record({.kind = Event::Kind::not_notified,
                  .job = JobRef{.id = job.submission},
                  .owner = owner.name,
                  .owner_uid = owner.uid,
                  .text = text});
}

}  // namespace

void Notifier::take_new() {
    for (const auto& [id, owner] : host_.store().notification_owners(last_id_)) {
        last_id_ = id;
        add_due(id, owner);
    }
    if (!turns_.empty()) loop_.post([this] { start_due(); });
}

void Notifier::add_due(std::int64_t id, uid_t owner) {
    if (!due_.contains(owner) && !running_.contains(owner)) turns_.push_back(owner);
    due_[owner].insert(id);
}

void Notifier::start_due() {
    while (!turns_.empty() && running_.size() < kMostRunningDeliveries) {
        const uid_t owner = turns_.front();
        turns_.pop_front();
        std::set<std::int64_t>& ids = due_.at(owner);
        const std::int64_t id = *ids.begin();
        ids.erase(ids.begin());
        if (ids.empty()) due_.erase(owner);
        start(id, owner);
    }
}

void Notifier::start(std::int64_t id, uid_t owner) {
    running_.insert(owner);
    const auto on_result = [=, this](const std::optional<Error>& failure) {
        finish(id, owner, failure);
    };
    try {
        const std::optional<Notification> notification = host_.store().notification(id);
        if (!notification) fail(Code::bad_state, "the notification is gone");
        // The site may have taken the host off its list since the job was submitted.
        host_.deliver({*notification, program_for(commits_.state(), notification->target)},
                      on_result);
    } catch (const Failure& failure) {
        loop_.post([on_result, error = failure.error()] { on_result(error); });
    }
}

void Notifier::finish(std::int64_t id, uid_t owner, const std::optional<Error>& failure) {
    std::optional<Seconds> pause;
    commits_.run_and_log([&] { pause = record_result(id, failure); });
    if (pause) {
        loop_.after(*pause, [=, this] {
            add_due(id, owner);
            start_due();
        });
    }

    running_.erase(owner);
    if (due_.contains(owner)) turns_.push_back(owner);
    start_due();
}

std::optional<Seconds> Notifier::record_result(std::int64_t id,
                                               const std::optional<Error>& failure) {
    Store& store = host_.store();
    std::optional<Notification> notification = store.notification(id);
    if (notification && failure) {
        ++notification->failures;
        if (failure->code == Code::try_again && notification->failures < kMostDeliveryTries) {
            store.put(id, *notification);
            return pause_after(notification->failures);
        }
        record_giving_up(commits_.state(), *notification, *failure);
    }
    store.forget_notification(id);
    return std::nullopt;
}

}  // namespace berth::controller
