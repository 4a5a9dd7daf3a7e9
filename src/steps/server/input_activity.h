// Tells the supervisor that someone is working through an ssh connection.
//
// Typing at a terminal shows on the terminal's device, but an editor has no terminal. The stream is
// encrypted, so only its volume is known. Keep-alive messages are small and seconds apart, while an
// editor sends a message for each key. So input counts only when enough of it comes close together.
#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "os/clock.h"

namespace berth::steps {

class InputActivity {
public:
    explicit InputActivity(std::string job_folder) : job_folder_(std::move(job_folder)) {}

    void note(std::size_t bytes);

private:
    std::string job_folder_;
    Deadline span_end_{Millis{0}};
    std::size_t bytes_in_span_ = 0;
};

// When any ssh connection to the job on this node was last in use.
std::optional<Instant> last_ssh_input(const std::string& job_folder);

}  // namespace berth::steps
