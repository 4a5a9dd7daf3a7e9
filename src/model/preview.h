// What a request would become, and where it could run: all that a script's checks need of the site.
#pragma once

#include <vector>

#include "model/job_spec.h"
#include "model/platform.h"
#include "model/site_environment.h"

namespace berth {

// Nodes that are alike for whatever runs on them.
struct Target {
    struct Gpus {
        std::string model;
        int count = 0;
        Mib memory = 0;
        int capability = 0;

        friend bool operator==(const Gpus&, const Gpus&) = default;
    };

    Strings nodes;
    Platform platform;
    Software software;
    Gpus gpu;
    bool hides_other_gpus = false;
};

struct Preview {
    JobSpec spec;
    std::vector<Target> targets;
    SiteEnvironment site_environment;
    // Every kind of node, if the site has more than one architecture.
    std::vector<Target> architectures;
};

}  // namespace berth
