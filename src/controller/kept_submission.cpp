#include "controller/kept_submission.h"

#include "codec/codec.h"

namespace berth {

KeptSubmission::Glance::~Glance() {
    // Without its bytes, it has been replaced meanwhile.
    if (was_folded_ && !kept_.bytes_.empty()) kept_.open_.reset();
}

KeptSubmission::KeptSubmission(std::shared_ptr<const Submission> submission)
    : outline_{submission->owner,
               submission->spec.name,
               submission->spec.queue,
               submission->spec.resources.gpus(),
               submission->eligible.value_or(submission->submitted),
               submission->spec.needs_client()},
      open_(std::move(submission)) {}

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
