#include "controller/standby/standby.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "os/log.h"

namespace berth::controller {
namespace {

constexpr Millis kLockPoll{100};
constexpr Seconds kSuccessorsTime{3};
constexpr Seconds kRestAfterFailure{5};
// A leader that has written no status for so long, and whose lock is free, is dead.
constexpr Millis kLeadersSilence = 5 * kStatusInterval;

}  // namespace

std::string locks_do_not_work(const std::string& leader) {
    return formatted(
        "the storage's locks do not work between hosts: {} leads, but its lock is free", leader);
}

Standby::Standby(Start start, SharedStorage& storage, TaskLoop& loop,
                 std::function<void(const LeaderRecord&)> on_lead)
    : start_(std::move(start)),
      storage_(storage),
      loop_(loop),
      on_lead_(std::move(on_lead)),
      started_(now()),
      problem_(start_.failure) {
    loop_.post([this] { tick(); });
}

void Standby::tick() {
    const LeaderRecord record{.term = start_.term, .name = start_.name};
    bool is_leading = false;
    try {
        if (now() >= next_status_) {
            next_status_ = now() + kStatusInterval;
            is_registered_ = is_registered();
            ++beat_;
            if (is_registered_)
                storage_.write_status(start_.name, own_status(beat_, false, problem_));
        }

        const bool is_resting = !start_.failure.empty() && now() - started_ < kRestAfterFailure;
        if (is_registered_ && !is_resting && try_to_lead()) {
            storage_.begin_term(record);
            is_leading = true;
        }
    } catch (const Failure& failure) {
        // Such as a mount that is missing. Nothing must be made in its place.
        is_registered_ = false;
        note_problem(failure.what());
    }

    if (is_leading) {
        on_lead_(record);
        return;
    }
    storage_.unlock();
    loop_.after(kLockPoll, [this] { tick(); });
}

bool Standby::is_registered() {
    const std::vector<Registration> all = storage_.registrations();
    const auto namesake = std::ranges::find(all, start_.name, &Registration::name);
    if (namesake == all.end()) {
        note_problem(
            "this host has been removed from the controllers; 'berth standby' adds it again");
        return false;
    }
    // The nodes would look for this name at the other host's address.
    if (namesake->key != start_.key) {
        note_problem("another host has taken this one's place as " + start_.name);
        return false;
    }
    return true;
}

bool Standby::try_to_lead() {
    const bool has_lock = storage_.try_lock();
    if (!has_lock) {
        has_found_lock_held_ = true;
        note_problem({});
        return false;
    }
    const LeaderRecord last = storage_.read_record();
    return !is_left_to_successor(last) && !may_still_lead(last);
}

bool Standby::is_left_to_successor(const LeaderRecord& last) {
    if (last.successor.empty() || last.successor == start_.name) return false;
    if (handover_.value != last) handover_ = {.value = last, .since = now()};
    return now() - handover_.since < kSuccessorsTime;
}

bool Standby::may_still_lead(const LeaderRecord& last) {
    if (has_found_lock_held_ || last.name.empty() || last.name == start_.name ||
        !last.successor.empty()) {
        return false;
    }
    const std::optional<ControllerStatus> status = storage_.status_of(last.name);
    if (!status || !status->is_leading) return false;

    if (leaders_beat_.value != status->beat) {
        if (leaders_beat_.value) note_problem(locks_do_not_work(last.name));
        leaders_beat_ = {.value = status->beat, .since = now()};
    }
    return now() - leaders_beat_.since < kLeadersSilence;
}

void Standby::note_problem(const std::string& problem) {
    if (problem == problem_) return;
    problem_ = problem;
    if (problem.empty()) {
        log_info("ready to take over");
    } else {
        log_warning("cannot take over: " + printable(problem));
    }
}

}  // namespace berth::controller
