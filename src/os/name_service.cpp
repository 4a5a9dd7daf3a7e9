#include "os/name_service.h"

#include <grp.h>
#include <pwd.h>

#include "base/error.h"
#include "base/format.h"
#include "os/system.h"

namespace berth {
namespace {

PasswdEntry copy_of(const passwd& entry) {
    return {.name = entry.pw_name,
            .uid = entry.pw_uid,
            .gid = entry.pw_gid,
            .home = entry.pw_dir,
            .shell = entry.pw_shell};
}

GroupEntry copy_of(const group& entry) { return {.name = entry.gr_name, .gid = entry.gr_gid}; }

// Calls getpwuid_r or one of its relatives.
template <class Key, class Raw>
auto call_with_buffer(int (*function)(Key, Raw*, char*, std::size_t, Raw**), Key key) {
    // A group's entry lists every member, so it may be large.
    constexpr std::size_t kLargestEntry = std::size_t{64} << 20U;
    Raw raw{};
    Raw* found = nullptr;
    LookUp<decltype(copy_of(raw))> result{.error = ERANGE};
    std::string buffer;
    for (std::size_t size = 16384; result.error == ERANGE && size <= kLargestEntry; size *= 4) {
        buffer.resize(size);
        result.error = function(key, &raw, buffer.data(), buffer.size(), &found);
    }
    if (result.error == 0 && found != nullptr) result.entry = copy_of(raw);
    return result;
}

}  // namespace

LookUp<PasswdEntry> passwd_entry(uid_t uid) { return call_with_buffer(getpwuid_r, uid); }

LookUp<PasswdEntry> passwd_entry(const std::string& name) {
    return call_with_buffer(getpwnam_r, name.c_str());
}

LookUp<GroupEntry> group_entry(gid_t gid) { return call_with_buffer(getgrgid_r, gid); }

LookUp<GroupEntry> group_entry(const std::string& name) {
    return call_with_buffer(getgrnam_r, name.c_str());
}

LookUp<std::vector<gid_t>> group_list(const std::string& user, gid_t primary) {
    std::vector<gid_t> groups(1024);
    for (;;) {
        auto count = static_cast<int>(groups.size());
        const bool fits = getgrouplist(user.c_str(), primary, groups.data(), &count) >= 0;
        if (!fits && count <= std::ssize(groups)) return {.error = EIO};
        groups.resize(static_cast<std::size_t>(count));
        if (fits) break;
    }

    // getgrouplist() passes over a source that fails, and says nothing. A group that no source has
    // is asked of them all, and that call does report a failure.
    constexpr gid_t kUnusedGid = 0x7FFF'FFFE;
    const LookUp<GroupEntry> probe = group_entry(kUnusedGid);
    if (probe.has_failed()) return {.error = probe.error};
    return {.entry = std::move(groups), .error = probe.error};
}

void fail_look_up(const std::string& subject, int error) {
    fail(Code::system,
         formatted("the name service of {} gives no answer about {}: {}", host_name(), subject,
                   errno_text(error)),
         "try again later, or ask the administrator to check LDAP, sssd or nslcd there");
}

}  // namespace berth
