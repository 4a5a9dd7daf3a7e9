#include "os/system.h"

#include <gnu/libc-version.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include <array>
#include <cstdint>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"

namespace berth {

UserInfo look_up_user(uid_t uid) {
    passwd entry{};
    passwd* found = nullptr;
    std::string buffer(16384, '\0');
    getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
    if (found == nullptr) return {std::to_string(uid), "/", "/bin/sh"};
    return {entry.pw_name, entry.pw_dir, entry.pw_shell};
}

std::string host_name() {
    utsname system{};
    uname(&system);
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
