#include "controller/store/disk_headroom.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "os/files.h"

namespace berth {
namespace {

constexpr off_t kHeadroom = off_t{512} << 10U;
// More than any one commit of cancellations or exits writes.
constexpr std::size_t kNearlyFull = std::size_t{128} << 10U;

}  // namespace

DiskHeadroom::DiskHeadroom(std::string folder)
    : folder_(std::move(folder)), file_(Fd::open(folder_ + "/reserve", O_WRONLY | O_CREAT)) {
    refill();
}

void DiskHeadroom::refill() {
    off_t size = kHeadroom;
    while (size > 0 && posix_fallocate(file_.get(), 0, size) != 0) size -= kHeadroom / 16;
    whole_ = size == kHeadroom;
}

void DiskHeadroom::require_room(std::size_t bytes) {
    if (!whole_) refill();
    if (free_space(folder_) >= kNearlyFull + bytes) return;
    fail(Code::disk_full,
         formatted("the disk that holds '{}' is full, so the job was not queued", folder_),
         "free some space on that disk, then submit it again");
}

void DiskHeadroom::lend_to(const std::function<void()>& write) {
    const bool is_full = free_space(folder_) < kNearlyFull;
    if (is_full) give_up();
    write();
    if (is_full) refill();
}

void DiskHeadroom::give_up() { whole_ = ftruncate(file_.get(), 0) != 0; }

}  // namespace berth
