#include "controller/scheduler/queue_order.h"

#include <algorithm>
#include <tuple>

namespace berth::scheduler {

bool QueueOrder::Scored::operator<(const Scored& other) const {
    if (score != other.score) return score < other.score;
    return std::tie(candidate->rank, candidate->option, candidate) <
           std::tie(other.candidate->rank, other.candidate->option, other.candidate);
}

void QueueOrder::SortedRuns::add(std::vector<Scored> run) {
    if (run.empty()) return;
    std::ranges::sort(run, std::less{});
    rests_.emplace(runs_.emplace_back(std::move(run)));
}

const Candidate* QueueOrder::SortedRuns::first() const {
    return rests_.empty() ? nullptr : rests_.top().front().candidate;
}

void QueueOrder::SortedRuns::drop_first() {
    const Rest rest = rests_.top().subspan(1);
    rests_.pop();
    if (!rest.empty()) rests_.push(rest);
}

QueueOrder::QueueOrder(std::vector<Candidate> offered, const Backlog& backlog, Situation situation)
    : offered_(std::move(offered)),
      backlog_(backlog),
      situation_(std::move(situation)),
      ids_going_first_(backlog.going_first()),
      firmly_booked_(situation_.bookings.size()),
      is_listed_(offered_.size()) {
    order_.reserve(offered_.size());
}

bool QueueOrder::go_on(Work& left) {
    constexpr std::size_t kLongestRun = 8192;
    while (left > 0 && scored_ < offered_.size()) {
        const std::size_t length = std::min(kLongestRun, offered_.size() - scored_);
        score(std::span(offered_).subspan(scored_, length));
        scored_ += length;
        left -= static_cast<Work>(length);
        if (scored_ == offered_.size()) list_those_in_front();
    }

    while (left > 0 && by_priority_.first() != nullptr) left -= list_next();
    return scored_ < offered_.size() || by_priority_.first() != nullptr;
}

bool QueueOrder::is_in_line(const Candidate& candidate) const {
    const Shape& shape = backlog_.shape_of(candidate);
    if (backlog_.scope_of(candidate).is_guest || shape.is_stranded) return false;
    return situation_.allowances.tightest(candidate.limit_group)
        .covers(shape.gpu_thousandths(), candidate.cost);
}

void QueueOrder::score(std::span<const Candidate> run) {
    std::vector<Scored> by_priority;
    by_priority.reserve(run.size());
    std::vector<Scored> overdue;
    for (const Candidate& candidate : run) {
        if (!is_in_line(candidate)) continue;
        by_priority.push_back({-situation_.priority_of(candidate), &candidate});
        if (situation_.is_overdue(candidate))
            overdue.push_back({in_hours(candidate.since - situation_.now), &candidate});
        if (candidate.option > 0) with_options_[candidate.job] = false;
        if (ids_going_first_.contains(candidate.job)) going_first_.push_back(&candidate);

        for (std::size_t i = 0; i < firmly_booked_.size(); ++i) {
            const Booking& booking = situation_.bookings[i];
            if (booking.is_firm && booking.job == candidate.job &&
                booking.option == candidate.option)
                firmly_booked_[i] = &candidate;
        }
    }
    by_priority_.add(std::move(by_priority));
    overdue_.add(std::move(overdue));
}

void QueueOrder::list_those_in_front() {
    std::vector<const Candidate*> in_front = going_first_;
    std::ranges::sort(in_front, {}, &Candidate::job);
    std::ranges::copy(firmly_booked_, std::back_inserter(in_front));
    for (const Candidate* candidate : in_front) {
        if (candidate != nullptr && !is_listed(candidate)) list(candidate);
    }
}

// Lists the next job by priority, and an overdue job before every third such job. Passes give
// overdue jobs about that share. Returns the work done.
Work QueueOrder::list_next() {
    const Candidate* candidate = by_priority_.first();
    by_priority_.drop_first();

    Work work = 1;
    if (turn_ % 3 == 0 && !is_listed(candidate)) {
        for (; overdue_.first() != nullptr && is_listed(overdue_.first()); ++work)
            overdue_.drop_first();
        if (overdue_.first() != nullptr) list(overdue_.first());
    }
    if (!is_listed(candidate)) {
        list(candidate);
        ++turn_;
    }
    return work;
}

bool QueueOrder::is_listed(const Candidate* candidate) const {
    const auto job = with_options_.find(candidate->job);
    if (job != with_options_.end()) return job->second;
    return is_listed_[static_cast<std::size_t>(candidate - offered_.data())];
}

void QueueOrder::list(const Candidate* candidate) {
    if (const auto job = with_options_.find(candidate->job); job != with_options_.end())
        job->second = true;
    is_listed_[static_cast<std::size_t>(candidate - offered_.data())] = true;
    order_.push_back(candidate);
}

}  // namespace berth::scheduler
