#include "controller/core/usage_cursor.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/format.h"
#include "controller/core/controller.h"

namespace berth::controller {
namespace {

using std::chrono::days;

constexpr int kChargesInStretch = 2000;
constexpr days kMostDays{400};
// Of either list by day, so that a reply with both fits in a frame.
constexpr std::size_t kMostDailyRows = 200'000;
// After this many half-lives, a bill has 3% of its weight left.
constexpr int kHalfLivesThatCount = 5;

// By user, a value for each of a run of days.
using DailyValues = std::map<std::string, std::vector<double>>;

std::size_t days_between(Instant from, Instant until) {
    return static_cast<std::size_t>(
        std::chrono::ceil<days>(std::max(until - from, Millis{0})).count());
}

void require_few_daily_rows(std::size_t rows) {
    if (rows <= kMostDailyRows) return;
    fail(Code::too_large, formatted("usage by day would have more than {} rows", kMostDailyRows),
         "ask for fewer days, or through the API add brief=true");
}

// Each user's part of all the bills so far, as they had decayed by the end of each day. The first
// `days_skipped` only weigh on the later days.
DailyValues shares_of(DailyValues bills, Seconds half_life, std::size_t days_skipped) {
    const double kept = std::pow(0.5, 24 / in_hours(half_life));
    std::vector<double> totals;
    for (auto& [user, usage] : bills) {
        for (std::size_t day = 1; day < usage.size(); ++day) usage[day] += usage[day - 1] * kept;
        usage.erase(usage.begin(), usage.begin() + static_cast<std::ptrdiff_t>(days_skipped));
        totals.resize(usage.size());
        std::ranges::transform(usage, totals, totals.begin(), std::plus{});
    }

    for (auto& [user, usage] : bills) {
        std::ranges::transform(usage, totals, usage.begin(), [](double part, double total) {
            return total > 0 ? part / total : 0;
        });
    }
    return bills;
}

void keep_heaviest(DailyValues& shares, std::size_t most, const std::string& caller) {
    std::vector<std::pair<double, std::string>> weights;
    for (const auto& [user, daily] : shares)
        weights.emplace_back(std::accumulate(daily.begin(), daily.end(), 0.0), user);
    std::ranges::sort(weights, std::greater{});

    for (std::size_t place = most; place < weights.size(); ++place) {
        if (weights[place].second != caller) shares.erase(weights[place].second);
    }
}

}  // namespace

UsageCursor::UsageCursor(const State& state, const UsageRequest& request, std::string caller,
                         Instant now)
    : request_(request),
      caller_(std::move(caller)),
      since_(std::chrono::floor<days>(std::clamp(request.since, Instant{}, now + kMostDays))),
      until_(std::clamp(request.until.value_or(Instant::max()), Instant{}, now + Millis{1})),
      first_read_(since_),
      reached_(since_) {
    if ((request.by_day || request.with_trends) && since_ < until_ - kMostDays)
        fail(Code::too_large, "usage by day covers at most 400 days", "ask for fewer");
    if (!request.with_trends) return;

    const Seconds weighing =
        std::min<Seconds>(kHalfLivesThatCount * state.site().scheduling.half_life, kMostDays);
    first_read_ = std::chrono::floor<days>(since_ - weighing);
    reached_ = first_read_;
    for (Instant day = since_; day < until_; day += days{1}) days_.push_back({.day = day});
}

bool UsageCursor::go_on(State& state, Instant now) {
    if (reached_ >= until_) return false;
    const Instant from = reached_;
    reached_ = state.ledger().each_charge(from, until_, kChargesInStretch,
                                          [this](const Charge& charge) { add(charge); });

    for (const JobId id : state.on_nodes()) {
        const Job& job = state.job(id);
        const Instant started = std::min(job.attempt.started.value_or(now), now);
        if (std::chrono::floor<days>(started) >= reached_) continue;
        for (const Charge& charge : charges_for(state, job, started, now)) {
            if (charge.day >= from && charge.day < reached_) add(charge);
        }
    }

    if (request_.by_day) require_few_daily_rows(sums_.size());
    return reached_ < until_;
}

void UsageCursor::add(const Charge& charge) {
    if (request_.with_trends && since_ < until_) {
        std::vector<double>& bills = bills_[charge.user];
        bills.resize(days_between(first_read_, until_));
        bills.at(days_between(first_read_, charge.day)) += charge.billed;
    }
    if (charge.day < since_) return;

    if (request_.with_trends) {
        DayTotal& total = days_.at(days_between(since_, charge.day));
        total.gpu_hours += charge.gpu_hours;
        total.idle_gpu_hours += charge.idle_gpu_hours;
    }

    const Instant day = request_.by_day ? charge.day : since_;
    const auto key = std::tie(day, charge.user, charge.account, charge.queue, charge.model);
    if (const auto sum = sums_.find(key); sum != sums_.end()) {
        sum->second.add(charge);
    } else {
        sums_.emplace(key, charge).first->second.day = day;
    }
}

std::vector<DayShare> UsageCursor::share_history(Seconds half_life) const {
    DailyValues shares = shares_of(bills_, half_life, days_between(first_read_, since_));
    if (request_.heaviest_users > 0)
        keep_heaviest(shares, static_cast<std::size_t>(request_.heaviest_users), caller_);

    std::vector<DayShare> history;
    for (std::size_t day = 0; day < days_.size(); ++day) {
        for (const auto& [user, daily] : shares) {
            if (daily[day] > 0)
                history.push_back({.day = days_[day].day, .user = user, .used_share = daily[day]});
        }
        require_few_daily_rows(history.size());
    }
    return history;
}

UsageReport UsageCursor::take_report(State& state, Instant now) {
    state.schedule().catch_up_in_full(now);
    UsageReport report{.shares = state.schedule().fair_share().lines(now),
                       .budgets = state.schedule().caps().budgets(),
                       .days = days_,
                       .share_history = share_history(state.site().scheduling.half_life)};
    for (auto& [key, sum] : sums_) report.charges.push_back(std::move(sum));
    return report;
}

UsageReport report_usage(State& state, const UsageRequest& request, Instant now) {
    UsageCursor cursor(state, request, {}, now);
    while (cursor.go_on(state, now)) {
    }
    return cursor.take_report(state, now);
}

}  // namespace berth::controller
