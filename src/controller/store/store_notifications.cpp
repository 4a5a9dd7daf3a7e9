// The Store's notifications that wait to be delivered.
#include "base/format.h"
#include "controller/store/store.h"
#include "os/log.h"
#include "protocol/codec/codec.h"

namespace berth {

void Store::add(const Notification& notification) {
    constexpr std::int64_t kMostForOneUser = 1000;
    const User& owner = notification.view.submission->owner;
    const std::int64_t uid = owner.uid;
    if (database_.number("SELECT count(*) FROM notifications WHERE owner = ?", {uid}) >=
        kMostForOneUser) {
        log_warning(formatted("too many notifications of {} are waiting, so job {} gets none",
                              owner.name, notification.view.job.submission));
        return;
    }
    write("INSERT INTO notifications VALUES (NULL, ?, ?)", {uid, encode(notification)});
}

std::map<std::int64_t, uid_t> Store::notification_owners(std::int64_t after) {
    std::map<std::int64_t, uid_t> owners;
    database_.run("SELECT id, owner FROM notifications WHERE id > ?", {after},
                  [&](const Database::Row& row) {
                      owners[row.number(0)] = static_cast<uid_t>(row.number(1));
                  });
    return owners;
}

std::optional<Notification> Store::notification(std::int64_t id) {
    std::optional<Notification> found;
    database_.run("SELECT record FROM notifications WHERE id = ?", {id},
                  [&](const Database::Row& row) { found = decode<Notification>(row.bytes(0)); });
    return found;
}

void Store::put(std::int64_t id, const Notification& notification) {
    write("UPDATE notifications SET record = ? WHERE id = ?", {encode(notification), id});
}

void Store::forget_notification(std::int64_t id) {
    write("DELETE FROM notifications WHERE id = ?", {id});
}

}  // namespace berth
