#include "base/index_set.h"

#include <algorithm>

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

// Adds the members of `set` from `least` to `most` to the end of `kept`.
void add_between(const IndexSet& set, int least, int most, IndexSet& kept) {
    auto range = std::ranges::lower_bound(set.ranges, least, {}, &IndexRange::last);
    for (; range != set.ranges.end() && range->first <= most; ++range) {
        const auto [from, to, step] = *range;
        const int first = from + (divide_up(std::max(least - from, 0), step) * step);
        const int last = from + ((std::min(most, to) - from) / step * step);
        if (first <= last) kept.ranges.push_back({first, last, first == last ? 1 : step});
    }
}

bool has_no_steps(const IndexSet& set) {
    return std::ranges::all_of(set.ranges, [](const IndexRange& range) { return range.step == 1; });
}

// Tests every index of `set`, which is only needed when `other` has steps.
IndexSet filtered(const IndexSet& set, const IndexSet& other, bool keep_members) {
    std::vector<int> kept = set.list();
    std::erase_if(kept, [&](int index) { return other.contains(index) != keep_members; });
    return IndexSet::of(kept);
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

    std::vector<int> indices = set.list();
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
    if (!has_no_steps(other)) {
        return has_no_steps(*this) ? other.shared_with(*this) : filtered(other, *this, true);
    }
    IndexSet shared;
    for (const IndexRange& range : other.ranges)
        add_between(*this, range.first, range.last, shared);
    return shared;
}

IndexSet IndexSet::without(const IndexSet& other) const {
    if (!has_no_steps(other)) return filtered(*this, other, false);
    IndexSet rest;
    int next = 0;
    for (const IndexRange& range : other.ranges) {
        add_between(*this, next, range.first - 1, rest);
        next = range.last + 1;
    }
    add_between(*this, next, kMaxIndex, rest);
    return rest;
}

}  // namespace berth
