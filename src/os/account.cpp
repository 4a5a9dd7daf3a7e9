#include "os/account.h"

#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "os/fd.h"
#include "os/process.h"
#include "os/system.h"

namespace berth {

std::optional<User> find_user(const std::string& name) {
    passwd entry{};
    passwd* found = nullptr;
    std::string buffer(16384, '\0');
    getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
    if (found == nullptr) return std::nullopt;
    return User{entry.pw_uid, entry.pw_gid, entry.pw_name};
}

std::vector<gid_t> groups_of(const User& user) {
    const gid_t primary = find_user(user.name).value_or(user).gid;
    int count = 64;
    std::vector<gid_t> groups;
    do {
        groups.resize(static_cast<std::size_t>(count));
    } while (getgrouplist(user.name.c_str(), primary, groups.data(), &count) < 0);
    groups.resize(static_cast<std::size_t>(count));
    return groups;
}

std::string group_name(gid_t gid) {
    group entry{};
    group* found = nullptr;
    std::string buffer(4096, '\0');
    // The entry lists every member, so it may be large.
    while (getgrgid_r(gid, &entry, buffer.data(), buffer.size(), &found) == ERANGE) {
        buffer.resize(buffer.size() * 4);
    }
    return found == nullptr ? std::to_string(gid) : entry.gr_name;
}

std::vector<std::string> identities_of(const User& user) {
    std::vector<std::string> identities{user.name};
    for (const gid_t group : groups_of(user)) identities.push_back("@" + group_name(group));
    return identities;
}

void require_same_user(const User& user, std::string_view there) {
    const auto here = find_user(user.name);
    if (here ? here->uid == user.uid : look_up_user(user.uid).name == user.name) return;
    fail(Code::denied,
         formatted("the user {} has uid {} on {}, but {} on {}", in_quotes(user.name), user.uid,
                   there, here ? formatted("uid {}", here->uid) : "does not exist", host_name()),
         "ask the administrator to give that user the same uid on every host");
}

void become(const User& user) {
    if (user.uid == geteuid()) return;
    const std::vector<gid_t> groups = groups_of(user);
    if (setgroups(groups.size(), groups.data()) != 0 || setgid(user.gid) != 0 ||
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
