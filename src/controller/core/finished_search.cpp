#include "controller/core/finished_search.h"

#include <algorithm>

#include "controller/core/publisher.h"

namespace berth::controller {
namespace {

// Whether the store can look for the word without decoding a job. It cannot for a state, or for the
// punctuation of a set of tasks.
bool is_usable_hint(const std::string& word) {
    for (auto state = static_cast<int>(JobState::completed);
         state <= static_cast<int>(JobState::ended); ++state) {
        if (mentions(state_word({.state = static_cast<JobState>(state)}), word)) return false;
    }
    return std::ranges::any_of(word, is_letter) || std::ranges::all_of(word, is_digit);
}

// Text that the stored records of every job that the query picks must have.
Strings hints_for(const JobQuery& query) {
    Strings hints;
    std::ranges::copy_if(query.words, std::back_inserter(hints), is_usable_hint);
    if (query.users.size() == 1) hints.push_back(query.users.front());
    if (query.queues.size() == 1) hints.push_back(query.queues.front());
    if (!query.node.empty()) hints.push_back(query.node);
    return hints;
}

}  // namespace

FinishedSearch::FinishedSearch(State& state, Caller caller, FinishedRequest request)
    : caller_(std::move(caller)), request_(std::move(request)), matcher_(request_.page.query) {
    check_page_request(request_.page);
    const JobQuery& query = request_.page.query;
    if (query.job) named_.emplace(state, JobFilter{.jobs = {*query.job}});
    hints_ = hints_for(query);
}

FinishedPage FinishedSearch::go_on(State& state) {
    std::vector<JobView> views;
    const bool has_more = read_stretch(state, views);
    // Before the test, or a private name could be guessed letter by letter.
    hide_private_parts(state, caller_, views);

    const PageRequest& wanted = request_.page;
    const std::int64_t end = std::int64_t{wanted.offset} + wanted.limit;
    FinishedPage page;
    for (JobView& view : views) {
        if (!matcher_.matches(view)) continue;
        tasks_ += view.job.size();
        if (total_ >= wanted.offset && total_ < end) page.jobs.push_back(std::move(view));
        ++total_;
    }

    page.total = total_;
    page.tasks = tasks_;
    page.more = has_more && (request_.counts_all || total_ <= end);
    return page;
}

bool FinishedSearch::read_stretch(State& state, std::vector<JobView>& views) {
    if (named_) {
        return named_->go_on(state, [&](JobView view) {
            if (view.job.outcome && view.job.outcome->at >= request_.since)
                views.push_back(std::move(view));
        });
    }

    FinishedBatch batch = state.ledger().finished_jobs(request_.since, unread_before_, hints_);
    for (JobView& view : batch.jobs) views.push_back(with_own_submission(std::move(view)));
    if (batch.last_read) unread_before_ = *batch.last_read;
    return batch.last_read.has_value();
}

}  // namespace berth::controller
