#include "client/checks/cache.h"

#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "os/files.h"

namespace berth::checks {

std::string cache_folder_of(const Environment& environment, const std::string& home) {
    const std::string chosen = variable(environment, "XDG_CACHE_HOME");
    return (chosen.starts_with('/') ? chosen : home + "/.cache") + "/berth";
}

CacheEntry::CacheEntry(const std::string& folder, std::string_view kind, std::string_view subject)
    : path_(formatted("{}/{}-{:016x}", folder, kind, stable_hash(subject))) {}

std::string CacheEntry::read() const { return try_read_file(path_).value_or(""); }

// Not synced, since a cache that is lost is only made again.
void CacheEntry::write(std::string_view text) const {
    const std::string draft = formatted("{}.{}", path_, getpid());
    try {
        make_folders(parent_of(path_));
        write_file(draft, text);
        rename(draft.c_str(), path_.c_str());
    } catch (const Failure&) {
        unlink(draft.c_str());
    }
}

}  // namespace berth::checks
