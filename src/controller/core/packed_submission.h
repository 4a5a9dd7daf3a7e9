// A submission as the controller keeps it. In a long queue it is packed into its encoding, and that
// into its differences from another of its owner's. It is unpacked by itself when it is used.
#pragma once

#include <memory>
#include <string>

#include "controller/core/delta.h"
#include "protocol/messages/requests.h"

namespace berth::controller {

class PackedSubmission {
public:
    // What a walk over the whole queue can read without unpacking anything.
    struct Outline {
        BriefJob brief;
        Instant since;
        int gpus = 0;
        bool needs_client : 1 = false;
        bool has_private_name : 1 = false;
        bool awaits_approval : 1 = false;
        // One job, for one queue, that needs no approval, and whose name anyone may see.
        bool is_plain : 1 = false;
    };

    // For a walk that needs more than the outline. If the submission was packed when the guard was
    // made, it is packed again when the guard goes.
    class RepackGuard {
    public:
        explicit RepackGuard(const PackedSubmission& submission)
            : submission_(submission), was_packed_(submission.is_packed()) {}
        RepackGuard(const RepackGuard&) = delete;
        RepackGuard& operator=(const RepackGuard&) = delete;
        ~RepackGuard();

    private:
        const PackedSubmission& submission_;
        bool was_packed_;
    };

    PackedSubmission() = default;
    explicit PackedSubmission(std::shared_ptr<const Submission> submission);

    const std::shared_ptr<const Submission>& whole() const;
    const Submission* operator->() const { return whole().get(); }
    const Submission& operator*() const { return *whole(); }
    const Outline& outline() const { return outline_; }

    // About how many bytes the submission takes when packed, with the indexes over it.
    std::size_t weight() const { return weight_; }

    bool is_packed() const { return !unpacked_; }
    // Invalidates every reference to the unpacked submission.
    void pack(DeltaEncoder& of_owner);

private:
    Outline outline_;
    mutable std::shared_ptr<const Submission> unpacked_;
    DeltaString bytes_;
    std::uint32_t weight_ = 0;
    bool has_been_packed_ = false;
};

}  // namespace berth::controller
