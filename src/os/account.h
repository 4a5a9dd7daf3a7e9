// Users and their groups, and acting as one of them. Each look-up may be slow, and fails with
// Code::system if the name service gives no answer.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/user.h"

namespace berth {

std::optional<User> find_user(const std::string& name);
bool has_group(const std::string& name);
// The primary group and the others.
std::vector<gid_t> groups_of(const User& user);
// The number, if the name cannot be found for any reason.
std::string group_name(gid_t gid);
// The user's name, and the name of each of their groups after an @.
std::vector<std::string> identities_of(const User& user);
// Fails unless `user`, who is from the host `there`, has the same name and uid on this host.
void require_same_user(const User& user, std::string_view there);
[[noreturn]] void fail_different_user(const User& user, std::string_view there,
                                      std::optional<uid_t> uid_here);

// Takes the user's ids and groups, irreversibly. Does nothing if this process is that user already.
// `group` takes the place of the primary group, which stays among the others.
void become(const User& user, std::optional<gid_t> group = std::nullopt);
// Runs `action` as the user, in a child, which is left to finish by itself if it takes longer than
// `timeout`.
void run_as(const User& user, Millis timeout, const std::function<void()>& action);

}  // namespace berth
