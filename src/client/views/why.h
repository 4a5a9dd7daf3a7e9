// What `berth why` prints, which `berth top` shows too.
#pragma once

#include <string>

#include "client/checks/diagnosis.h"
#include "client/views/array_report.h"
#include "model/explanation.h"
#include "os/diagnostic.h"

namespace berth::views {

// `site_option` is appended to the commands that the text suggests.
std::string why_text(const Explanation& explanation, const checks::Diagnosis& cause,
                     const std::string& site_option, Palette palette);
// What follows that for an array, of which why_text() explains only one task.
std::string why_text(const ArrayReport& array, Palette palette);

}  // namespace berth::views
