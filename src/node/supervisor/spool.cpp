#include "node/supervisor/spool.h"

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/frame.h"

namespace berth::node {
namespace {

// Two paths, an outcome and the job's traces.
constexpr std::size_t kClaimSize = 16384;

}  // namespace

std::string Spool::identity() const { return disk_->identity_of(path_); }

std::set<AttemptId> Spool::attempts() const {
    std::set<AttemptId> found;
    for (const auto& name : disk_->list(path_)) {
        const auto [job_text, rest, dotted] = cut(name, '.');
        const auto job = to_number(job_text);
        const auto number = to_number(cut(rest, '.').before);
        if (job && number) found.insert({*job, static_cast<int>(*number)});
    }
    return found;
}

std::string Spool::folder(AttemptId attempt) const {
    return formatted("{}/{}.{}", path_, attempt.job, attempt.number);
}

std::optional<Report> Spool::read_claim(AttemptId attempt) const {
    if (!disk_->has(claim(attempt))) return std::nullopt;
    // A claim that cannot be read is still a claim: the job must not run again.
    const auto bytes = disk_->read(claim(attempt));
    if (bytes && bytes->empty()) return std::nullopt;
    try {
        FrameReader frames;
        frames.feed(bytes.value_or(""));
        auto report = decode<Report>(frames.next().value_or(""));
        report.attempt = attempt;
        return report;
    } catch (const Failure&) {
        return Report{.attempt = attempt};
    }
}

bool Spool::has_claim(AttemptId attempt) const { return disk_->has(claim(attempt)); }

void Spool::discard(AttemptId attempt) const {
    // The folder goes only if it is empty, since its content is the user's to remove.
    for (const auto& path :
         {folder(attempt), step_socket(attempt), secret(attempt), socket(attempt), claim(attempt)})
        disk_->remove(path);
}

Claim::Claim(const Spool& spool, AttemptId attempt) {
    const std::string path = spool.claim(attempt);
    if (spool.read_claim(attempt))
        fail(Code::wrong_state, formatted("'{}' exists, so the job has run already", path));

    std::string record = framed(encode(Report{.attempt = attempt}));
    record.resize(kClaimSize);
    try {
        file_ = spool.disk().create(path);
        if (!file_->overwrite(record) || !file_->sync()) fail_errno("write", path);
        spool.disk().sync_names(parent_of(path));
    } catch (const Failure&) {
        // With no claim, the agent knows that the job never ran.
        spool.disk().remove(path);
        throw;
    }
}

bool Claim::write(const Report& report) const { return file_->overwrite(framed(encode(report))); }

void Claim::sync() const { file_->sync(); }

}  // namespace berth::node
