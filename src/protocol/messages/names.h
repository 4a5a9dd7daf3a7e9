// What a daemon asks its name helpers about users and groups, and what they answer.
#pragma once

#include <sys/types.h>

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace berth {

struct NameQuestion {
    enum class Kind : std::uint8_t { uid, user, group };

    Kind kind = Kind::uid;
    uid_t uid = 0;
    std::string name;  // of a user or a group

    static NameQuestion of_uid(uid_t uid) { return {.uid = uid}; }
    static NameQuestion of_user(std::string name) {
        return {.kind = Kind::user, .name = std::move(name)};
    }
    static NameQuestion of_group(std::string name) {
        return {.kind = Kind::group, .name = std::move(name)};
    }

    friend std::strong_ordering operator<=>(const NameQuestion&, const NameQuestion&) = default;
};

struct NameAnswer {
    enum class Result : std::uint8_t {
        failed,
        source_down,  // what the other sources know follows, but it may not be all
        complete,
    };

    Result result = Result::failed;
    std::string problem;  // unless it is complete

    bool exists = false;
    std::string name;
    uid_t uid = 0;
    gid_t gid = 0;              // a user's primary group, or the group itself
    std::vector<gid_t> groups;  // for a question about a uid; sorted
};

}  // namespace berth
