// What the checks share, and the checks themselves. Each source file has the checks of one kind.
#pragma once

#include <functional>
#include <set>

#include "client/checks/check.h"
#include "client/checks/fitness.h"
#include "client/checks/shell_state.h"
#include "client/checks/writes.h"
#include "dialects/common/draft.h"
#include "model/preview.h"

namespace berth::checks {

// One job, against one kind of node.
struct Inspection {
    const Script& script;
    const ShellText& text;
    const Origin& origin;
    const Preview& preview;
    const JobSpec& spec;  // as admitted
    const Target& target;
    Placeholders places;
    ShellState shell;
    Progress progress;

    Writes writes;
    bool is_doubtful = false;  // the command in hand may not be reached
    std::string starting_path;
    Findings findings;
    std::size_t unchecked = 0;   // how many calls of note_unchecked() have been passed on
    std::set<std::string> seen;  // the subjects of has_seen()
    bool may_have_more_module_trees = false;      // a module that is loaded may have added one
    bool fails_on_unset_variables = false;        // after "set -u"
    std::set<std::string> unusable_environments;  // whose interpreter has a finding already

    // Checks that are costly, or that would repeat themselves, run once for each subject.
    bool has_seen(const std::string& subject) const { return seen.contains(subject); }
    void mark_seen(const std::string& subject) { seen.insert(subject); }

    void add(RuleId rule, Severity severity, int line, const std::string& message,
             const std::string& fix);
    void warn(RuleId rule, int line, const std::string& message, const std::string& fix) {
        add(rule, Severity::warning, line, message, fix);
    }
    // Warns only of the first line that shows the subject.
    void warn_once(const std::string& subject, RuleId rule, int line, const std::string& message,
                   const std::string& fix) {
        if (!has_seen(subject)) warn(rule, line, message, fix);
        mark_seen(subject);
    }

    // `what` follows "not checked: ".
    void note_unchecked(int line, const std::string& what);

    void reach(int line) const {
        if (progress.on_line) progress.on_line(line);
    }
    bool is_full() const { return findings.size() >= 50; }
    bool uses_gpus() const { return spec.resources.gpus() > 0 || spec.resources.exclusive; }
    // The path as a message shows it, with ~ for the home folder.
    std::string shown(const std::string& path) const;
};

// Calls the checks below for each command.
void check_commands(Inspection& job);  // walk.cpp

// Each of these is called for every command, before it has had its effect.
void check_programs(Inspection& job, const Invocation& call);          // programs.cpp
void check_images(Inspection& job, const Invocation& call);            // images.cpp
void check_modules(Inspection& job, const Invocation& call);           // modules.cpp
void check_gpu_builds(Inspection& job, const Invocation& call);        // gpu_builds.cpp
void check_caches(Inspection& job, const Invocation& call);            // storage.cpp
void check_ports(Inspection& job, const Invocation& call);             // ports.cpp
void check_paths(Inspection& job, const Invocation& call);             // paths.cpp
void check_shell_use(Inspection& job, const Invocation& call);         // shell_use.cpp
void check_job_variables(Inspection& job, const Invocation& call);     // job_shape.cpp
void note_unchecked_command(Inspection& job, const Invocation& call);  // unchecked.cpp

// Each of these is called once for the script.
void check_interpreter(Inspection& job);      // programs.cpp
void check_own_image(Inspection& job);        // images.cpp
void check_start_up_file(Inspection& job);    // modules.cpp
void check_room(Inspection& job);             // storage.cpp
void check_script_ending(Inspection& job);    // shell_use.cpp
void check_job_shape(Inspection& job);        // job_shape.cpp
void note_unchecked_script(Inspection& job);  // unchecked.cpp

// environments.cpp. `words` start with a program of the environment's.
void check_environment(Inspection& job, const std::string& environment, const Strings& words,
                       const Invocation& call);

}  // namespace berth::checks
