#include "base/suggest.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/format.h"

namespace berth {

std::size_t edit_distance(std::string_view left, std::string_view right) {
    constexpr std::size_t kLongestName = 64;
    const std::string a = lower(left.substr(0, kLongestName));
    const std::string b = lower(right.substr(0, kLongestName));

    std::vector<std::size_t> older(b.size() + 1);
    std::vector<std::size_t> last(b.size() + 1);
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(last.begin(), last.end(), std::size_t{0});
    for (std::size_t i = 1; i <= a.size(); ++i) {
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const std::size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
            row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                row[j] = std::min(row[j], older[j - 2] + 1);
            }
        }
        older.swap(last);
        last.swap(row);
    }
    return last.back();
}

std::string nearest(std::string_view word, const Strings& candidates) {
    std::string best;
    std::size_t best_distance = std::clamp<std::size_t>((word.size() + 1) / 3, 1, 3) + 1;
    for (const auto& candidate : candidates) {
        const std::size_t distance = edit_distance(word, candidate);
        if (distance < best_distance && distance < word.size()) {
            best = candidate;
            best_distance = distance;
        }
    }
    return best;
}

std::string suggestion(std::string_view word, const Strings& candidates) {
    constexpr std::size_t kMostListed = 12;
    if (const auto best = nearest(word, candidates); !best.empty()) {
        return formatted("did you mean '{}'?", best);
    }
    if (candidates.empty()) return "remove it";

    Strings listed = candidates;
    if (listed.size() > kMostListed) {
        listed.resize(kMostListed);
        listed.emplace_back("...");
    }
    return formatted("use {}{}", listed.size() > 1 ? "one of: " : "", join(listed, ", "));
}

void require_one_of(std::string_view word, const Strings& choices, std::string_view what) {
    if (is_among(word, choices)) return;
    fail(Code::bad_value, formatted("{} is not {}", in_quotes(word), what),
         suggestion(word, choices));
}

}  // namespace berth
