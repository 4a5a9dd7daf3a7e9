// What the commands so far may have done to files.
#pragma once

#include <set>

#include "client/checks/invocation.h"

namespace berth::checks {

enum class Change : std::uint8_t {
    none,
    conceivable,  // some program has run, and what it writes is not known
    possible,     // files have been put there, but perhaps not this one
    expected,     // the file has been built, written or removed
};

class Writes {
public:
    // `folder` is where the command runs.
    void note(const Invocation& call, const std::string& folder);
    void note_unknown_code() { anywhere_ = Change::possible; }
    // Notes a script that runs or is sourced. It is read only to learn whether it builds.
    void note_script(const std::string& text);

    Change at(const std::string& path) const;
    // Whether anything in that folder has been named for removal or writing.
    bool reach_into(const std::string& folder) const;

private:
    struct Touch {
        std::string path;  // it may have unknown parts
        Change change;
        std::string copy_of;  // if set, a file has changed only if this folder has one of its name
    };

    void touch(std::string_view path, Change change, const std::string& copy_of = {});
    void note_operands(const Invocation& call);
    void note_copy(const Invocation& call);
    void note_copy_into(const std::string& to, const std::string& source);
    void note_unpacking(const Invocation& call);
    void note_installation(const Strings& words);
    void note_program(const Invocation& call);

    std::string folder_;
    std::vector<Touch> touches_;
    Strings new_folders_;
    std::set<std::string> named_;  // the last parts of programs' operands
    std::set<std::string> read_scripts_;
    Change anywhere_ = Change::none;
    bool has_built_ = false;
    bool has_installed_ = false;
    bool has_run_program_ = false;
};

}  // namespace berth::checks
