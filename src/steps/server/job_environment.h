// A job as its processes find it on this node: their variables, their files, and how they start.
#pragma once

#include <string>

#include "base/error.h"
#include "config/layout/layout.h"
#include "dialects/common/runtime.h"

namespace berth::steps {

// The name service gave no answer about the job's owner, which is never the job's fault.
class NameServiceFailure : public Failure {
public:
    using Failure::Failure;
};

class JobEnvironment {
public:
    // Call it as the job's owner, since it writes the job's files.
    JobEnvironment(const Launch& launch, const Surroundings& surroundings, const Home& home);

    const Launch& launch() const { return launch_; }
    const Surroundings& surroundings() const { return surroundings_; }
    const Runtime& runtime() const { return runtime_; }
    // The variables that berth has set.
    const Environment& variables() const { return variables_; }
    const Environment& environment() const { return environment_; }

    // A step's environment comes from its client, and describes the client's node. This makes it
    // describe this node.
    Environment brought_here(Environment given) const;
    // Sets the limits and the folder.
    static void settle_in(const Program& program);
    // Takes the container off the program, and gives it the variables that say how to enter it.
    void stay_outside_container(Program& program, Environment& environment) const;
    // Becomes `words`, or with none the owner's shell. Returns errno if it cannot. `launcher` is a
    // program that runs first, outside any container, and then becomes its arguments.
    int execute(const Program& program, Strings words, Environment environment,
                const Strings& launcher = {}) const;
    // The launcher for the job's script, which gives it its snapshot and its health check.
    Strings script_launcher() const;

private:
    Strings entry_for(const Environment& environment) const;
    std::string command_after_login(const Strings& words, const Environment& environment) const;

    const Launch& launch_;
    const Surroundings& surroundings_;
    const Home& home_;
    Installation installation_;
    Runtime runtime_;
    Environment variables_;
    Environment environment_;
};

}  // namespace berth::steps
