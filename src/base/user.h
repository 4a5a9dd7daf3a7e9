// A user as one host knows them. Across hosts, the name and the uid must agree.
#pragma once

#include <sys/types.h>

#include <string>

namespace berth {

struct User {
    uid_t uid = 0;
    gid_t gid = 0;
    std::string name;
};

}  // namespace berth
