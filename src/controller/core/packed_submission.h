// A submission as the controller keeps it. In a long queue it is packed into its encoding, which
// takes a sixth of the memory. It is unpacked by itself when it is used.
#pragma once

#include <memory>
#include <string>

#include "protocol/messages/requests.h"

namespace berth::controller {

class PackedSubmission {
public:
    // What a walk over the whole queue can read without unpacking anything.
    struct Outline {
        BriefJob brief;
        int gpus = 0;
        Instant since;
        bool needs_client = false;
        bool has_private_name = false;
        bool awaits_approval = false;
        // One job, for one queue, that needs no approval, and whose name anyone may see.
        bool is_plain = false;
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
    std::size_t weight() const;

    bool is_packed() const { return !unpacked_; }
    // Invalidates every reference to the unpacked submission.
    void pack();

private:
    Outline outline_;
    mutable std::shared_ptr<const Submission> unpacked_;
    std::string bytes_;
    std::uint32_t conditions_ = 0;
    bool has_been_packed_ = false;
};

}  // namespace berth::controller
