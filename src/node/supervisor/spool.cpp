#include "node/supervisor/spool.h"

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/frame.h"

namespace berth::node {

std::optional<AttemptId> attempt_named(std::string_view file_name) {
    const auto [job_text, rest, dotted] = cut(file_name, '.');
    const auto job = to_number(job_text);
    const auto number = to_number(cut(rest, '.').before);
    if (!job || !number) return std::nullopt;
    return AttemptId{*job, static_cast<int>(*number)};
}

std::string Spool::identity() const {
    std::string identity = disk_->identity_of(path_);
    link_entry(path_ + "/identity");
    return identity;
}

std::set<AttemptId> Spool::attempts() const {
    std::set<AttemptId> found;
    for (const std::string& folder : {path_, links_}) {
        for (const auto& name : folder.empty() ? Strings{} : disk_->list(folder)) {
            if (const auto attempt = attempt_named(name)) found.insert(*attempt);
        }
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

void Spool::keep_launch_record(AttemptId attempt, const LaunchRecord& record) const {
    if (record.job.empty() && record.keepers.empty()) return;
    const std::string path = launch_record(attempt);
    try {
        if (!disk_->create(path)->overwrite(encode(record))) fail_errno("write", path);
        link_entry(path);
    } catch (const Failure&) {
        remove_entry(path);
    }
}

LaunchRecord Spool::read_launch_record(AttemptId attempt) const {
    try {
        return decode<LaunchRecord>(disk_->read(launch_record(attempt)).value_or(""));
    } catch (const Failure&) {
        return {};
    }
}

void Spool::discard(AttemptId attempt) const {
    // The folder goes only if it is empty, since its content is the user's to remove.
    disk_->remove(folder(attempt));
    for (const auto& entry : entries(attempt)) remove_entry(entry);
}

// The claim is last, so that it is the last to be removed.
Strings Spool::entries(AttemptId attempt) const {
    return {step_socket(attempt), secret(attempt), launch_record(attempt), socket(attempt),
            claim(attempt)};
}

std::string Spool::link_of(const std::string& entry) const {
    return resolve_path(links_, base_name(entry));
}

void Spool::link_entry(const std::string& entry) const {
    if (!links_.empty()) disk_->link(entry, link_of(entry));
}

void Spool::link_entries(AttemptId attempt) const {
    for (const auto& entry : entries(attempt)) link_entry(entry);
}

// The link goes first, or repair() might put the entry back.
void Spool::remove_entry(const std::string& entry) const {
    if (!links_.empty()) disk_->remove(link_of(entry));
    disk_->remove(entry);
}

void Spool::repair(AttemptId attempt) const {
    for (const auto& entry : entries(attempt)) {
        if (!disk_->has(entry) && disk_->has(link_of(entry))) disk_->link(link_of(entry), entry);
    }

    // A supervisor that has no traces yet may still withdraw its claim.
    if (!disk_->has(link_of(claim(attempt))) && read_claim(attempt).value_or(Report{}).traces)
        link_entries(attempt);
}

bool Spool::repair_folder() const {
    const std::string file = path_ + "/identity";
    if (disk_->has(file)) return false;
    // If the whole cluster's folder has been removed, that was meant.
    if (!disk_->has(link_of(file)) && !disk_->has(parent_of(path_))) return false;
    disk_->link(link_of(file), file);
    identity();
    return true;
}

Claim::Claim(const Spool& spool, AttemptId attempt) {
    const std::string path = spool.claim(attempt);
    if (spool.read_claim(attempt))
        fail(Code::wrong_state, formatted("'{}' exists, so the job has run already", path));

    std::string record = framed(encode(Report{.attempt = attempt}));
    record.resize(kClaimSize);
    try {
        file_ = spool.disk().create(path);
        spool.link_entry(path);
        if (!file_->overwrite(record) || !file_->sync()) fail_errno("write", path);
        spool.disk().sync_names(parent_of(path));
    } catch (const Failure&) {
        // With no claim, the agent knows that the job never ran.
        spool.remove_entry(path);
        throw;
    }
}

bool Claim::write(const Report& report) const { return file_->overwrite(framed(encode(report))); }

void Claim::sync() const { file_->sync(); }

}  // namespace berth::node
