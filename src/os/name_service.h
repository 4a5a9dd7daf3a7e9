// Asks the C library about users and groups. It may ask a server in turn, so each of these can take
// minutes, and no event loop may call them. name_service/name_cache.h is for event loops.
#pragma once

#include <sys/types.h>

#include <cerrno>
#include <optional>
#include <string>
#include <vector>

namespace berth {

// There are three results: an entry, no entry, and no answer.
template <class Entry>
struct LookUp {
    std::optional<Entry> entry;
    int error = 0;  // an errno

    // One of the sources in nsswitch.conf is not running. That is how nslcd's outages show, but
    // also the lasting state of many hosts that list sssd and never start it.
    bool is_source_down() const { return error == ENOENT || error == ESRCH; }
    bool has_failed() const { return error != 0 && !is_source_down(); }
};

struct PasswdEntry {
    std::string name;
    uid_t uid = 0;
    gid_t gid = 0;
    std::string home;
    std::string shell;
};

struct GroupEntry {
    std::string name;
    gid_t gid = 0;
};

LookUp<PasswdEntry> passwd_entry(uid_t uid);
LookUp<PasswdEntry> passwd_entry(const std::string& name);
LookUp<GroupEntry> group_entry(gid_t gid);
LookUp<GroupEntry> group_entry(const std::string& name);
// The primary group and the others.
LookUp<std::vector<gid_t>> group_list(const std::string& user, gid_t primary);

// `subject` is, for instance, "the user 'alice'".
[[noreturn]] void fail_look_up(const std::string& subject, int error);

template <class Entry>
std::optional<Entry> entry_or_fail(LookUp<Entry> result, const std::string& subject) {
    if (result.has_failed()) fail_look_up(subject, result.error);
    return std::move(result.entry);
}

}  // namespace berth
