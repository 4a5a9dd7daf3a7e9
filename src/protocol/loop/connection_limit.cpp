#include "protocol/loop/connection_limit.h"

#include <algorithm>

#include "protocol/codec/codec.h"
#include "protocol/messages/replies.h"

namespace berth {
namespace {

// Each connection takes some memory, however many descriptors there are.
constexpr std::size_t kMostForOneUser = 2000;

}  // namespace

void ConnectionLimit::note_activity(const LinkPtr& link, uid_t user) {
    Links& own = users_[user];
    if (const auto place = places_.find(link); place != places_.end()) {
        own.splice(own.end(), own, place->second.second);
        return;
    }
    places_[link] = {user, own.insert(own.end(), link)};

    if (own.size() > kMostForOneUser) {
        close_one_of(own, link);
    } else if (places_.size() > capacity_) {
        const auto heaviest = std::ranges::max_element(users_, {}, [&](const auto& one) {
            return std::pair(one.second.size(), one.first != user);
        });
        close_one_of(heaviest->second, link);
    }
}

void ConnectionLimit::close_one_of(const Links& links, const LinkPtr& newcomer) {
    const auto idle = std::ranges::find_if(
        links, [&](const LinkPtr& link) { return link != newcomer && !handlers_.is_busy(link); });
    const LinkPtr victim = idle == links.end() ? links.front() : *idle;

    // This says that no request has had any effect, which is not known of a busy link. Its command
    // treats the closing as a lost reply.
    if (idle != links.end()) {
        victim->send(encode(Reply(Error{.code = Code::try_again,
                                        .message = "too many commands are connected to the cluster",
                                        .fix = "wait for some to end; a job array needs only one",
                                        .cause = Code::too_often})));
    }
    victim->close();
    forget(victim);
    handlers_.on_closed(victim);
}

void ConnectionLimit::forget(const LinkPtr& link) {
    const auto place = places_.extract(link);
    if (!place) return;
    const auto [user, position] = place.mapped();
    Links& own = users_.at(user);
    own.erase(position);
    if (own.empty()) users_.erase(user);
}

}  // namespace berth
