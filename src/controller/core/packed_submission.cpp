#include "controller/core/packed_submission.h"

#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

PackedSubmission::Outline outline_of(const Submission& submission) {
    const JobSpec& spec = submission.spec;
    return {{submission.id, submission.owner, spec.name, spec.queue,
             spec.resources.hosts().value_or(1), spec.time_limit},
            spec.resources.gpus(),
            submission.eligible.value_or(submission.submitted),
            spec.needs_client(),
            spec.array.empty() && submission.alternatives.empty() && submission.awaited.empty()};
}

}  // namespace

PackedSubmission::RepackGuard::~RepackGuard() {
    // It may have been replaced meanwhile.
    if (was_packed_ && kept_.has_been_packed_) kept_.open_.reset();
}

PackedSubmission::PackedSubmission(std::shared_ptr<const Submission> submission)
    : outline_(outline_of(*submission)),
      open_(std::move(submission)),
      bytes_(encode_tersely(*open_)) {
    bytes_.shrink_to_fit();
}

std::size_t PackedSubmission::weight() const {
    constexpr std::size_t kIndexes = 1600;
    return bytes_.empty() ? 0 : bytes_.size() + kIndexes;
}

const std::shared_ptr<const Submission>& PackedSubmission::whole() const {
    if (!open_) open_ = std::make_shared<Submission>(decode<Submission>(bytes_));
    return open_;
}

void PackedSubmission::pack() {
    has_been_packed_ = true;
    open_.reset();
}

}  // namespace berth::controller
