// Fetches a job's container images before the job is queued, so that no GPU waits for a download,
// and a mistake in an image's name is found at once.
//
// Where that cannot be done, the job fetches the image when it starts, into the same cache.
#pragma once

#include <vector>

#include "client/operations/observer.h"
#include "client/remote/shell.h"
#include "dialects/common/draft.h"
#include "model/preview.h"

namespace berth::operations {

struct ImageHost {
    remote::Shell* shell = nullptr;  // at another scheduler's site; null for this host
    Strings container_command;
    Environment site_defaults;    // they may say where the cache is
    std::vector<Target> targets;  // the kinds of node that the job may get, if they are known
    bool has_pyxis = false;       // which fetches the images that its own options name
};

// False if fetch_images() would have nothing to do.
bool may_need_images(const Draft& draft, const Script& script);
// Fetches the job's own image, and those that the script's calls of srun name. Sets the program's
// container_file. Fails if the job's own image can be seen not to be available.
void fetch_images(Draft& draft, const Script& script, const ImageHost& host,
                  const Observer& observer);

// Whether that Slurm has the Pyxis plug-in.
bool has_pyxis(remote::Shell& shell);

}  // namespace berth::operations
