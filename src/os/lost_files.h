// Coping with files that are removed while a process depends on them.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace berth {

// Makes `to` a hard link to `from`, in the place of any other file, and makes its folder if need
// be. Does nothing if it cannot, as across file systems.
void link_file(const std::string& from, const std::string& to);

struct OpenFile {
    pid_t pid = 0;
    std::string path;        // below the folder that was asked about, as it was last named
    bool is_locked = false;  // by that process
};

// The files below `folder`, removed or not, that this user's processes called `program` have open.
std::vector<OpenFile> files_open_below(const std::string& folder, std::string_view program);

}  // namespace berth
