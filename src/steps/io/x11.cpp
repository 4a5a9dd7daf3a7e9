#include "steps/io/x11.h"

#include <X11/Xauth.h>
#include <arpa/inet.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <array>
#include <cstdio>
#include <memory>

#include "base/error.h"
#include "os/files.h"
#include "protocol/wire/tcp.h"

namespace berth::steps::x11 {
namespace {

constexpr std::string_view kScheme = "MIT-MAGIC-COOKIE-1";
constexpr std::size_t kVersionLength = 6;
constexpr std::size_t kHeaderLength = 12;
constexpr unsigned short kFamilyInternet = 0;

constexpr std::size_t padded(std::size_t length) { return (length + 3) / 4 * 4; }

unsigned short short_size(std::string_view text) {
    return static_cast<unsigned short>(text.size());
}

std::string look_up_cookie(unsigned short family, const std::string& address, int display) {
    const std::string number = std::to_string(display);
    const std::unique_ptr<Xauth, decltype(&XauDisposeAuth)> found(
        XauGetAuthByAddr(family, short_size(address), address.data(), short_size(number),
                         number.data(), short_size(kScheme), std::string(kScheme).c_str()),
        XauDisposeAuth);
    return found ? std::string(found->data, found->data_length) : "";
}

}  // namespace

std::string find_cookie(const std::string& host, int display) {
    std::array<char, 4> address{};
    if (!host.empty() && inet_pton(AF_INET, numeric_address(host).c_str(), address.data()) == 1) {
        std::string cookie =
            look_up_cookie(kFamilyInternet, {address.data(), address.size()}, display);
        if (!cookie.empty()) return cookie;
    }

    utsname system{};
    uname(&system);
    return look_up_cookie(FamilyLocal, system.nodename, display);
}

void write_authority(const std::string& path, int display, std::string_view cookie) {
    std::string number = std::to_string(display);
    std::string scheme(kScheme);
    std::string data(cookie);
    Xauth entry{.family = FamilyWild,
                .address = number.data(),
                .number_length = short_size(number),
                .number = number.data(),
                .name_length = short_size(scheme),
                .name = scheme.data(),
                .data_length = short_size(data),
                .data = data.data()};

    write_file(path, "");  // so that it is private
    FILE* file = std::fopen(path.c_str(), "wbe");
    if (file == nullptr) fail_errno("write", path);
    const bool written = XauWriteAuth(file, &entry) == 1;
    if (std::fclose(file) != 0 || !written) fail_errno("write", path);
}

std::optional<Greeting> read_greeting(std::string_view bytes) {
    if (bytes.size() < kHeaderLength) return std::nullopt;
    const auto number_at = [&](std::size_t at) {
        const std::size_t first = static_cast<unsigned char>(bytes[at]);
        const std::size_t second = static_cast<unsigned char>(bytes[at + 1]);
        return bytes[0] == 'B' ? (first * 256) + second : (second * 256) + first;
    };

    const std::size_t cookie_at = kHeaderLength + padded(number_at(kVersionLength));
    const std::size_t cookie_length = number_at(kVersionLength + 2);
    const std::size_t length = cookie_at + padded(cookie_length);
    if (bytes.size() < length) return std::nullopt;
    return Greeting{std::string(bytes.substr(0, kVersionLength)),
                    std::string(bytes.substr(cookie_at, cookie_length)), length};
}

std::string make_greeting(std::string_view version, std::string_view cookie) {
    const std::string_view scheme = cookie.empty() ? "" : kScheme;
    std::string bytes(version);
    for (const std::size_t length : {scheme.size(), cookie.size(), std::size_t{0}}) {
        const char high = static_cast<char>(length / 256);
        const char low = static_cast<char>(length % 256);
        bytes += version.starts_with('B') ? std::string{high, low} : std::string{low, high};
    }
    for (const std::string_view part : {scheme, cookie}) {
        bytes += part;
        bytes.resize(padded(bytes.size()));
    }
    return bytes;
}

}  // namespace berth::steps::x11
