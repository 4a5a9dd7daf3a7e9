// Reads what qstat -f -F json prints.
//
// A JSON library would refuse much of it. Some releases leave a backslash or a control character in
// a string as it is, write a variable's value such as 007 or 1.2.3 as a number, and repeat the key
// "Jobs", or the whole document, for each id that was asked for.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "client/remote/driver.h"

namespace berth::remote::pbs_text {

// A record for each job, with its id under the empty key. A nested value has a name such as
// "Resource_List.mem". Empty if the text is not whole JSON.
std::optional<std::vector<Record>> json_jobs_in(std::string_view listing);

}  // namespace berth::remote::pbs_text
