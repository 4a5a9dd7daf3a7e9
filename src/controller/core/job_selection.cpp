#include "controller/core/job_selection.h"

#include <algorithm>

#include "base/format.h"

namespace berth::controller {
namespace {

bool lists_or_is_empty(const auto& list, const auto& value) {
    return list.empty() || list.contains(value);
}

// Sorts the ranges. Returns whether each then ends before the next begins.
bool sort_and_test_apart(std::vector<IndexRange>& ranges) {
    std::ranges::sort(ranges, {}, &IndexRange::first);
    const auto overlap = [](const IndexRange& one, const IndexRange& next) {
        return next.first <= one.last;
    };
    return std::ranges::adjacent_find(ranges, overlap) == ranges.end();
}

}  // namespace

IndexSet NamedJobs::tasks() const {
    IndexSet set{ranges};
    if (sort_and_test_apart(set.ranges)) return set;

    std::vector<int> indices = set.list();
    std::ranges::sort(indices);
    indices.erase(std::ranges::unique(indices).begin(), indices.end());
    return IndexSet::of(indices);
}

std::map<JobId, NamedJobs> group_by_id(const std::vector<JobRef>& refs) {
    std::map<JobId, NamedJobs> groups;
    for (const JobRef& ref : refs) {
        NamedJobs& named = groups[ref.id];
        named.is_whole = named.is_whole || ref.tasks.empty();
        std::ranges::copy(ref.tasks.ranges, std::back_inserter(named.ranges));
    }

    // Ranges that overlap are merged index by index.
    constexpr std::int64_t kMostToMerge = 1'000'000;
    std::int64_t to_merge = 0;
    for (auto& [id, named] : groups) {
        if (named.is_whole || sort_and_test_apart(named.ranges)) continue;
        for (const IndexRange& range : named.ranges) to_merge += IndexSet{{range}}.size();
    }
    if (to_merge > kMostToMerge) {
        fail(Code::too_large,
             formatted("the ranges of tasks overlap, and list more than {} tasks", kMostToMerge),
             "name each task once, or name the whole array");
    }
    return groups;
}

JobMatcher::JobMatcher(const JobFilter& filter)
    : users_(filter.users.begin(), filter.users.end()),
      names_(filter.names.begin(), filter.names.end()),
      queues_(filter.queues.begin(), filter.queues.end()),
      accounts_(filter.accounts.begin(), filter.accounts.end()),
      states_(filter.states.begin(), filter.states.end()) {
    for (const std::string& name : filter.names) {
        if (!filter.name_prefixes || !name.ends_with('*')) continue;
        name_prefixes_.insert(name.substr(0, name.size() - 1));
        prefix_lengths_.insert(name.size() - 1);
    }
}

bool JobMatcher::accepts(const User& owner, std::string_view name) const {
    const auto has_prefix = [&](std::size_t length) {
        return length <= name.size() && name_prefixes_.contains(name.substr(0, length));
    };
    return (lists_or_is_empty(users_, owner.name) || users_.contains(std::to_string(owner.uid))) &&
           (lists_or_is_empty(names_, name) || std::ranges::any_of(prefix_lengths_, has_prefix));
}

bool JobMatcher::accepts(JobState state) const { return lists_or_is_empty(states_, state); }

bool JobMatcher::accepts(const BriefJob& brief) const {
    return accepts(brief.owner, brief.name) && lists_or_is_empty(queues_, brief.queue);
}

bool JobMatcher::accepts(const JobView& view) const {
    const JobSpec& spec = view.spec();
    const auto is_listed = [&](const Alternative& other) { return queues_.contains(other.queue); };
    return accepts(view.submission->owner, spec.name) &&
           (lists_or_is_empty(queues_, spec.queue) ||
            std::ranges::any_of(view.submission->alternatives, is_listed)) &&
           lists_or_is_empty(accounts_, spec.account) && accepts(view.job.state);
}

}  // namespace berth::controller
