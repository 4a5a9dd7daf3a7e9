// Preloaded before libfaketime, which moves an absolute timerfd by the date's offset even if it is
// on the monotonic clock. Asio sets one whenever a timer is due already, so with a date in the past
// a daemon's timers would all stop.
#include <sys/syscall.h>
#include <unistd.h>

struct itimerspec;

extern "C" int timerfd_settime(int timer, int flags, const itimerspec* wanted, itimerspec* old) {
    return static_cast<int>(syscall(SYS_timerfd_settime, timer, flags, wanted, old));
}
