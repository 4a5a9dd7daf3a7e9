#include "disk.h"

#include <cerrno>

#include "base/error.h"
#include "base/paths.h"

namespace berth::faults {
namespace {

class SimulatedFile final : public node::SpoolDisk::File {
public:
    SimulatedFile(Simulation& simulation, const SimulatedDisk& disk,
                  std::shared_ptr<SimulatedDisk::Content> content)
        : simulation_(simulation), disk_(disk), content_(std::move(content)) {}

    bool overwrite(std::string_view bytes) override {
        simulation_.crash_point(2);
        std::string& written = content_->written;
        if (disk_.is_full() && bytes.size() > written.size()) {
            errno = ENOSPC;
            return false;
        }
        written.replace(0, bytes.size(), bytes);
        return true;
    }

    bool sync() override {
        simulation_.crash_point(2);
        content_->synced = content_->written;
        return true;
    }

private:
    Simulation& simulation_;
    const SimulatedDisk& disk_;
    std::shared_ptr<SimulatedDisk::Content> content_;
};

}  // namespace

std::string SimulatedDisk::identity_of(const std::string& folder) {
    const std::string path = folder + "/identity";
    if (!has(path)) {
        ++identities_;
        const std::string identity = std::to_string(identities_);
        files_[path] = std::make_shared<Content>(Content{.written = identity, .synced = identity});
        synced_names_ = files_;
    }
    return files_.at(path)->written;
}

Strings SimulatedDisk::list(const std::string& folder) const {
    Strings names;
    for (const auto& [path, content] : files_) {
        if (parent_of(path) == folder) names.push_back(base_name(path));
    }
    return names;
}

void SimulatedDisk::link(const std::string& from, const std::string& to) {
    if (has(from)) files_[to] = files_.at(from);
}

void SimulatedDisk::remove_all_starting(const std::string& prefix) {
    std::erase_if(files_, [&](const auto& file) { return file.first.starts_with(prefix); });
}

std::optional<std::string> SimulatedDisk::read(const std::string& path) const {
    if (!has(path)) return std::nullopt;
    return files_.at(path)->written;
}

void SimulatedDisk::touch(const std::string& path) {
    if (is_full_ && simulation_.one_in(2)) fail(Code::disk_full, "the disk is full");
    files_.try_emplace(path, std::make_shared<Content>());
}

std::unique_ptr<node::SpoolDisk::File> SimulatedDisk::create(const std::string& path) {
    touch(path);
    return std::make_unique<SimulatedFile>(simulation_, *this, files_.at(path));
}

void SimulatedDisk::sync_names(const std::string& /*folder*/) {
    simulation_.crash_point(2);
    synced_names_ = files_;
}

// The kernel may have written anything back by itself. So a file that was removed may return, too.
void SimulatedDisk::reboot() {
    if (!simulation_.one_in(3)) files_ = synced_names_;
    synced_names_ = files_;
    for (const auto& [path, content] : files_) {
        if (!simulation_.one_in(3)) content->written = content->synced;
        content->synced = content->written;
    }
}

}  // namespace berth::faults
