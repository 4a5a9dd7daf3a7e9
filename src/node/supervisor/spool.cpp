#include "node/supervisor/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "os/files.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/frame.h"

namespace berth::node {
namespace {

// Two paths, an outcome and the job's traces.
constexpr std::size_t kClaimSize = 16384;

}  // namespace

std::string Spool::identity() const {
    // Each user must be able to reach their own job's folder.
    make_folders(path_);
    if (geteuid() == 0) chmod(path_.c_str(), 0711);
    const std::string file = path_ + "/identity";
    if (!exists(file)) {
        replace_file(file, random_token());
    }
    return read_file(file);
}

std::set<AttemptId> Spool::attempts() const {
    std::set<AttemptId> found;
    for (const auto& name : list_folder(path_)) {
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
    if (!exists(claim(attempt))) return std::nullopt;
    // A claim that cannot be read is still a claim: the job must not run again.
    const auto bytes = try_read_file(claim(attempt));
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

bool Spool::has_claim(AttemptId attempt) const { return exists(claim(attempt)); }

void Spool::discard(AttemptId attempt) const {
    rmdir(folder(attempt).c_str());  // its content is the user's to remove
    for (const auto& file :
         {step_socket(attempt), secret(attempt), socket(attempt), claim(attempt)})
        unlink(file.c_str());
}

Claim::Claim(const Spool& spool, AttemptId attempt) {
    const std::string path = spool.claim(attempt);
    if (spool.read_claim(attempt))
        fail(Code::wrong_state, formatted("'{}' exists, so the job has run already", path));
    try {
        file_ = Fd::open(path, O_WRONLY | O_CREAT);
        std::string record = framed(encode(Report{.attempt = attempt}));
        record.resize(kClaimSize);
        if (!write_all(file_.get(), record) || fdatasync(file_.get()) != 0)
            fail_errno("write", path);
        sync_folder(parent_of(path));
    } catch (const Failure&) {
        unlink(path.c_str());
        throw;
    }
}

bool Claim::write(const Report& report) const {
    return lseek(file_.get(), 0, SEEK_SET) == 0 && write_all(file_.get(), framed(encode(report)));
}

void Claim::sync() const { fdatasync(file_.get()); }

}  // namespace berth::node
