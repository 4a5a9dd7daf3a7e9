// The text of a mail about a job.
#pragma once

#include <string>

#include "controller/core/state.h"

namespace berth::controller {

Strings recipients_of(const Mail& mail, const Site& site);
// Headers and body. No text of the user's can start a header or a line.
std::string message_for(const Mail& mail, const Site& site);

}  // namespace berth::controller
