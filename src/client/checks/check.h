// Reads a job's script as its user would run it, with the files that it names. It executes nothing.
#pragma once

#include <functional>

#include "client/checks/shell_reader.h"
#include "dialects/common/draft.h"
#include "model/preview.h"

namespace berth::checks {

// Follows a run of the checks, for a caller that may not be able to wait for its end.
struct Progress {
    std::function<void(int line)> on_line;           // 0 for the checks of the script as a whole
    std::function<void(const Finding&)> on_finding;  // for any one kind of node
    // For what the checks cannot see. They look for that only if this is set.
    std::function<void(const Finding&)> on_unchecked;
};

class Checker {
public:
    // Notes in the draft what the site's rules may go by, and which findings are not wanted.
    Checker(const Script& script, const Origin& origin, Draft& draft);

    // Errors are only what is certain to fail, on every node that the job may get. This waits
    // for as long as the user's file systems take, so commands call operations::run_checks().
    Findings findings(const Preview& preview, const std::string& user,
                      const Progress& progress = {}) const;
    // What bash says of the script's syntax. This starts a process.
    Findings syntax_findings(const JobSpec& spec, const Progress& progress = {}) const;
    const Script& script() const { return script_; }

private:
    const Script& script_;
    const Origin& origin_;
    const Draft& draft_;
    ShellText shell_;
};

}  // namespace berth::checks
