// The promises that are checked when a history is over, from the disk alone.
#pragma once

#include "witness.h"
#include "workload.h"

namespace berth::faults {

void audit(Store& store, const Workload& workload, const Witness& witness);
// `elapsed` is the length of the whole history.
void audit_durations(Store& store, Millis elapsed);

}  // namespace berth::faults
