// The part of a Slurm job's wrapper that calls webhooks. It needs bash, awk and curl on the node.
#pragma once

#include <string>
#include <vector>

#include "client/remote/job_wrapper.h"
#include "model/site.h"

namespace berth::operations {

// Each target's address is the path of a file of curl's settings, which has the URL. An array's
// tasks keep count of each other under `folder`, which all the nodes must see.
remote::WrapperPart notifying_part(const std::vector<NotifyTarget>& targets, const Site& site,
                                   const std::string& folder, bool has_gpus);

}  // namespace berth::operations
