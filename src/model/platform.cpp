#include "model/platform.h"

#include <algorithm>

#include "base/units.h"

namespace berth {

bool is_older(std::string_view version, std::string_view other) {
    const auto numbers = [](std::string_view text) {
        std::vector<std::int64_t> found;
        for (const auto& part : items(text.substr(0, text.find_first_not_of("0123456789.")), "."))
            found.push_back(to_number(part).value_or(0));
        while (!found.empty() && found.back() == 0) found.pop_back();
        return found;
    };
    return numbers(version) < numbers(other);
}

}  // namespace berth
