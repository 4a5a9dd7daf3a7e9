#include "controller/standby/shared_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/units.h"
#include "os/files.h"
#include "os/pid_file.h"

namespace berth::controller {
namespace {

// The record and each status are written in place and at this length. That takes one write, and
// needs no room on a full disk.
constexpr std::size_t kLineLength = 512;

void write_line(const Fd& file, std::string line, const std::string& path) {
    line.resize(kLineLength - 1, ' ');
    line += '\n';
    if (pwrite(file.get(), line.data(), line.size(), 0) != std::ssize(line))
        fail_errno("write", path);
}

bool is_same_file(const Fd& file, const std::string& path) {
    struct stat opened{};
    struct stat named{};
    return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
           opened.st_ino == named.st_ino;
}

}  // namespace

// One stray file must not keep every controller from leading.
std::optional<Registration> registration_in(const std::string& name, std::string_view text) {
    const Strings words = items(text, " \n");
    if (words.size() != 2) return std::nullopt;
    try {
        return Registration{.name = name, .address = Address::parse(words[0]), .key = words[1]};
    } catch (const Failure&) {
        return std::nullopt;
    }
}

std::optional<ControllerStatus> status_in(std::string_view line) {
    constexpr std::ptrdiff_t kWordsBeforeProblem = 4;
    const Strings words = items(line, " \n");
    if (std::ssize(words) < kWordsBeforeProblem) return std::nullopt;
    return ControllerStatus{
        .beat = to_number(words[0]).value_or(0),
        .is_leading = words[1] == "leading",
        .version = words[2],
        .format = static_cast<int>(to_number(words[3]).value_or(0)),
        .problem = join(Strings(words.begin() + kWordsBeforeProblem, words.end()), " ")};
}

bool SharedFolder::has_been_led() const { return size_of(lock_file()) > 0; }

bool SharedFolder::is_locked() const { return holder_of(lock_file()).has_value(); }

bool SharedFolder::try_lock() {
    if (lock_) return true;
    Fd file = Fd::open(lock_file(), O_RDWR | O_CREAT);
    // Not F_SETLKW: an NFS client that waits may ask again as seldom as every 30 s.
    const bool has_locked = try_lock_whole(file, lock_file());
    if (has_locked) lock_ = std::move(file);
    return has_locked;
}

LeaderRecord SharedFolder::read_record() {
    // With nothing cached, the read goes to the storage, and names the lock that it is under.
    posix_fadvise(lock_.get(), 0, 0, POSIX_FADV_DONTNEED);
    std::string line(kLineLength, ' ');
    if (pread(lock_.get(), line.data(), line.size(), 0) < 0) fail_errno("read", lock_file());
    if (!is_same_file(lock_, lock_file()))
        fail(Code::bad_state, in_quotes(lock_file()) + " has been removed or replaced");

    Strings words = items(line, " \n");
    words.resize(3);
    return {.term = words[0], .name = words[1], .successor = words[2]};
}

void SharedFolder::write_record(const LeaderRecord& record) {
    write_line(lock_, formatted("{} {} {}", record.term, record.name, record.successor),
               lock_file());
    if (fdatasync(lock_.get()) != 0) fail_errno("write", lock_file());
}

void SharedFolder::begin_term(const LeaderRecord& record) {
    write_record(record);
    remove_tree(drafts_folder());
    own_drafts_ = drafts_folder() + "/" + record.term;
    make_folders(own_drafts_);

    // An NFS client remembers that a name was missing, until it opens the folder again.
    for (const std::string& folder : {home_.root(), home_.state_folder(), home_.tls_folder()})
        list_folder(folder);
}

void SharedFolder::replace_file(const std::string& path, std::string_view content) {
    const std::string draft = own_drafts_ + "/" + base_name(path);
    berth::replace_file(draft, content);
    if (rename(draft.c_str(), path.c_str()) != 0) fail_errno("replace", path);
    sync_folder(parent_of(path));
}

void SharedFolder::add(const Registration& registration) {
    make_folders(controllers_folder());
    make_folders(status_folder());
    // The draft is outside the list, so that no controller takes it for a registration.
    const std::string draft = formatted("{}/.{}", status_folder(), registration.name);
    berth::replace_file(draft, formatted("{} {}\n", registration.address.text(), registration.key));
    const std::string path = resolve_path(controllers_folder(), registration.name);
    if (rename(draft.c_str(), path.c_str()) != 0) fail_errno("write", path);
    sync_folder(controllers_folder());
}

std::vector<Registration> SharedFolder::registrations() {
    // A folder that cannot be read must not pass for one with no controllers.
    Fd::open(controllers_folder(), O_RDONLY | O_DIRECTORY);

    std::vector<Registration> found;
    for (const std::string& name : list_folder(controllers_folder())) {
        // Such as the copy that an editor or an NFS client keeps.
        if (name.starts_with('.') || name.ends_with('~')) continue;
        const auto text = try_read_file(resolve_path(controllers_folder(), name));
        if (auto registration = registration_in(name, text.value_or("")))
            found.push_back(std::move(*registration));
    }
    return found;
}

void SharedFolder::unregister(const std::string& name) {
    const std::string path = resolve_path(controllers_folder(), name);
    if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_errno("remove", path);
    sync_folder(controllers_folder());
    remove_tree(resolve_path(status_folder(), name));
}

std::optional<ControllerStatus> SharedFolder::status_of(const std::string& name) {
    // An NFS client remembers for up to a minute that a name was missing, until it opens the
    // folder.
    Fd::try_open(status_folder(), O_RDONLY | O_DIRECTORY);
    return status_in(try_read_file(resolve_path(status_folder(), name)).value_or(""));
}

void SharedFolder::write_status(const std::string& name, const ControllerStatus& status) {
    const std::string path = resolve_path(status_folder(), name);
    write_line(Fd::open(path, O_WRONLY | O_CREAT),
               formatted("{} {} {} {} {}", status.beat, status.is_leading ? "leading" : "standby",
                         status.version, status.format, status.problem),
               path);
}

}  // namespace berth::controller
