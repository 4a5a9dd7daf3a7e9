// A backup is a folder with the database, the site and the cluster's authority.
#pragma once

#include <string>

#include "base/text.h"
#include "config/layout/layout.h"

namespace berth {

// The controller takes the copy between two commits, so it is whole.
void back_up(const Home& home, const std::string& folder);
// The two halves of that. `home` is this host's, and `state_home` the one that holds the state.
// The first has the controller write its snapshot, and returns the snapshot's path.
std::string take_snapshot(const Home& home, const Home& state_home, bool is_scheduled);
// Writes the backup beside `folder`, and gives it that name once it is whole and on disk.
void write_backup(const Home& state_home, const std::string& snapshot, const std::string& folder);
// Frees the file a piece at a time. Freeing a gigabyte at once holds up the controller's commits.
void remove_large_file(const std::string& path);
// What is added to a backup's name while it is not whole.
constexpr const char* kPartialSuffix = ".partial";

// The files that a backup has beside the database, each under its own base name.
Strings settings_files(const Home& home);
// Fails on a host that runs no controller.
void require_controllers_home(const Home& home);
// Renames, and makes the new name durable.
void move_path(const std::string& from, const std::string& to);

}  // namespace berth
