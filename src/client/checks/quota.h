// How much of a storage area is in use.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/time.h"
#include "base/units.h"

namespace berth::checks {

struct AreaUse {
    enum class Source : std::uint8_t { kernel, scan, partial_scan };

    Mib used = 0;
    Mib limit = 0;  // the kernel's; 0 if it has none
    Source source = Source::kernel;
    Instant at;
};

// The folder's project quota, or else the user's on its file system. Empty if neither has a limit.
std::optional<AreaUse> kernel_use(const std::string& folder);
// What the last scan found.
std::optional<AreaUse> remembered_use(const std::string& folder, const std::string& cache_folder);
// Stays on one file system, and follows no link. `progress` gets the number of files so far.
AreaUse scan_use(const std::string& folder, const std::string& cache_folder, Millis timeout,
                 const std::function<void(std::int64_t files, Mib used)>& progress);

}  // namespace berth::checks
