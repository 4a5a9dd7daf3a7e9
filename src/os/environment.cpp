#include "os/environment.h"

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

}  // namespace berth
