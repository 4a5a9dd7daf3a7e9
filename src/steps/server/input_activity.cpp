#include "steps/server/input_activity.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "os/fd.h"

namespace berth::steps {
namespace {

constexpr Seconds kActivitySpan{10};
constexpr std::size_t kActiveBytes = 2048;
// In the job's folder. Only the time of its last change counts.
constexpr const char* kActivityFile = "/last-input";

}  // namespace

void InputActivity::note(std::size_t bytes) {
    if (span_end_.passed()) {
        span_end_ = Deadline(kActivitySpan);
        bytes_in_span_ = 0;
    }
    bytes_in_span_ += bytes;
    if (bytes_in_span_ < kActiveBytes) return;

    bytes_in_span_ = 0;
    const Fd file = Fd::try_open(job_folder_ + kActivityFile, O_WRONLY | O_CREAT | O_NONBLOCK);
    if (file) futimens(file.get(), nullptr);
}

// The folder is the user's, so a link in the file's place is not followed.
std::optional<Instant> last_ssh_input(const std::string& job_folder) {
    struct stat status{};
    if (lstat((job_folder + kActivityFile).c_str(), &status) != 0) return std::nullopt;
    return Instant{Seconds{status.st_mtim.tv_sec + 1}};
}

}  // namespace berth::steps
