// A little disk space, kept back so that a full disk cannot stop the job that filled it from
// being cancelled, or the end of any job from being recorded.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "os/fd.h"

namespace berth {

class DiskHeadroom {
public:
    explicit DiskHeadroom(std::string folder);

    // Refuses new work unless the disk has room for `bytes` beside the headroom.
    void require_room(std::size_t bytes);
    // Runs `write`. If the disk is full, the headroom is given up meanwhile.
    void lend_to(const std::function<void()>& write);
    // For when a write has failed on a disk that does not look full, as under a quota.
    void give_up();

private:
    void refill();

    std::string folder_;
    Fd file_;
    bool whole_ = false;
};

}  // namespace berth
