// How much of the controller's time repeated questions may take.
#pragma once

namespace berth {

// An answer is paid for with this many times as long without one, so that whoever polls gets about
// a tenth of the controller. The controller enforces this, and the web server keeps to it in
// advance.
constexpr int kRestForEachAnswer = 10;

}  // namespace berth
