#include "controller/server/session_clients.h"

#include <algorithm>

namespace berth::controller {

void SessionClients::expect(JobId job, Seconds grace) {
    if (std::ranges::any_of(clients_, [&](const auto& client) { return client.second == job; }))
        return;
    expected_.insert_or_assign(job, loop_.clock().steady() + grace);
    loop_.after(grace, [this, job] {
        const auto found = expected_.find(job);
        if (found == expected_.end() || loop_.clock().steady() < found->second) return;
        expected_.erase(found);
        on_absent_(job);
    });
}

void SessionClients::arrived(const LinkPtr& client, JobId job) {
    clients_[client] = job;
    expected_.erase(job);
}

void SessionClients::left(const LinkPtr& client, Seconds grace) {
    if (const auto entry = clients_.extract(client)) expect(entry.mapped(), grace);
}

}  // namespace berth::controller
