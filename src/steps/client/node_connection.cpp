#include "steps/client/node_connection.h"

#include <algorithm>

#include "base/format.h"

namespace berth::steps {
namespace {

// Long enough to hear from the step server that the job is ending, or has another client.
constexpr Millis kRetryPause{200};

}  // namespace

NodeConnection::NodeConnection(JobConnection& job_connection, Start start, bool rereads_input)
    : job_connection_(job_connection),
      start_(std::move(start)),
      input_(Stream::input, start_.window),
      rereads_input_(rereads_input),
      wants_input_(std::ranges::any_of(start_.work.tasks, &Task::takes_input)) {
    connect();
}

void NodeConnection::connect() {
    try {
        connection_ =
            job_connection_.connect_to_node(part(), start_.terminal || job_connection_.holds());
        connection_.call(start_);
    } catch (const Failure& failure) {
        failure_ = failure.error();
    }
}

void NodeConnection::on_connected(const Connected& connected) {
    if (rereads_input_ && !start_.again)
        input_to_skip_ = static_cast<std::size_t>(connected.input_bytes);
    connected_ = true;
    start_.again = true;
    give_up_at_.reset();

    for (const Data& unacknowledged : input_.untaken()) connection_.call(unacknowledged);
    for (const Call& message : std::exchange(held_back_, {})) connection_.call(message);
}

void NodeConnection::call(const Call& message) {
    if (connected_) {
        connection_.call(message);
    } else if (!over()) {
        held_back_.push_back(message);
    }
}

void NodeConnection::feed(std::string_view bytes) {
    const std::size_t skipped = std::min(input_to_skip_, bytes.size());
    input_to_skip_ -= skipped;
    if (bytes.empty() || skipped < bytes.size())
        connection_.call(input_.push(std::string(bytes.substr(skipped))));
}

void NodeConnection::watch(Poller& poller) {
    connection_.watch(poller);
    poller.wake_by(retry_at_);
}

std::optional<Answer> NodeConnection::next_news(OwnStreams& streams) {
    while (auto answer = connection_.next_answer()) {
        const bool is_for_caller = absorb(*answer, streams);
        if (is_for_caller) return answer;
    }
    if (connected_) acknowledge(streams);
    if (!connection_.open() && !over()) reconnect_or_fail();
    return std::nullopt;
}

bool NodeConnection::absorb(Answer& answer, OwnStreams& streams) {
    if (auto* data = std::get_if<Data>(&answer)) {
        const Stream stream = data->stream;
        Inflow& flow = stream == Stream::error ? error_ : output_;
        streams.sink_for(stream).write(flow.accept(std::move(*data)));
    } else if (const auto* taken = std::get_if<Taken>(&answer)) {
        input_.hear(*taken);
    } else if (const auto* connected = std::get_if<Connected>(&answer)) {
        on_connected(*connected);
        return true;
    } else if (const auto* error = std::get_if<Error>(&answer)) {
        if (!start_.again || error->code != Code::unreachable) failure_ = *error;
    } else if (const auto* ended = std::get_if<TaskEnded>(&answer)) {
        return ended_.insert(ended->rank).second;  // a reconnection repeats these
    } else {
        finished_ = finished_ || std::holds_alternative<Finished>(answer);
        return true;
    }
    return false;
}

void NodeConnection::acknowledge(OwnStreams& streams) {
    for (const auto& [stream, flow] :
         {std::pair(Stream::output, &output_), {Stream::error, &error_}}) {
        if (const auto offset = flow->newly_taken())
            connection_.call(Taken{stream, *offset,
                                   !start_.terminal && streams.sink_for(stream).error() == EPIPE});
    }
}

// Only the session's step outlives its connection.
void NodeConnection::reconnect_or_fail() {
    using Status = JobConnection::Status;
    connected_ = false;
    if (!give_up_at_) give_up_at_ = Deadline(job_connection_.facts().detach_grace);

    const Status status = job_connection_.status();
    if (!start_.again || start_.step != kSessionStep || give_up_at_->passed() ||
        (status != Status::present && status != Status::reconnecting)) {
        failure_ = Error{.code = Code::unreachable, .message = "the connection was lost"};
        retry_at_.reset();
        return;
    }

    if (retry_at_ && !retry_at_->passed()) return;
    if (retry_at_ && status == Status::present) {
        retry_at_.reset();
        connect();
    } else {
        retry_at_ = Deadline(kRetryPause);
    }
}

}  // namespace berth::steps
