// Something that the author of a job should know, though the job can run.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace berth {

enum class Severity : std::uint8_t { note, warning, error };

struct Finding {
    std::string rule;  // the rule_name() of a RuleId, or the name of a site's rule
    Severity severity = Severity::note;
    int line = 0;  // 0 if it is about no one line
    std::string message;
    std::string fix;
    Code cause = Code::internal;  // the refusal that would be about the same option
    // The part of a directive that the finding is about, if berth accepts that part and ignores it.
    // The translator words such a finding afresh.
    std::string subject;
};

using Findings = std::vector<Finding>;

constexpr std::string_view name_of(Severity severity) {
    if (severity == Severity::note) return "note";
    return severity == Severity::warning ? "warning" : "error";
}

}  // namespace berth
