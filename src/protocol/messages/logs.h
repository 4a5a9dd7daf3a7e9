// Reading a job's log through the controller, for a program that cannot open the file itself.
#pragma once

#include <cstdint>
#include <string>

#include "model/job.h"
#include "protocol/messages/request_traits.h"

namespace berth {

struct LogPiece {
    std::int64_t offset = 0;
    std::string bytes;
    std::int64_t size = 0;  // of the file
};

// For the job's owner alone, whose rights the file is read with.
struct LogRequest {
    JobRef job;
    bool error = false;       // stderr, and not stdout
    std::int64_t offset = 0;  // below 0, from the end
    // The job's own node reads the file, and `offset` counts from the file's start and not from
    // where the job began to write.
    bool on_node = false;

    using ReplyType = LogPiece;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::urgent};
    }
};

}  // namespace berth
