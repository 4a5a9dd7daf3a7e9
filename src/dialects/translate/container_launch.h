// The lines of sh with which a job on another scheduler enters its container.
#pragma once

#include <string>
#include <string_view>

#include "dialects/translate/translate.h"

namespace berth::translation {

struct ContainerLaunch {
    std::string preparation;  // whole lines
    std::string command;      // the words that go before the program's
};

ContainerLaunch container_launch(const Program& program, const Goal& goal);
// NAME=VALUE for each variable by which the job's options reach Apptainer.
Strings apptainer_assignments(const Draft& draft);
// Whether the container is left to the directives of a script in the scheduler's own dialect.
// `as_written` is what those directives ask for, and `draft` what is wanted now.
bool scheduler_starts_container(const Draft& draft, const Draft& as_written, const Goal& goal);
// Runs `words` in the draft's container, or with none a shell.
Strings session_in_container(const Strings& words, const Draft& draft, Goal goal);

// For a Slurm without Pyxis: a shell function in the place of srun, which takes Pyxis's options and
// starts each task through Apptainer. Empty if `body` has no use for it.
std::string srun_with_containers(std::string_view body, const Goal& goal);

}  // namespace berth::translation
