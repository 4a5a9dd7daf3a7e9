// Reads the controller's replies.
#pragma once

#include <optional>

#include "protocol/messages/replies.h"
#include "protocol/wire/socket.h"

namespace berth {

// Fails if the reply is an error. Empty if the channel closes, or is silent for `timeout`. A Delay
// is reported, and starts the timeout again.
std::optional<Reply> receive_reply(Channel& channel, Millis timeout);
void report_delay(std::string_view reason);

template <class Answer>
Answer expect(Reply reply) {
    if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
    fail(Code::internal, "the controller answered another question");
}

// Each task comes with a copy of its array's request. This lets the finished tasks of a long list
// share one.
class SubmissionSharer {
public:
    void share(std::vector<JobView>& views);

private:
    std::shared_ptr<const Submission> last_;
};

}  // namespace berth
