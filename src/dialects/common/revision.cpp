#include "dialects/common/revision.h"

namespace berth {

Draft fresh_draft(const Conventions& conventions, const Settings& options, Origin origin) {
    origin.environment.clear();
    return read_request(conventions, Script::from_shell_line("true"), options, origin);
}

Streams redirected(Streams streams, const std::string& output, const std::string& error) {
    if (!output.empty()) {
        streams.output = output;
        streams.kept_by_berth = false;
    }
    if (!error.empty()) {
        streams.error = error;
        streams.joined = error == streams.output;
    }
    return streams;
}

}  // namespace berth
