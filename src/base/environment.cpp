#include "base/environment.h"

#include <unistd.h>

#include <cstdlib>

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

std::string variable(const Environment& environment, std::string_view name) {
    const auto found = environment.find(name);
    return found == environment.end() ? "" : found->second;
}

Strings assignments(const Environment& environment) {
    Strings result;
    for (const auto& [name, value] : environment)
        result.emplace_back(name).append("=").append(value);
    return result;
}

}  // namespace berth
