// Keeps the commands' connections within a daemon's descriptors, and always lets a new one in.
//
// Room is made by closing the quietest connection of the user who has the most. That is usually a
// command that waits for a job. It is told to connect again later, and then learns what it has
// missed. So any number of commands can wait, and they lock out neither their user nor anyone else.
#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <map>

#include "protocol/loop/link.h"

namespace berth {

class ConnectionLimit {
public:
    struct Handlers {
        // Whether the link has a request that has not been answered in full.
        std::function<bool(const LinkPtr& link)> is_busy;
        // The link has been closed to make room, and its own on_close is not called.
        std::function<void(const LinkPtr& link)> on_closed;
    };

    ConnectionLimit(std::size_t capacity, Handlers handlers)
        : capacity_(capacity), handlers_(std::move(handlers)) {}

    // Counts the link as the user's if it is new, and as the last to have spoken.
    void note_activity(const LinkPtr& link, uid_t user);
    void forget(const LinkPtr& link);

private:
    using Links = std::list<LinkPtr>;  // the quietest first

    void close_one_of(const Links& links, const LinkPtr& newcomer);

    std::size_t capacity_;
    Handlers handlers_;
    std::map<uid_t, Links> users_;
    std::map<LinkPtr, std::pair<uid_t, Links::iterator>> places_;
};

}  // namespace berth
