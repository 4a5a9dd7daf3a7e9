// What events have caused. None of it may leave before the ledger's writes are durable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "controller/core/entry.h"
#include "protocol/messages/orders.h"

namespace berth::controller {

// A piece of mail that is due.
struct Mail {
    enum class Occasion : std::uint8_t { began, ended, requeued, idle };

    Occasion occasion = Occasion::began;
    JobView view;
    std::optional<Tally> array;  // if the mail is about the array as a whole
};

// Each order is paired with its node's name. A Launch lacks the job's allocation until the order is
// sent: see with_allocation().
using Orders = std::vector<std::pair<std::string, Order>>;

struct Effects {
    Orders orders;
    std::vector<JobView> changes;  // of the jobs that are watched
    Strings audit;
    std::vector<Mail> mails;
    bool has_notifications = false;  // the ledger has new ones to deliver

    bool empty() const {
        return orders.empty() && changes.empty() && audit.empty() && mails.empty() &&
               !has_notifications;
    }
};

}  // namespace berth::controller
