#include "os/system.h"

#include <gnu/libc-version.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include <array>
#include <cstdint>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "os/name_service.h"

namespace berth {

UserInfo look_up_user(uid_t uid) {
    const auto entry = entry_or_fail(passwd_entry(uid), formatted("uid {}", uid));
    if (!entry) return {.name = std::to_string(uid), .home = "/", .shell = "/bin/sh"};
    return {.name = entry->name, .home = entry->home, .shell = entry->shell};
}

std::string host_name() {
    utsname system{};
    uname(&system);
    const std::string_view domain = std::data(system.domainname);
    if (domain.starts_with(kEmulatedOn)) return std::string(domain.substr(kEmulatedOn.size()));

    const std::string_view name = cut(system.nodename, '.').before;
    return std::string(name.empty() ? "localhost" : name);
}

std::string host_architecture() {
    utsname system{};
    uname(&system);
    return std::data(system.machine);
}

std::string host_glibc() { return gnu_get_libc_version(); }

std::string random_token() {
    std::array<std::uint64_t, 2> bits{};
    if (getrandom(bits.data(), sizeof bits, 0) < 0) fail_errno("get random bytes");
    return formatted("{:016x}{:016x}", bits[0], bits[1]);
}

}  // namespace berth
