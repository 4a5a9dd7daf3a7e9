#include "client/remote/receipts.h"

#include <fcntl.h>

#include <set>

#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"
#include "config/layout/layout.h"
#include "os/files.h"
#include "protocol/codec/codec.h"

namespace berth::remote {
namespace {

std::string receipts_folder() { return own_state_folder() + "/sites"; }

template <class Record>
void keep_record(const std::string& path, const Record& record) {
    try {
        make_folders(parent_of(path));
        write_file(path, encode(record));
    } catch (const Failure&) {
        return;
    }
}

template <class Record>
std::optional<Record> find_record(const std::string& path) {
    try {
        const Fd file = Fd::try_open(path, O_RDONLY);
        // A request has a script, which may itself be as large as a file may.
        const std::string bytes = file ? read_all(file.get(), path, 2 * kLargestFile) : "";
        return bytes.empty() ? std::nullopt : std::optional(decode<Record>(bytes));
    } catch (const Failure&) {
        return std::nullopt;
    }
}

}  // namespace

// Two sites may share a name, and one site may have a file in several places.
Receipts::Receipts(const SiteView& site)
    : folder_(formatted(
          "{}/{}-{:08x}", receipts_folder(), site.site.name,
          stable_hash(site.route.ssh + std::string(name_of(site.site.engine.kind))) >> 32U)) {}

void Receipts::keep(const Submission& submission) const {
    keep_record(formatted("{}/{}", folder_, submission.id), submission);
}

std::optional<Submission> Receipts::find(JobId id) const {
    return find_record<Submission>(formatted("{}/{}", folder_, id));
}

std::optional<JobId> Receipts::latest(const std::string& name, Instant since) const {
    std::set<JobId, std::greater<>> ids;
    for (const std::string& file : list_folder(folder_)) {
        if (const auto id = to_number(file)) ids.insert(*id);
    }

    for (const JobId id : ids) {
        const std::optional<Submission> receipt = find(id);
        if (!receipt) continue;
        if (receipt->submitted < since) break;
        if (name.empty() || receipt->spec.name == name) return id;
    }
    return std::nullopt;
}

void Receipts::keep_request(JobId id, const SavedRequest& request) const {
    keep_record(formatted("{}/{}.request", folder_, id), request);
}

std::optional<SavedRequest> Receipts::find_request(JobId id) const {
    return find_record<SavedRequest>(formatted("{}/{}.request", folder_, id));
}

Strings Receipts::sites_with(JobId id) {
    Strings sites;
    for (const auto& folder : list_folder(receipts_folder())) {
        const auto bytes = try_read_file(formatted("{}/{}/{}", receipts_folder(), folder, id));
        if (bytes && !bytes->empty()) sites.push_back(decode<Submission>(*bytes).spec.submit_host);
    }
    return sites;
}

}  // namespace berth::remote
