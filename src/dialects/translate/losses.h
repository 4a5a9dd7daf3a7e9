// What a translation does not carry over.
#pragma once

#include "dialects/translate/aspects.h"
#include "dialects/translate/prologue.h"

namespace berth::translation {

// The finding, with no line yet, for an aspect in which the request that was read back (`got`)
// differs from the `wanted` one.
Finding changed_aspect(Aspect aspect, const JobSpec& wanted, const JobSpec& got);

// Whether the finding says that a part of a directive means nothing to berth.
bool is_about_unread_part(const Finding& finding);
// Such a finding, reworded to say that the part is not carried over.
Finding as_loss(const Finding& finding);
// The licences and other named resources that `got` lacks, and what only berth can do for a job.
Findings lost_resources(const Draft& wanted, const JobSpec& got);

// The options, and parts of options, that JobSpec has no field for, and that no writer can see.
Findings unmodelled_parts(const Settings& settings, Dialect from, Dialect to);
// Notes on what the new directives say differently, although nothing is lost.
Findings adaptations(const Context& context);
// The variables and commands in the script that the new scheduler and the prologue lack.
Findings unserved_lines(std::string_view script, const Context& context);

}  // namespace berth::translation
