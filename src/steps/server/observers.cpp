#include "steps/server/observers.h"

#include "os/clock.h"

namespace berth::steps {
namespace {

constexpr std::size_t kKeptOutput = std::size_t{64} << 10U;
constexpr std::size_t kMostKeptWrites = 256;
constexpr std::size_t kLargestBacklog = std::size_t{8} << 20U;
constexpr Seconds kObserversLastChance{2};

}  // namespace

void Observers::add(Connection connection, const Observe& request,
                    const std::vector<Answer>& news) {
    connection.answer(Connected{});
    for (const TaskOutput& output : latest_) connection.answer(output);
    for (const Answer& one : news) connection.answer(one);
    observers_.push_back({.connection = std::move(connection), .input_rank = request.input_rank});
}

void Observers::show(int rank, Stream stream, std::string_view bytes) {
    latest_.push_back({.rank = rank, .stream = stream, .bytes = std::string(bytes)});
    latest_bytes_ += bytes.size();
    if (!observers_.empty()) announce(latest_.back());

    while (latest_bytes_ > kKeptOutput || latest_.size() > kMostKeptWrites) {
        latest_bytes_ -= latest_.front().bytes.size();
        latest_.pop_front();
    }
}

void Observers::announce(const Answer& news) {
    for (Observer& observer : observers_) {
        if (observer.has_fallen_behind) continue;
        observer.has_fallen_behind = observer.connection.backlog() > kLargestBacklog;
        if (observer.has_fallen_behind) {
            observer.connection.answer(
                Error{.code = Code::too_large,
                      .message = "the tasks write faster than their output is read here",
                      .fix = "read the step's output file instead"});
        } else {
            observer.connection.answer(news);
        }
    }
}

void Observers::watch(Poller& poller) {
    for (Observer& observer : observers_) observer.connection.watch(poller);
}

void Observers::advance(const Feed& feed) {
    for (Observer& observer : observers_) {
        while (auto call = observer.connection.next_call()) {
            auto* data = std::get_if<Data>(&*call);
            // The end of an observer's input is not the end of the tasks'.
            if (data == nullptr || data->bytes.empty()) continue;
            feed(observer.input.accept(std::move(*data)), observer.input_rank);
        }
        if (const auto offset = observer.input.newly_taken())
            observer.connection.answer(Taken{Stream::input, *offset});
    }
    observers_.remove_if([](const Observer& observer) { return !observer.connection.open(); });
}

void Observers::flush() {
    const Deadline deadline(kObserversLastChance);
    for (Observer& observer : observers_) observer.connection.flush(deadline.remaining());
}

}  // namespace berth::steps
