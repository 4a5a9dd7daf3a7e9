// Folders on a site that is reached over ssh, and rsync to and from them. Nothing is ever deleted.
#pragma once

#include "client/remote/shell.h"

namespace berth::remote {

// Where --sync puts what is at `path` here: the same way down from the site's folder as from home.
std::string mirror_of(const std::string& path, Shell& shell);
// For a job that is not synced: the mirror, the same place in the home folder there, or the same
// path, whichever is there first. Empty if none is.
std::string counterpart_of(const std::string& folder, Shell& shell);

// A file that is newer on the other side is left alone. Progress shows on a terminal.
void push_folder(const std::string& folder, const std::string& there, Shell& shell);
void push_file(const std::string& file, const std::string& there, Shell& shell);
// With no `paths`, the whole folder. A file here that is replaced is kept, with ~ after its name.
void pull_folder(const std::string& there, const Strings& paths, const std::string& folder,
                 Shell& shell);
void pull_file(const std::string& there, const std::string& file, Shell& shell);

}  // namespace berth::remote
