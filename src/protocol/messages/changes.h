// How berthd tells `berth up`, `down`, `init`, `join` and `restore` whether it changed anything.
#pragma once

#include "protocol/messages/replies.h"

namespace berth {

inline Done change_report(bool has_changed) { return {.text = has_changed ? "changed" : ""}; }
inline bool reports_change(const Done& done) { return !done.text.empty(); }

}  // namespace berth
