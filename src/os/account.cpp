#include "os/account.h"

#include <grp.h>
#include <poll.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "os/fd.h"
#include "os/name_service.h"
#include "os/process.h"
#include "os/system.h"

namespace berth {

std::optional<User> find_user(const std::string& name) {
    const auto entry = entry_or_fail(passwd_entry(name), "the user " + in_quotes(name));
    if (!entry) return std::nullopt;
    return User{.uid = entry->uid, .gid = entry->gid, .name = entry->name};
}

bool has_group(const std::string& name) {
    return entry_or_fail(group_entry(name), "the group " + in_quotes(name)).has_value();
}

std::vector<gid_t> groups_of(const User& user) {
    const gid_t primary = find_user(user.name).value_or(user).gid;
    return entry_or_fail(group_list(user.name, primary), "the groups of " + in_quotes(user.name))
        .value_or(std::vector{primary});
}

std::string group_name(gid_t gid) {
    const auto entry = group_entry(gid).entry;
    return entry ? entry->name : std::to_string(gid);
}

std::vector<std::string> identities_of(const User& user) {
    std::vector<std::string> identities{user.name};
    for (const gid_t group : groups_of(user)) identities.push_back("@" + group_name(group));
    return identities;
}

void fail_different_user(const User& user, std::string_view there, std::optional<uid_t> uid_here) {
    fail(
        Code::denied,
        formatted("the user {} has uid {} on {}, but {} on {}", in_quotes(user.name), user.uid,
                  there, uid_here ? formatted("uid {}", *uid_here) : "does not exist", host_name()),
        "ask the administrator to give that user the same uid on every host");
}

void require_same_user(const User& user, std::string_view there) {
    const auto here = find_user(user.name);
    if (here ? here->uid == user.uid : look_up_user(user.uid).name == user.name) return;
    fail_different_user(user, there, here ? std::optional(here->uid) : std::nullopt);
}

void become(const User& user, std::optional<gid_t> group) {
    if (user.uid == geteuid() && (!group || user.uid != 0)) return;
    const std::vector<gid_t> groups = groups_of(user);
    if (setgroups(groups.size(), groups.data()) != 0 || setgid(group.value_or(user.gid)) != 0 ||
        setuid(user.uid) != 0) {
        fail_errno("become the user", user.name);
    }
}

void run_as(const User& user, Millis timeout, const std::function<void()>& action) {
    Pipe done = make_pipe();
    fork_to_run("berth-errand", {done.write.get()}, [&] {
        become(user);
        action();
        return 0;
    });
    done.write = {};
    pollfd ended{done.read.get(), POLLIN};
    poll(&ended, 1, static_cast<int>(timeout.count()));
}

}  // namespace berth
