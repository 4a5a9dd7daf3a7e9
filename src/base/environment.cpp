#include "base/environment.h"

namespace berth {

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
