// The syntax of slurm.conf and gres.conf, which scontrol's one-line listings share.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace berth::remote::slurm_text {

// Key=Value. `name` is the key in lower case, and `typed` is the key as it was written.
struct Assignment {
    std::string name;
    std::string typed;
    std::string value;
};

struct ConfLine {
    std::vector<Assignment> assignments;
    Strings stray_words;

    std::string kind() const { return assignments.empty() ? "" : assignments.front().name; }
    // The last value of any of these keys; empty if there is none.
    std::string last(const Strings& names) const;
};

std::vector<ConfLine> conf_lines(std::string_view text);
// Without comments, with continued lines joined and included files in place. Adds a note to `left`
// for each included file that is not there.
std::string conf_text(const std::string& path, Strings& left);

// Whether the value is one of Slurm's ways of leaving a setting out.
bool says_nothing(std::string_view value);

}  // namespace berth::remote::slurm_text
