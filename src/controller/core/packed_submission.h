// A submission as the controller keeps it. In a long queue it is folded into its encoding, which
// takes a sixth of the room, and it opens by itself when it is used.
#pragma once

#include <memory>
#include <string>

#include "protocol/messages/requests.h"

namespace berth::controller {

class PackedSubmission {
public:
    // What a pass over the whole queue can go by without opening anything.
    struct Outline {
        BriefJob brief;
        int gpus = 0;
        Instant since;
        bool needs_client = false;
        bool is_plain = false;  // one job, for one queue, that needs no approval
    };

    // For such a pass when that is not enough: what was folded before it is folded after it.
    class RepackGuard {
    public:
        explicit RepackGuard(const PackedSubmission& kept)
            : kept_(kept), was_packed_(kept.is_packed()) {}
        RepackGuard(const RepackGuard&) = delete;
        RepackGuard& operator=(const RepackGuard&) = delete;
        ~RepackGuard();

    private:
        const PackedSubmission& kept_;
        bool was_packed_;
    };

    PackedSubmission() = default;
    explicit PackedSubmission(std::shared_ptr<const Submission> submission);

    const std::shared_ptr<const Submission>& whole() const;
    const Submission* operator->() const { return whole().get(); }
    const Submission& operator*() const { return *whole(); }
    const Outline& outline() const { return outline_; }

    // About what it takes, folded, with the indexes over it.
    std::size_t weight() const;

    bool is_packed() const { return !open_; }
    // References into it last until this.
    void pack();

private:
    Outline outline_;
    mutable std::shared_ptr<const Submission> open_;
    std::string bytes_;
    bool has_been_packed_ = false;
};

}  // namespace berth::controller
