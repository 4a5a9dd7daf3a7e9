// Facts about this host and its users.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace berth {

struct UserInfo {
    std::string name;
    std::string home;
    std::string shell;
};

// A uid with no entry, as in many containers, is named by its number. Fails if the name service
// gives no answer.
UserInfo look_up_user(uid_t uid);
// In a job on an emulated node, the kernel's host name is the node's, and its NIS domain is this
// text followed by the machine's own name.
constexpr std::string_view kEmulatedOn = "emulated-on-";
// The machine's own name, also on an emulated node, and without the domain.
std::string host_name();
std::string host_architecture();
std::string host_glibc();
// 128 random bits, in hexadecimal.
std::string random_token();

}  // namespace berth
