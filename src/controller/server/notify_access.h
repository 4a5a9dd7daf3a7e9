// Which of a job's NotifyTargets this cluster will call, and with which program.
#pragma once

#include <string>

#include "controller/core/state.h"
#include "protocol/messages/requests.h"

namespace berth::controller {

// The path of sendmail or curl. Fails if the site does not allow the target, or this host lacks the
// program. The message names neither the target's URL nor its host.
std::string program_for(const State& state, const NotifyTarget& target);
// Refuses the job if it names a target that cannot be called. Such a target that comes from the
// user's settings is dropped, with a finding.
void admit_notify_targets(const State& state, SubmitRequest& request);

}  // namespace berth::controller
