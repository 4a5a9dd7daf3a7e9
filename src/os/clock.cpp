#include "os/clock.h"

#include <poll.h>

#include <algorithm>
#include <ctime>

#include "os/files.h"

namespace berth {

Instant now() { return std::chrono::floor<Millis>(std::chrono::system_clock::now()); }

Millis Deadline::remaining() const {
    return std::max(std::chrono::ceil<Millis>(at_ - std::chrono::steady_clock::now()), Millis{0});
}

Millis time_since_boot() {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return Seconds{time.tv_sec} + Millis{time.tv_nsec / 1'000'000};
}

const std::string& boot_id() {
    static const std::string kId = try_read_file("/proc/sys/kernel/random/boot_id").value_or("");
    return kId;
}

bool take_if_passed(std::optional<Deadline>& deadline) {
    if (!deadline || !deadline->passed()) return false;
    deadline.reset();
    return true;
}

void pause_for(Millis duration) { poll(nullptr, 0, static_cast<int>(duration.count())); }

}  // namespace berth
