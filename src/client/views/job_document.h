// A job as the HTTP API takes it: a JSON object with a script or a command, and berth's options.
#pragma once

#include <string>
#include <string_view>

#include "dialects/common/draft.h"

namespace berth::json {

struct JobDocument {
    Script script;
    Settings options;
    std::string folder;  // as given; empty for the user's home
    Environment environment;
    // The same for two documents that differ only in their layout and the order of their keys.
    std::string fingerprint;
};

JobDocument read_job_document(std::string_view text);

}  // namespace berth::json
