// Finds, among many sets of one array's tasks, those that may have some given tasks.
//
// A set is filed under its first index, with the other sets whose spans are about as long. A search
// looks back from the wanted tasks only as far as spans of each length can reach. So it meets few
// sets that it does not want, unless their indices interleave with the wanted ones.
#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "base/index_set.h"

namespace berth::controller {

template <class Value>
class TaskIndex {
public:
    // An empty set stands for a whole job or array, which has every task.
    void insert(const IndexSet& tasks, Value value) {
        const Span span = span_of(tasks);
        if (!lasts_) lasts_ = std::make_unique<std::map<Key, int>>();
        lasts_->emplace(Key{scale_of(span), span.first, value}, span.last);
    }
    void erase(const IndexSet& tasks, Value value) {
        const Span span = span_of(tasks);
        if (lasts_) lasts_->erase(Key{scale_of(span), span.first, value});
    }
    bool empty() const { return size() == 0; }
    std::size_t size() const { return lasts_ ? lasts_->size() : 0; }

    // The values, in order, of the sets whose spans overlap the span of `tasks`.
    std::vector<Value> near(const IndexSet& tasks) const {
        if (!lasts_) return {};
        const Span wanted = span_of(tasks);
        std::vector<Value> found;
        for (auto next = lasts_->begin(); next != lasts_->end();) {
            const int scale = std::get<0>(next->first);
            const int reach = 1 << static_cast<unsigned>(scale);
            const auto end = lasts_->lower_bound(Key{scale, wanted.last + 1, Value{}});
            for (auto one = lasts_->lower_bound(Key{scale, wanted.first - reach, Value{}});
                 one != end; ++one) {
                if (one->second >= wanted.first) found.push_back(std::get<2>(one->first));
            }
            next = lasts_->lower_bound(Key{scale + 1, 0, Value{}});
        }
        std::ranges::sort(found);
        return found;
    }

private:
    struct Span {
        int first = 0;
        int last = kMaxIndex;
    };
    using Key = std::tuple<int, int, Value>;  // the span's scale, its first index, and the value

    static Span span_of(const IndexSet& tasks) {
        return tasks.empty() ? Span{} : Span{tasks.first(), tasks.last()};
    }
    static int scale_of(Span span) {
        return static_cast<int>(std::bit_width(static_cast<unsigned>(span.last - span.first)));
    }

    // The last index of each span. It is made when needed, since most submissions are no arrays.
    std::unique_ptr<std::map<Key, int>> lasts_;
};

}  // namespace berth::controller
