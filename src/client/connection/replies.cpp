#include "client/connection/replies.h"

#include "client/connection/cluster.h"
#include "protocol/codec/codec.h"

namespace berth {
namespace {

void (*delay_reporter)(std::string_view reason) = nullptr;

}  // namespace

void report_delays_to(void (*tell)(std::string_view reason)) { delay_reporter = tell; }

void report_delay(std::string_view reason) {
    if (delay_reporter == nullptr || reason.empty()) return;
    delay_reporter(reason);
    delay_reporter = nullptr;
}

std::optional<Reply> receive_reply(Channel& channel, Millis timeout) {
    while (const auto message = channel.receive(timeout)) {
        auto reply = decode<Reply>(*message);
        if (auto* error = std::get_if<Error>(&reply)) fail(std::move(*error));
        const auto* delay = std::get_if<Delay>(&reply);
        if (delay == nullptr) return reply;
        report_delay(delay->reason);
    }
    return std::nullopt;
}

void SubmissionSharer::share(std::vector<JobView>& views) {
    for (JobView& view : views) {
        if (!view.job.finished() || view.job.tasks.empty()) continue;
        // A task may have run under a request of its own.
        const bool is_same =
            last_ && last_->id == view.submission->id && encode(*last_) == encode(*view.submission);
        if (is_same) view.submission = last_;
        last_ = view.submission;
    }
}

}  // namespace berth
