// What a check remembers between runs, in the user's own cache folder. It may be deleted at any
// time.
#pragma once

#include <string>
#include <string_view>

#include "base/environment.h"

namespace berth::checks {

std::string cache_folder_of(const Environment& environment, const std::string& home);

class CacheEntry {
public:
    CacheEntry(const std::string& folder, std::string_view kind, std::string_view subject);

    // Empty if there is none.
    std::string read() const;
    // Does nothing if the file cannot be written, as in a home folder that is full.
    void write(std::string_view text) const;

private:
    std::string path_;
};

}  // namespace berth::checks
