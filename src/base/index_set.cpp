#include "base/index_set.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace berth {
namespace {

int size_of(const IndexRange& range) { return ((range.last - range.first) / range.step) + 1; }

IndexRange parse_range(std::string_view text) {
    const auto [span, step_text, stepped] = cut(text, ':');
    const auto [from, to, ranged] = cut(span, '-');
    const auto first = to_number(trim(from));
    const auto last = ranged ? to_number(trim(to)) : first;
    const auto step = stepped ? to_number(trim(step_text)) : 1;

    const auto refuse = [&](std::string_view problem, std::string fix) {
        return Error{.code = Code::bad_value,
                     .message = formatted("{} {}", in_quotes(text), problem),
                     .fix = std::move(fix)};
    };
    if (!first || !last || !step || *step == 0 || (stepped && !ranged)) {
        fail(refuse("is not a range of indices", "write it like 7, 1-10 or 1-10:2"));
    }
    if (*last < *first) fail(refuse("runs backwards", formatted("write {}-{}", *last, *first)));
    if (*last > kMaxIndex) {
        fail(refuse("goes past the largest index", formatted("stay within 0-{}", kMaxIndex)));
    }

    const auto end = *last - ((*last - *first) % *step);
    return {static_cast<int>(*first), static_cast<int>(end),
            end == *first ? 1 : static_cast<int>(*step)};
}

IndexRange range_of(int first, int last, int step) {
    return {first, last, first == last ? 1 : step};
}

// The members that two ranges share, which are evenly spaced too.
std::optional<IndexRange> common_part(IndexRange fine, IndexRange coarse) {
    if (fine.step > coarse.step) std::swap(fine, coarse);
    const int least = std::max(fine.first, coarse.first);
    const int most = std::min(fine.last, coarse.last);
    const std::int64_t step = std::lcm<std::int64_t>(fine.step, coarse.step);

    // If the ranges share any member, the first is within one such step.
    int first = coarse.first + (divide_up(least - coarse.first, coarse.step) * coarse.step);
    const std::int64_t give_up = std::min<std::int64_t>(most + 1, first + step);
    while (first < give_up && (first - fine.first) % fine.step != 0) first += coarse.step;
    if (first >= give_up) return std::nullopt;

    const auto last = static_cast<int>(first + ((most - first) / step * step));
    return range_of(first, last, static_cast<int>(step));
}

// Visits, in order, what `range` shares with each range of `set`.
template <class Visit>
void each_common_part(const IndexRange& range, const IndexSet& set, const Visit& visit) {
    auto other = std::ranges::lower_bound(set.ranges, range.first, {}, &IndexRange::last);
    for (; other != set.ranges.end() && other->first <= range.last; ++other) {
        if (const auto common = common_part(range, *other)) visit(*common);
    }
}

// How many ranges add_gaps() adds.
int count_gaps(int step, const IndexRange& taken) {
    if (taken.first == taken.last || taken.step == step) return 0;
    return taken.step == 2 * step ? 1 : size_of(taken) - 1;
}

// Adds what is left between the members of `taken`, of a range with this step.
void add_gaps(int step, const IndexRange& taken, IndexSet& rest) {
    const int gaps = count_gaps(step, taken);
    if (gaps == 0) return;
    if (taken.step == 2 * step) {
        rest.ranges.push_back(range_of(taken.first + step, taken.last - step, taken.step));
        return;
    }
    for (int index = taken.first; index < taken.last; index += taken.step)
        rest.ranges.push_back(range_of(index + step, index + taken.step - step, step));
}

// Steps can leave a set in more pieces than a person would write. A small one is written anew.
IndexSet tidied(IndexSet set, const IndexSet& operand) {
    constexpr int kSmall = 200;
    const auto has_step = [](const IndexRange& range) { return range.step > 1; };
    const bool is_worth_it = set.ranges.size() > 1 && std::ssize(set.ranges) <= kSmall &&
                             set.size() <= kSmall && std::ranges::any_of(operand.ranges, has_step);
    if (is_worth_it) return IndexSet::of(set.list());
    return set;
}

}  // namespace

IndexSet IndexSet::parse(std::string_view text) {
    IndexSet set;
    std::int64_t total = 0;
    for (const auto part : split(text, ",")) {
        set.ranges.push_back(parse_range(part));
        total += size_of(set.ranges.back());
    }
    if (set.ranges.size() == 1) return set;
    if (total > kMaxIndex + 1) {
        fail(Code::too_large, formatted("{} lists {} indices", in_quotes(text), total),
             formatted("list at most {}", kMaxIndex + 1));
    }

    return of_any(set.list());
}

IndexSet IndexSet::of_any(std::vector<int> indices) {
    std::ranges::sort(indices);
    indices.erase(std::ranges::unique(indices).begin(), indices.end());
    return of(indices);
}

IndexSet IndexSet::of(const std::vector<int>& ascending) {
    IndexSet set;
    for (std::size_t from = 0; from < ascending.size();) {
        std::size_t to = std::min(from + 1, ascending.size() - 1);
        const int step = std::max(ascending[to] - ascending[from], 1);
        while (to + 1 < ascending.size() && ascending[to + 1] - ascending[to] == step) ++to;
        if (step > 1 && to - from < 2) to = from;  // two scattered indices are no pattern
        set.ranges.push_back({ascending[from], ascending[to], to == from ? 1 : step});
        from = to + 1;
    }
    return set;
}

int IndexSet::size() const {
    int total = 0;
    for (const auto& range : ranges) total += size_of(range);
    return total;
}

bool IndexSet::contains(int index) const {
    const auto range = std::ranges::lower_bound(ranges, index, {}, &IndexRange::last);
    return range != ranges.end() && index >= range->first &&
           (index - range->first) % range->step == 0;
}

bool IndexSet::well_formed() const {
    int floor = 0;
    for (const auto& [from, to, step] : ranges) {
        if (from < floor || to < from || to > kMaxIndex || step < 1 || step > kMaxIndex) {
            return false;
        }
        if ((to - from) % step != 0) return false;
        floor = to + 1;
    }
    return true;
}

std::vector<int> IndexSet::list() const {
    std::vector<int> indices;
    for (const auto& [from, to, step] : ranges) {
        for (int index = from; index <= to; index += step) indices.push_back(index);
    }
    return indices;
}

std::string IndexSet::text() const {
    Strings parts;
    for (const auto& [from, to, step] : ranges) {
        std::string part = std::to_string(from);
        if (to > from) part += formatted("-{}", to);
        if (to > from && step > 1) part += formatted(":{}", step);
        parts.push_back(std::move(part));
    }
    return join(parts, ",");
}

IndexSet IndexSet::shared_with(const IndexSet& other) const {
    if (other.ranges.size() < ranges.size()) return other.shared_with(*this);
    IndexSet shared;
    for (const IndexRange& range : ranges) {
        each_common_part(range, other,
                         [&](const IndexRange& common) { shared.ranges.push_back(common); });
    }
    return shared;
}

IndexSet IndexSet::without(const IndexSet& other) const {
    IndexSet rest;
    rest.ranges.reserve(ranges.size());
    for (const IndexRange& range : ranges) {
        int next = range.first;
        each_common_part(range, other, [&](const IndexRange& taken) {
            if (next < taken.first)
                rest.ranges.push_back(range_of(next, taken.first - range.step, range.step));
            add_gaps(range.step, taken, rest);
            next = taken.last + range.step;
        });
        if (next <= range.last) rest.ranges.push_back(range_of(next, range.last, range.step));
    }
    return tidied(std::move(rest), other);
}

void IndexSet::remove(const IndexSet& other) {
    if (other.empty()) return;
    const auto from = std::ranges::lower_bound(ranges, other.first(), {}, &IndexRange::last);
    const auto to = std::ranges::upper_bound(ranges, other.last(), {}, &IndexRange::first);
    const IndexSet rest = IndexSet{{from, to}}.without(other);
    ranges.insert(ranges.erase(from, to), rest.ranges.begin(), rest.ranges.end());
}

IndexSet IndexSet::without_each(std::vector<IndexRange> taken) const {
    std::ranges::sort(taken, {}, &IndexRange::first);
    IndexSet rest = *this;
    // Ranges that interleave cannot be in one set, so they wait for a later round.
    while (!taken.empty() && !rest.empty()) {
        IndexSet round;
        for (const IndexRange& range : std::exchange(taken, {})) {
            const bool follows = round.empty() || range.first > round.last();
            (follows ? round.ranges : taken).push_back(range);
        }
        rest = rest.without(round);
    }
    return rest;
}

std::int64_t IndexSet::ranges_gained_without(const IndexSet& other) const {
    std::int64_t gained = 0;
    for (const IndexRange& taken : shared_with(other).ranges) {
        const auto range = std::ranges::lower_bound(ranges, taken.first, {}, &IndexRange::last);
        gained += count_gaps(range->step, taken) - 1;
        if (range->first < taken.first) ++gained;
        if (taken.last < range->last) ++gained;
    }
    return gained;
}

}  // namespace berth
