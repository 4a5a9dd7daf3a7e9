// Hands a script to a foreign scheduler, once.
#pragma once

#include "client/remote/driver.h"

namespace berth::remote {

struct SentJob {
    JobId id = 0;
    std::string warning;  // of a second copy that may be left in the queue
};

// A scheduler that has timed out may have queued the job all the same. So the job is looked for,
// and is sent again only if the earlier command is over and the scheduler would have listed the
// job.
// The payload's variables are set for the scheduler's command, and an empty one is unset.
SentJob send_once(Shell& shell, Driver& driver, const JobSpec& spec, const Payload& payload);

}  // namespace berth::remote
