// How a program on this node enters its container.
#pragma once

#include <string>

#include "protocol/messages/orders.h"

namespace berth::steps {

// The site's command, up to the image. `folders` are the host's folders that the container must
// see.
Strings container_entry(const Launch& launch, const Strings& folders);
// What to give that command: the program's image, or its file in the user's cache, which is fetched
// now if it is not there. Call it as the job's owner.
std::string container_file(const Program& program, const Launch& launch,
                           const Environment& environment);
// `words`, or the image's shell if they name no program.
Strings program_in_image(const Strings& words);

}  // namespace berth::steps
