// What a JobFilter asks for, in forms that are quick to test however long its lists are.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "protocol/messages/requests.h"

namespace berth::controller {

// Which jobs of one submission have been named.
struct NamedJobs {
    bool is_whole = false;
    std::vector<IndexRange> ranges;  // of tasks; in any order, and they may overlap

    IndexSet tasks() const;
};

// Gathers the references by their ids. Fails if they would take long to merge.
std::map<JobId, NamedJobs> group_by_id(const std::vector<JobRef>& refs);

// Tests all of a filter but its `jobs` and its times.
class JobMatcher {
public:
    explicit JobMatcher(const JobFilter& filter);

    bool accepts(const JobView& view) const;
    // Tests the owner, the name and the queue alone.
    bool accepts(const BriefJob& brief) const;
    bool accepts(JobState state) const;

private:
    using Names = std::set<std::string, std::less<>>;

    bool accepts(const User& owner, std::string_view name) const;

    Names users_;
    Names names_;
    Names name_prefixes_;
    std::set<std::size_t> prefix_lengths_;
    Names queues_;
    Names accounts_;
    std::set<JobState> states_;
};

}  // namespace berth::controller
