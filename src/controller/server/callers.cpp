#include "controller/server/callers.h"

#include <algorithm>
#include <set>

#include "base/units.h"
#include "os/account.h"

namespace berth::controller {

void Callers::note_named_groups(const State& state) {
    People people = state.site().everyone_named();
    for (const NodeReservation& reservation : state.reservations())
        std::ranges::copy(reservation.users, std::back_inserter(people));

    named_groups_.clear();
    add_named_groups(new_groups_in(people));
}

NameCache::Questions Callers::new_groups_in(const People& people) const {
    std::set<NameQuestion> groups;
    for (const std::string& name : people) {
        if (name.starts_with('@')) groups.insert(NameQuestion::of_group(name.substr(1)));
    }
    for (const NameQuestion& known : named_groups_) groups.erase(known);
    return {groups.begin(), groups.end()};
}

void Callers::add_named_groups(const NameCache::Questions& groups) {
    std::ranges::copy(groups, std::back_inserter(named_groups_));
}

NameCache::Questions Callers::questions_about(const User& user, const std::string& host) const {
    NameCache::Questions questions = named_groups_;
    questions.push_back(NameQuestion::of_uid(user.uid));
    // Two names may share a uid, so a name that differs is looked up before it is refused.
    if (!host.empty() && names_.find(questions.back()) != nullptr &&
        account_of(user.uid).name != user.name)
        questions.push_back(NameQuestion::of_user(user.name));
    return questions;
}

// A uid with no account, as in many containers, is named by its number and is only in the group
// with that number.
NameAnswer Callers::account_of(uid_t uid) const {
    NameAnswer account = *names_.find(NameQuestion::of_uid(uid));
    if (account.exists) return account;
    account.name = std::to_string(uid);
    account.gid = uid;
    account.groups.assign(1, uid);
    return account;
}

People Callers::groups_of(const NameAnswer& account) const {
    People groups;
    for (const NameQuestion& question : named_groups_) {
        const NameAnswer* group = names_.find(question);
        // A group with no name can be given by its number.
        const std::optional<std::int64_t> gid =
            group != nullptr && group->exists ? group->gid : to_number(question.name);
        if (gid && std::ranges::binary_search(account.groups, *gid))
            groups.push_back("@" + question.name);
    }
    return groups;
}

std::optional<Caller> Callers::identify(const User& user, const std::string& host) const {
    const auto is_unanswered = [&](const NameQuestion& one) { return names_.find(one) == nullptr; };
    if (std::ranges::any_of(questions_about(user, host), is_unanswered)) return std::nullopt;

    const NameAnswer account = account_of(user.uid);
    if (!host.empty() && account.name != user.name) {
        const NameAnswer& namesake = *names_.find(NameQuestion::of_user(user.name));
        if (!namesake.exists) fail_different_user(user, host, std::nullopt);
        if (namesake.uid != user.uid) fail_different_user(user, host, namesake.uid);
    }

    // This host's kernel is trusted for the group. Another host is trusted only if the group is one
    // of the user's own.
    const bool is_theirs = host.empty() || std::ranges::binary_search(account.groups, user.gid);
    Caller caller{
        .user = {.uid = user.uid, .gid = is_theirs ? user.gid : account.gid, .name = account.name},
        .identities = groups_of(account),
        .host = host};
    caller.identities.insert(caller.identities.begin(), account.name);

    // Some name services deny every user while they are down. So a uid that has had a name is never
    // taken for one that has none, which would escape that name's limits and bills.
    if (!account.exists && user.uid != host_.owner()) {
        caller.has_lost_account =
            account.result != NameAnswer::Result::complete ||
            host_.store().owner_name(user.uid).value_or(account.name) != account.name;
    }
    return caller;
}

}  // namespace berth::controller
