#include "client/remote/receipts.h"

#include "base/format.h"
#include "config/layout/layout.h"
#include "os/files.h"
#include "protocol/codec/codec.h"

namespace berth::remote {
namespace {

std::string receipts_folder() { return own_state_folder() + "/sites"; }

}  // namespace

// Two sites may share a name, and one site may have a file in several places.
Receipts::Receipts(const SiteView& site)
    : folder_(formatted(
          "{}/{}-{:08x}", receipts_folder(), site.site.name,
          stable_hash(site.route.ssh + std::string(name_of(site.site.engine.kind))) >> 32U)) {}

void Receipts::keep(const Submission& submission) const {
    try {
        make_folders(folder_);
        write_file(formatted("{}/{}", folder_, submission.id), encode(submission));
    } catch (const Failure&) {
        return;
    }
}

std::optional<Submission> Receipts::find(JobId id) const {
    try {
        const auto bytes = try_read_file(formatted("{}/{}", folder_, id));
        return bytes && !bytes->empty() ? std::optional(decode<Submission>(*bytes)) : std::nullopt;
    } catch (const Failure&) {
        return std::nullopt;
    }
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
