// Keeps durations true when the date is stepped, as by NTP after a boot or by an operator's
// mistake.
//
// The State keeps its times as dates, because they are stored, shown and compared across hosts. But
// most of them mark the start or the end of a duration: a run, a grace, a wait, the decay of usage.
// The date is therefore compared with the time since boot before each event. If it has been
// stepped, each of those times is moved by as much, in the same commit as the new ClockMark. Every
// duration is then what a monotonic clock would have measured. The ages of a long queue take
// seconds to move, so that is done in stretches, and no job starts meanwhile.
//
// The dates that people have chosen stay: start times, reservations, budgets' periods and expiries.
// So do the dates of jobs that have ended.
#include <algorithm>

#include "controller/core/state.h"

namespace berth::controller {
namespace {

// The two clocks are not read at the same instant. NTP's gradual corrections move both alike.
constexpr Seconds kSmallestStep{1};
// Moving every waiting job takes seconds in a long queue, and age does not count below a minute.
constexpr Seconds kSmallestStepOfAge{60};
constexpr std::size_t kAgesInStretch = 200;

void shift(std::optional<Instant>& time, Millis step) {
    if (time) *time += step;
}

bool has_delay(const Entry& entry) {
    const auto is_delayed = [](const DependencyProgress::Leaf& leaf) {
        return leaf.condition->delay > Seconds{0};
    };
    return entry.progress && std::ranges::any_of(entry.progress->leaves(), is_delayed);
}

}  // namespace

std::optional<Millis> State::follow_clock(const ClockMark& mark, Instant now) {
    const bool is_first_call = latest_date_ == Instant::max();
    latest_date_ = now;
    // The delays were first counted without knowing the date.
    if (is_first_call) restart_delays();

    ClockMark& known = commitments_.clock;
    // After a reboot no step can be seen here. The nodes' own measures then correct the bills.
    if (known.boot_id != mark.boot_id || known.booted == Instant{}) {
        known = mark;
        is_clock_stored_ = false;
    }
    const Millis step = mark.booted - known.booted;
    if (std::chrono::abs(step) < kSmallestStep) return std::nullopt;

    known = mark;
    if (std::chrono::abs(step) >= kSmallestStepOfAge)
        commitments_.age_shifts.push_back({.step = step, .last = last_id_});
    ledger_.put(commitments_);
    shift_attempts(step);
    shift_pauses(step);
    restart_delays();
    for (DecayedUsage usage : ledger_.decayed_usage()) {
        usage.at += step;
        ledger_.put(usage);
    }
    schedule_.note_new_site();
    schedule_.invalidate();
    return step;
}

void State::store_clock() {
    if (!is_clock_stored_) ledger_.put(commitments_);
    is_clock_stored_ = true;
}

void State::shift_attempts(Millis step) {
    // A copy, since saving a job touches the set.
    for (const JobId id : std::set(on_nodes_)) {
        Job moved = job(id);
        Attempt& attempt = moved.attempt;
        if (moved.first_started == attempt.started) shift(moved.first_started, step);
        shift(attempt.started, step);
        shift(attempt.give_way_at, step);
        shift(attempt.idle_deadline, step);
        shift(attempt.hung_since, step);
        if (attempt.ending) attempt.ending->at += step;
        for (Part& part : attempt.parts) part.heard += step;
        save(moved);

        // After a restart, the history may be in the ledger alone, or be that of an earlier run.
        History& history = histories_.try_emplace(id, ledger_.history(id)).first->second;
        for (Moment& moment : history.moments) moment.at += step;
        if (history.moments.empty() || history.moments.front().at < attempt.started) {
            histories_.erase(id);
        } else {
            ledger_.put(id, history);
        }
    }
}

void State::shift_pauses(Millis step) {
    // A copy, since saving a job touches the set.
    for (const auto& [until, id] : std::set(pauses_)) {
        Job moved = job(id);
        shift(moved.pause_until, step);
        save(moved);
    }
}

void State::shift_some_ages() {
    AgeShift& due = commitments_.age_shifts.front();
    const auto shift_age = [&](Entry& entry) {
        if (entry.id() > due.last) return;
        if (entry.last_start != Instant{}) entry.last_start += due.step;
        set_eligible(entry, entry.submission.outline().since + due.step);
        pack(entry.id());
    };
    due.after = visit_entries(entries_, due.after, kAgesInStretch, shift_age).value_or(due.last);

    if (due.after >= due.last) {
        commitments_.age_shifts.erase(commitments_.age_shifts.begin());
        schedule_.invalidate();
    }
    ledger_.put(commitments_);
}

Millis State::age_shift_due_to(JobId submission) const {
    Millis sum{0};
    for (const AgeShift& due : commitments_.age_shifts) {
        if (due.after < submission && submission <= due.last) sum += due.step;
    }
    return sum;
}

void State::restart_delays() {
    std::vector<Entry*> delayed;
    for (auto& [id, entry] : entries_) {
        if (has_delay(entry)) delayed.push_back(&entry);
    }
    // These share their counts, which are made afresh only once none of them is left waiting.
    for (Entry* entry : delayed) stop_waiting(*entry);
    for (Entry* entry : delayed) start_waiting(*entry);
}

}  // namespace berth::controller
