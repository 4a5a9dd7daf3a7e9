#include "controller/kept_submission.h"

#include "codec/codec.h"

namespace berth {
namespace {

KeptSubmission::Outline outline_of(const Submission& submission) {
    const JobSpec& spec = submission.spec;
    return {{submission.id, submission.owner, spec.name, spec.queue,
             spec.resources.hosts().value_or(1), spec.time_limit},
            spec.resources.gpus(),
            submission.eligible.value_or(submission.submitted),
            spec.needs_client(),
            spec.array.empty() && submission.alternatives.empty() && submission.awaited.empty()};
}

}  // namespace

KeptSubmission::Glance::~Glance() {
    // Without its bytes, it has been replaced meanwhile.
    if (was_folded_ && !kept_.bytes_.empty()) kept_.open_.reset();
}

KeptSubmission::KeptSubmission(std::shared_ptr<const Submission> submission)
    : outline_(outline_of(*submission)), open_(std::move(submission)) {}

const std::shared_ptr<const Submission>& KeptSubmission::whole() const {
    if (!open_) open_ = std::make_shared<Submission>(decode<Submission>(bytes_));
    return open_;
}

void KeptSubmission::fold() {
    if (bytes_.empty()) {
        bytes_ = encode_tersely(*open_);
        bytes_.shrink_to_fit();
    }
    open_.reset();
}

}  // namespace berth
