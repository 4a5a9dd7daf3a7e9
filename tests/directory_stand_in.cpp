// A source of users and groups for the C library's name service switch, in the place of LDAP. The
// real glibc loads it, so that tests see how glibc itself passes on a source's failures.
//
// It reads /var/lib/directory/:
//   passwd, group   as in /etc
//   mode            "slow": each call takes 2 s; "hung": no call returns until the mode changes;
//                   "failing": TRYAGAIN with EAGAIN; "down": UNAVAIL with ENOENT, as from nslcd's
//                   client when the daemon is stopped
//   asked           gets a line for each call
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace {

std::string path_of(const char* name) { return std::string("/var/lib/directory/") + name; }

std::string mode() {
    std::string word;
    std::ifstream(path_of("mode")) >> word;
    return word;
}

nss_status reach_server(const std::string& question, int* error) {
    std::ofstream(path_of("asked"), std::ios::app) << question + "\n";
    if (mode() == "slow") sleep(2);
    while (mode() == "hung") usleep(20'000);
    if (mode() != "failing" && mode() != "down") return NSS_STATUS_SUCCESS;
    *error = mode() == "down" ? ENOENT : EAGAIN;
    return mode() == "down" ? NSS_STATUS_UNAVAIL : NSS_STATUS_TRYAGAIN;
}

int read_entry(FILE* file, passwd* entry, std::span<char> buffer) {
    return fgetpwent_r(file, entry, buffer.data(), buffer.size(), &entry);
}

int read_entry(FILE* file, group* entry, std::span<char> buffer) {
    return fgetgrent_r(file, entry, buffer.data(), buffer.size(), &entry);
}

template <class Entry, class Test>
nss_status find(const char* table, const std::string& key, Entry* entry, std::span<char> buffer,
                int* error, const Test& is_wanted) {
    const nss_status reached = reach_server(std::string(table) + " " + key, error);
    if (reached != NSS_STATUS_SUCCESS) return reached;

    const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(path_of(table).c_str(), "re"), fclose);
    while (file && read_entry(file.get(), entry, buffer) == 0) {
        if (is_wanted()) return NSS_STATUS_SUCCESS;
    }
    return NSS_STATUS_NOTFOUND;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): glibc chooses the names
extern "C" {

nss_status _nss_directory_getpwuid_r(uid_t uid, passwd* entry, char* buffer, size_t size,
                                     int* error) {
    return find("passwd", std::to_string(uid), entry, {buffer, size}, error,
                [&] { return entry->pw_uid == uid; });
}

nss_status _nss_directory_getpwnam_r(const char* name, passwd* entry, char* buffer, size_t size,
                                     int* error) {
    return find("passwd", name, entry, {buffer, size}, error,
                [&] { return std::string(name) == entry->pw_name; });
}

nss_status _nss_directory_getgrgid_r(gid_t gid, group* entry, char* buffer, size_t size,
                                     int* error) {
    return find("group", std::to_string(gid), entry, {buffer, size}, error,
                [&] { return entry->gr_gid == gid; });
}

nss_status _nss_directory_getgrnam_r(const char* name, group* entry, char* buffer, size_t size,
                                     int* error) {
    return find("group", name, entry, {buffer, size}, error,
                [&] { return std::string(name) == entry->gr_name; });
}

// The tests' users are in fewer groups than the caller has room for.
nss_status _nss_directory_initgroups_dyn(const char* user, gid_t /*primary*/, long* count,
                                         const long* room, gid_t** groups, long /*limit*/,
                                         int* error) {
    group entry{};
    std::vector<char> buffer(4096);
    const auto add_if_member = [&] {
        for (char** member = entry.gr_mem; *member != nullptr && *count < *room; ++member) {
            if (std::string(user) != *member) continue;
            (*groups)[*count] = entry.gr_gid;
            ++*count;
        }
        return false;
    };
    const nss_status status =
        find("group", std::string("of ") + user, &entry, buffer, error, add_if_member);
    return status == NSS_STATUS_NOTFOUND ? NSS_STATUS_SUCCESS : status;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
