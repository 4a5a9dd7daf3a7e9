// Serves what the dashboard and `berth top` show.
#include "controller/core/finished_search.h"
#include "controller/server/server.h"
#include "protocol/codec/codec.h"

namespace berth::controller {

std::nullopt_t ControllerServer::handle(const Asker& asker, const SubscribeRequest& request) {
    in_stretches_with_schedule(asker, [=, this] {
        const bool has_more = subscriptions_.prepare_for(request);
        if (!has_more) subscriptions_.add(asker.link, asker.caller, request);
        return has_more;
    });
    return kRepliesItself;
}

std::nullopt_t ControllerServer::handle(const Asker& asker, const FinishedRequest& request) {
    const auto search = std::make_shared<FinishedSearch>(state(), asker.caller, request);
    in_stretches(asker, [search, link = asker.link, this] {
        FinishedPage page = search->go_on(state());
        const bool has_more = page.more;
        if (!has_more || !page.jobs.empty())
            commits_.reply_when_safe(link, encode(Reply(std::move(page))));
        return has_more;
    });
    return kRepliesItself;
}

}  // namespace berth::controller
