#include "controller/server/callers.h"

#include <algorithm>

#include "os/account.h"
#include "os/system.h"

namespace berth::controller {

const Callers::Known& Callers::look_up(const User& user) {
    constexpr Seconds kMemory{10};
    if (fresh_until_.passed()) {
        known_.clear();
        fresh_until_ = Deadline(kMemory);
    }

    const auto [entry, is_new] = known_.try_emplace(user.uid);
    Known& known = entry->second;
    if (!is_new) return known;

    known.name = look_up_user(user.uid).name;
    // A uid that the user database lacks is only in the group with the same number.
    const User listed = find_user(known.name).value_or(User{user.uid, user.uid, known.name});
    known.primary_group = listed.gid;
    known.groups = groups_of(listed);
    known.identities = identities_of(listed);
    return known;
}

Caller Callers::identify(const User& user, const std::string& host) {
    const Known& known = look_up(user);
    if (!host.empty() && known.name != user.name) require_same_user(user, host);
    // This host's kernel is trusted for the group. Another host is trusted only if the group is one
    // of the user's own.
    const bool is_theirs =
        host.empty() || std::ranges::find(known.groups, user.gid) != known.groups.end();
    return {
        {user.uid, is_theirs ? user.gid : known.primary_group, known.name}, known.identities, host};
}

}  // namespace berth::controller
