#include "os/environment.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include "base/utf8.h"
#include "os/files.h"

namespace berth {

Environment own_environment() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const auto [name, value, found] = cut(*entry, '=');
        if (found) environment.emplace(name, value);
    }
    return environment;
}

std::string own_variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

std::string own_command_line() {
    constexpr std::size_t kMostCharacters = 2000;
    std::string line = try_read_file("/proc/self/cmdline").value_or("");
    if (!line.empty()) line.pop_back();
    std::ranges::replace(line, '\0', ' ');
    return std::string(first_characters(line, kMostCharacters));
}

}  // namespace berth
