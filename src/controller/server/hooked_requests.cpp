// Serves the requests that the site's submit hook must see first.
//
// A command previews a job before it submits it, and the preview must show what the hook makes of
// the job. The hook's answer is kept for a moment, so that the hook runs once for the two.
#include <algorithm>

#include "controller/core/submit_hook.h"
#include "controller/server/server.h"

namespace berth::controller {
namespace {

// Longer than the script's checks may take.
constexpr Seconds kPreviewLifetime{30};
constexpr std::size_t kMostPreviewedCalls = 256;

}  // namespace

void ControllerServer::serve_through_hook(const Asker& asker, Request request, HookCall call) {
    if (std::holds_alternative<SubmitRequest>(request)) {
        if (const auto answer = take_previewed_answer(call)) {
            obey_and_reply(asker, request, *answer);
            return;
        }
    }

    const auto kept = std::make_shared<Request>(std::move(request));
    const auto go_on = [=, this](const HookAnswer& answer) {
        if (asker.link->has_peer_gone()) return;
        // The job or the site may have changed meanwhile, and then the hook has yet to see this.
        if (hook_call_for(state(), asker.caller, *kept) != call) {
            serve(asker, *kept);
            return;
        }
        authorise(state(), asker.caller, *kept);
        if (std::holds_alternative<PreviewRequest>(*kept) && answer.accepts)
            keep_for_submission(call, answer);
        obey_and_reply(asker, *kept, answer);
    };

    requests_.note_obstacle(*asker.request, OpenRequest::Obstacle::submit_hook);
    host_.run_submit_hook(
        {.call = std::move(call),
         .timeout = state().site().rules.hooks.submit_timeout,
         .user = asker.caller.user.uid,
         .asker = asker.link,
         .on_answer = [open = asker.request, go_on, this](const HookAnswer& answer) {
             in_turn(open, [go_on, answer] { go_on(answer); });
         }});
}

void ControllerServer::obey_and_reply(Asker asker, Request& request, const HookAnswer& answer) {
    asker.notes = obey_hook(state(), answer, request);
    handle_and_reply(asker, request);
}

void ControllerServer::keep_for_submission(HookCall call, const HookAnswer& answer) {
    if (previewed_calls_.size() == kMostPreviewedCalls) previewed_calls_.pop_front();
    previewed_calls_.push_back(
        {.call = std::move(call), .answer = answer, .at = loop_.clock().since_boot()});
}

// The latest answer, since an earlier one may be from a `berth check` that nothing followed.
std::optional<HookAnswer> ControllerServer::take_previewed_answer(const HookCall& call) {
    const Millis oldest = loop_.clock().since_boot() - kPreviewLifetime;
    std::erase_if(previewed_calls_, [&](const PreviewedCall& kept) { return kept.at < oldest; });

    const auto found = std::ranges::find(previewed_calls_.rbegin(), previewed_calls_.rend(), call,
                                         &PreviewedCall::call);
    if (found == previewed_calls_.rend()) return std::nullopt;
    HookAnswer answer = std::move(found->answer);
    previewed_calls_.erase(std::next(found).base());
    return answer;
}

}  // namespace berth::controller
