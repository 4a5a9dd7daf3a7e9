// How much of the controller's time repeated questions may take.
#pragma once

namespace berth {

// After an answer, its user is due a pause of this many times as long as the answer took. So
// whoever polls gets about a tenth of the controller's time. The controller enforces this, and the
// web server keeps to it in advance.
constexpr int kRestForEachAnswer = 10;

}  // namespace berth
