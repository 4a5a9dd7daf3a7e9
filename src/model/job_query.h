// What the dashboard and `berth top` filter jobs by.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.h"

namespace berth {

// What is left empty accepts everything.
struct JobQuery {
    Strings users;
    Strings queues;
    std::vector<JobState> states;
    // Each must be part of the job's id, name, user, queue, state or nodes, in any case.
    Strings words;
    std::string node;  // that the job runs on, or ran on
    std::optional<JobRef> job;
    bool awaits_approval = false;
};

// What a query reads of a job. A long queue can give this without unpacking any request.
struct SearchedJob {
    const Job& job;
    std::string_view user;
    std::string_view name;
    std::string_view queue;
    bool awaits_approval = false;
};

// Refuses a query that is too long to test against every job.
void check_query(const JobQuery& query);

// A query in a form that is quick to test, however long its lists are.
class QueryMatcher {
public:
    explicit QueryMatcher(JobQuery query);

    const JobQuery& query() const { return query_; }
    bool matches(const SearchedJob& searched) const;
    bool matches(const JobView& view) const;

private:
    JobQuery query_;  // with its lists sorted
};

// The state as tables show it: "held", "suspended", "out of memory".
std::string state_word(const Job& job);
// Whether the text has the word in it, in any case.
bool mentions(std::string_view text, std::string_view word);

}  // namespace berth
