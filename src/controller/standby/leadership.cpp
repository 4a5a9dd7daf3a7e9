#include "controller/standby/leadership.h"

#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "os/log.h"

namespace berth::controller {
namespace {

constexpr Millis kLongestSilence = 6 * kStatusInterval;

}  // namespace

Leadership::Leadership(LeaderRecord record, SharedStorage& storage, const Clock& clock,
                       StepDown step_down)
    : record_(std::move(record)),
      storage_(storage),
      clock_(clock),
      step_down_(std::move(step_down)) {}

void Leadership::confirm() {
    std::string loss;
    try {
        const LeaderRecord present = storage_.read_record();
        if (present == record_) return;
        loss = printable(present.name) + " has taken it";
    } catch (const Failure& failure) {
        loss = printable(failure.what());
    }
    step_down_("the lock is lost: " + loss);
}

void Leadership::hand_over(const std::string& successor, const std::string& reason) {
    confirm();
    try {
        storage_.write_record({.term = record_.term, .name = name(), .successor = successor});
    } catch (const Failure& failure) {
        // Then whichever controller is first takes over.
        log_warning(printable(failure.what()));
    }
    step_down_(formatted("handing over to {}, {}", successor, reason));
}

std::vector<KnownController> Leadership::exchange_status() {
    confirm();
    ++beat_;
    const ControllerStatus own = own_status(beat_, true, {});
    storage_.write_status(name(), own);

    std::vector<KnownController> known;
    for (const Registration& registration : storage_.registrations()) {
        const ControllerInfo info = registration.name != name()
                                        ? judge(registration)
                                        : ControllerInfo{.name = name(),
                                                         .address = registration.address,
                                                         .state = ControllerState::leading,
                                                         .version = own.version};
        known.push_back({.info = info, .key = registration.key});
    }
    return known;
}

ControllerInfo Leadership::judge(const Registration& standby) {
    const ControllerStatus status = storage_.status_of(standby.name).value_or(ControllerStatus{});
    const Beat present{.number = status.beat, .since = clock_.since_boot()};
    Beat& beat = beats_.try_emplace(standby.name, present).first->second;
    if (beat.number != present.number) {
        beat = present;
        beat.has_changed = true;
    }

    ControllerInfo info{
        .name = standby.name, .address = standby.address, .version = status.version};
    if (!status.problem.empty()) {
        info.problem = status.problem;
    } else if (clock_.since_boot() - beat.since > kLongestSilence) {
        info.problem = kNotRunning;
    } else if (!beat.has_changed || status.version.empty() || status.is_leading) {
        info.problem = "the leader has yet to hear from it";
    } else if (status.format < own_status(0, false, {}).format) {
        info.problem = "its release of berth is too old to open the state";
    } else {
        info.state = ControllerState::ready;
    }
    return info;
}

}  // namespace berth::controller
