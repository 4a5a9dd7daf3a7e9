// A job's time limit, and the signal that warns of it.
#include "model/repeats.h"
#include "node/supervisor/supervisor.h"

namespace berth::node {

// Only the first node keeps the job's time, but each node warns its own handlers.
void Supervisor::set_time_limit() {
    limit_.reset();
    warning_.reset();
    const std::optional<Seconds> limit = spec().time_limit;
    if (!limit || !started_) return;

    if (launch_.part == 0) limit_ = *started_ + *limit;
    const std::optional<Warning> warning = warning_for_run(spec(), launch_.view.job);
    if (warning && (launch_.part == 0 || warning->target == SignalTarget::handlers))
        warning_ = *started_ + *limit - warning->before_limit;
}

void Supervisor::send_warning() {
    warning_.reset();
    const Warning warning = warning_for_run(spec(), launch_.view.job).value_or(Warning{});
    if (warning.target == SignalTarget::handlers) {
        outcome_.was_warned = host_.signal_handlers(warning.signal);
        return;
    }

    outcome_.was_warned = true;
    host_.signal(warning.signal, warning.target);
    if (warning.target != SignalTarget::script) host_.warn_steps(warning.signal);
}

// A shell that has an EXIT trap dies of the warning, while its program is still saving its work.
bool Supervisor::has_script_died_of_warning() const {
    const std::optional<Warning> warning = warning_for_run(spec(), launch_.view.job);
    return outcome_.was_warned && warning && warning->target == SignalTarget::handlers &&
           outcome_.status.signal == warning->signal;
}

}  // namespace berth::node
