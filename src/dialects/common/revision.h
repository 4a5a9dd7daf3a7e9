// Pieces of a change to a job that is in the queue, whichever dialect it came in. A dialect reads
// the new values as it would at submission, into a `fresh` request, and copies from there the
// fields that the user named.
#pragma once

#include <optional>
#include <string>

#include "dialects/common/dialect.h"
#include "model/asked.h"
#include "model/reshaping.h"
#include "protocol/messages/requests.h"

namespace berth {

// `options` are in the dialect's grammar for submission.
Draft fresh_draft(const Conventions& conventions, const Settings& options, Origin origin);

// Whether the two would be given the same. A job's labels have its request as it was typed, which
// holds only until another dialect's command, or an option of berth's, changes the request.
bool is_same_request(const Resources& typed, const Resources& held);

// An empty path leaves that stream as it is.
Streams redirected(Streams streams, const std::string& output, const std::string& error);

}  // namespace berth
