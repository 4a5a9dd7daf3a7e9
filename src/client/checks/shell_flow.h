// Which of a script's commands are sure to run, and whose failure it handles.
#pragma once

#include "client/checks/shell_reader.h"

namespace berth::checks {

// The shell reader reports each command, operator and block here, in order. From those this fills
// in each command's `conditional`, `branched`, `doubtful` and `may_fail`.
class ShellFlow {
public:
    explicit ShellFlow(std::vector<ShellCommand>& commands) : commands_(commands) {}

    void add(ShellCommand command);
    // An "&&", or an "||" if `on_failure`. `tests` says that the command before it is a test.
    void chain(bool on_failure, bool tests);
    void pipe() { list_.is_chained = true; }
    void end_list() { list_ = {.start = commands_.size()}; }
    // The next block is this function's body.
    void define(std::string function) { next_function_ = std::move(function); }
    void open(std::string_view closer, bool conditional);
    void close(std::string_view closer);

    bool is_in(std::string_view closer) const { return blocks_.back().closer == closer; }
    bool has_exited() const { return exited_; }

private:
    struct List {
        std::size_t start = 0;  // the list's first command since the last "||"
        bool after_test = false;
        bool after_failure = false;
        bool is_chained = false;
    };
    struct Block {
        std::string_view closer;
        bool conditional = false;
        std::string function;
        List outer;
    };

    void leave(const ShellCommand& command);
    void skip_rest_of(std::string_view closer);

    std::vector<ShellCommand>& commands_;
    std::vector<Block> blocks_{1};
    List list_;
    std::vector<std::size_t> handled_;  // the commands that only the last "||" handles
    std::string next_function_;
    bool knows_machine_ = false;  // the script has asked what kind of node it is on
    bool may_have_ended_ = false;
    bool exited_ = false;
};

}  // namespace berth::checks
