// Files and folders. Keeps <filesystem>, which is slow to compile, to one source file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "base/time.h"
#include "os/fd.h"

namespace berth {

std::string current_folder();
// With every link followed; empty if there is no such file.
std::string real_path(const std::string& path);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
bool is_regular_file(const std::string& path);
// The names in a folder, sorted; none if it cannot be read.
Strings list_folder(const std::string& path);
struct FolderEntry {
    std::string name;
    bool is_folder = false;  // and not a link to one
};
// Quicker than list_folder() with a stat() of each name. The entries are in no order.
std::vector<FolderEntry> folder_entries(const std::string& path);
std::optional<Instant> changed_at(const std::string& path);
std::uint64_t size_of(const std::string& path);
// Bytes that this user can still write on the disk that holds `path`.
std::uint64_t free_space(const std::string& path);

constexpr std::size_t kLargestFile = std::size_t{4} << 20U;

std::string read_file(const std::string& path);
std::optional<std::string> try_read_file(const std::string& path);
void write_file(const std::string& path, std::string_view content, unsigned mode = 0600);
// Makes the file's folder if need be. Always opens in append mode, so that writers who share the
// file do not overwrite each other.
Fd open_output_file(const std::string& path, bool keep_content, unsigned mode = 0666);
// After a crash the file has its old content or the new, never a part.
void replace_file(const std::string& path, std::string_view content);
// Copies a file of any size, and syncs the copy, which only the owner can read.
void copy_file(const std::string& from, const std::string& to);
// Makes the folder's list of names durable.
void sync_folder(const std::string& path);
void make_folders(const std::string& path, unsigned mode = 0700);
// Removes what it can, and follows no links.
void remove_tree(const std::string& path);

}  // namespace berth
