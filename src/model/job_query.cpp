#include "model/job_query.h"

#include <algorithm>

#include "base/format.h"

namespace berth {
namespace {

char lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

template <class Value, class List>
bool is_listed_or_any(const Value& value, const List& sorted) {
    return sorted.empty() || std::binary_search(sorted.begin(), sorted.end(), value);
}

bool could_be_in_id(std::string_view word) {
    return word.find_first_not_of("0123456789_[]-,:") == std::string_view::npos;
}

bool has_in_id(const Job& job, std::string_view word) {
    return contains(job.tasks.empty() ? std::to_string(job.submission) : job.ref().text(), word);
}

bool has_word(const SearchedJob& searched, std::string_view word) {
    const Job& job = searched.job;
    if (mentions(searched.name, word) || mentions(searched.user, word)) return true;
    if (mentions(searched.queue, word)) return true;
    if (could_be_in_id(word) ? has_in_id(job, word) : mentions(state_word(job), word)) return true;
    return std::ranges::any_of(job.attempt.allocation, [&](const NodeAllocation& held) {
        return mentions(held.node, word);
    });
}

}  // namespace

void check_query(const JobQuery& query) {
    constexpr std::size_t kMostWords = 16;
    constexpr std::size_t kMostNames = 1000;
    if (query.words.size() > kMostWords)
        fail(Code::too_large, formatted("a search has at most {} words", kMostWords), "use fewer");
    if (std::max({query.users.size(), query.queues.size(), query.states.size()}) > kMostNames) {
        fail(Code::too_large,
             formatted("a filter lists at most {} users, queues or states", kMostNames),
             "ask for them in several requests");
    }
}

QueryMatcher::QueryMatcher(JobQuery query) : query_(std::move(query)) {
    std::ranges::sort(query_.users);
    std::ranges::sort(query_.queues);
    std::ranges::sort(query_.states);
}

bool QueryMatcher::matches(const SearchedJob& searched) const {
    const JobQuery& query = query_;
    const Job& job = searched.job;
    if (!is_listed_or_any(searched.user, query.users)) return false;
    if (!is_listed_or_any(searched.queue, query.queues)) return false;
    if (query.awaits_approval && !searched.awaits_approval) return false;
    if (query.job && !job.matches(*query.job)) return false;
    if (!is_listed_or_any(job.state, query.states)) return false;
    if (!query.node.empty() &&
        std::ranges::count(job.attempt.allocation, query.node, &NodeAllocation::node) == 0)
        return false;
    return std::ranges::all_of(query.words,
                               [&](const std::string& word) { return has_word(searched, word); });
}

bool QueryMatcher::matches(const JobView& view) const {
    return matches({.job = view.job,
                    .user = view.submission->owner.name,
                    .name = view.spec().name,
                    .queue = view.spec().queue,
                    .awaits_approval = !view.submission->awaited.empty()});
}

std::string state_word(const Job& job) {
    if (job.is_suspended()) return "suspended";
    if (job.state == JobState::pending) return job.held ? "held" : "pending";
    return replaced(name_of(job.state), "_", " ");
}

bool mentions(std::string_view text, std::string_view word) {
    const auto is_same = [](char one, char other) { return lower_case(one) == lower_case(other); };
    return word.empty() || !std::ranges::search(text, word, is_same).empty();
}

}  // namespace berth
