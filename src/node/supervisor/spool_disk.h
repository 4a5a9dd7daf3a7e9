// The file operations on which a claim's guarantees rest, as an interface. The fault simulator
// supplies a disk that fills up, and that forgets at a reboot whatever was not synced.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/interface.h"
#include "base/text.h"

namespace berth::node {

class SpoolDisk : public Interface {
public:
    // Both return false, with errno set, if they fail.
    class File : public Interface {
    public:
        virtual bool overwrite(std::string_view bytes) = 0;  // from the file's start
        virtual bool sync() = 0;
    };

    // The folder's identity file, which is made with the folder if need be.
    virtual std::string identity_of(const std::string& folder) = 0;
    virtual Strings list(const std::string& folder) const = 0;
    virtual bool has(const std::string& path) const = 0;
    virtual std::optional<std::string> read(const std::string& path) const = 0;
    virtual std::unique_ptr<File> create(const std::string& path) = 0;
    // Makes the folder's list of names durable.
    virtual void sync_names(const std::string& folder) = 0;
    // Gives the file a second name, and makes that name's folder if need be. It may do nothing.
    virtual void link(const std::string& from, const std::string& to) = 0;
    // A file or an empty folder. It is no fault if there is none.
    virtual void remove(const std::string& path) = 0;
};

SpoolDisk& system_disk();

}  // namespace berth::node
