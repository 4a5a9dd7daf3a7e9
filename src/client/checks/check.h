// Reads a job's script as its user would run it, with the files that it names. It executes nothing.
#pragma once

#include "client/checks/shell_reader.h"
#include "dialects/common/draft.h"
#include "model/preview.h"

namespace berth::checks {

class Checker {
public:
    // Notes in the draft what the site's rules may go by, and which findings are not wanted.
    Checker(const Script& script, const Origin& origin, Draft& draft);

    // Errors are only what is certain to fail, on every node that the job may get.
    Findings findings(const Preview& preview, const std::string& user) const;

private:
    const Script& script_;
    const Origin& origin_;
    const Draft& draft_;
    ShellText shell_;
};

}  // namespace berth::checks
