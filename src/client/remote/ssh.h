// The system's ssh, with one connection to a site for all of a user's commands.
#pragma once

#include "protocol/messages/requests.h"

namespace berth::remote {

// The command up to the host's name. Without `may_prompt` it fails where it would ask for a
// password.
Strings ssh_command(const Route& route, bool may_prompt);

}  // namespace berth::remote
