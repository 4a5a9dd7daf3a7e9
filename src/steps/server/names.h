// The process names of berth's helpers inside a job. Signals for the job skip these processes.
// The names must not change, since an old supervisor recognises a new release's processes by them.
#pragma once

#include "base/text.h"

namespace berth::steps {

constexpr const char* kRelayName = "berth-relay";
constexpr const char* kStepServerName = "berth-desk";
constexpr const char* kStepShepherdName = "berth-step";
constexpr const char* kShellShepherdName = "berth-shell";
constexpr const char* kPortName = "berth-port";

// Launchers such as srun count as helpers, since they would pass a signal on, and tasks would get
// it twice.
inline bool is_helper(std::string_view name) {
    static const Strings names{kRelayName, kStepServerName, kStepShepherdName, kShellShepherdName,
                               kPortName,  "berth-pmix",    "berth-dial",      "srun",
                               "pbsdsh",   "pbs_tmrsh",     "blaunch",         "berth-rsh"};
    return is_among(name, names);
}

}  // namespace berth::steps
