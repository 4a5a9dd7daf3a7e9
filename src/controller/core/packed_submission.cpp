#include "controller/core/packed_submission.h"

#include "model/redaction.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

PackedSubmission::Outline outline_of(const Submission& submission) {
    const JobSpec& spec = submission.spec;
    return {.brief = {.id = submission.id,
                      .owner = submission.owner,
                      .name = spec.name,
                      .queue = spec.queue,
                      .nodes = spec.resources.hosts().value_or(1),
                      .time_limit = spec.time_limit},
            .since = submission.eligible.value_or(submission.submitted),
            .gpus = spec.resources.gpus(),
            .needs_client = spec.needs_client(),
            .has_private_name = has_private_name(submission),
            .awaits_approval = !submission.awaited.empty(),
            .is_plain = spec.array.empty() && submission.alternatives.empty() &&
                        submission.awaited.empty() && spec.resources.licenses.empty() &&
                        !has_private_name(submission)};
}

}  // namespace

PackedSubmission::RepackGuard::~RepackGuard() {
    // The submission may have been replaced meanwhile, by one that was never packed.
    if (was_packed_ && submission_.has_been_packed_) submission_.unpacked_.reset();
}

PackedSubmission::PackedSubmission(std::shared_ptr<const Submission> submission)
    : outline_(outline_of(*submission)),
      unpacked_(std::move(submission)),
      bytes_(encode_tersely(*unpacked_)) {
    constexpr std::size_t kIndexes = 1600;
    // A job with a dependency is never packed, and each of its conditions is followed.
    constexpr std::size_t kCondition = 400;
    std::size_t weight = bytes_.own_size() + kIndexes;
    each_leaf(unpacked_->spec.dependency, [&](const Condition&) { weight += kCondition; });
    weight_ = static_cast<std::uint32_t>(weight);
}

const std::shared_ptr<const Submission>& PackedSubmission::whole() const {
    if (!unpacked_) unpacked_ = std::make_shared<Submission>(decode<Submission>(bytes_.whole()));
    return unpacked_;
}

void PackedSubmission::pack(DeltaEncoder& of_owner) {
    if (!has_been_packed_) bytes_ = of_owner.encode(bytes_.whole());
    has_been_packed_ = true;
    unpacked_.reset();
}

}  // namespace berth::controller
