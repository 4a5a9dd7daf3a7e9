// Turns a uid into a Caller, from the name service's remembered answers.
//
// A user may be in hundreds of groups, and only those that the site names matter. So the name
// service is asked for the numbers of those few, and never for the names of a user's groups.
#pragma once

#include <optional>

#include "controller/core/access.h"
#include "controller/server/controller_host.h"
#include "name_service/name_cache.h"

namespace berth::controller {

class Callers {
public:
    Callers(ControllerHost& host, NameCache& names) : host_(host), names_(names) {}

    // Call it whenever the site or the reservations may have changed.
    void note_named_groups(const State& state);
    // The groups among `people` that are not named yet.
    NameCache::Questions new_groups_in(const People& people) const;
    void add_named_groups(const NameCache::Questions& groups);
    const NameCache::Questions& named_groups() const { return named_groups_; }

    // What identify() needs to know. `user` is as `host` knows them, and must be the same user
    // here. An empty `host` is the controller's own, where only the ids matter.
    NameCache::Questions questions_about(const User& user, const std::string& host) const;
    // Empty while any of those questions has never been answered.
    std::optional<Caller> identify(const User& user, const std::string& host) const;
    // The named groups that the account is in, each after an @.
    People groups_of(const NameAnswer& account) const;

private:
    NameAnswer account_of(uid_t uid) const;

    ControllerHost& host_;
    NameCache& names_;
    NameCache::Questions named_groups_;
};

}  // namespace berth::controller
