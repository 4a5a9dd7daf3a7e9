#include "client/checks/shell_flow.h"

#include <algorithm>
#include <utility>

namespace berth::checks {
namespace {

bool asks_for_machine(const std::string& word) {
    return contains(word, "uname") || contains(word, "(arch)") || contains(word, "HOSTTYPE") ||
           contains(word, "MACHTYPE");
}

}  // namespace

void ShellFlow::add(ShellCommand command) {
    command.function = blocks_.back().function;
    command.branched = blocks_.back().conditional || list_.after_test;
    command.conditional = command.branched || !command.function.empty();
    command.doubtful = may_have_ended_;
    knows_machine_ = knows_machine_ || std::ranges::any_of(command.words, asks_for_machine);

    const std::string& name = command.words[0];
    if (name == "break" || name == "continue") {
        skip_rest_of("done");
    } else if (name == "return" && !command.function.empty()) {
        skip_rest_of("");
    } else if (name == "exit" || name == "return" || (name == "exec" && command.words.size() > 1)) {
        leave(command);
    }
    commands_.push_back(std::move(command));
}

void ShellFlow::leave(const ShellCommand& command) {
    const Strings& words = command.words;
    exited_ = !command.conditional && !list_.is_chained;

    const List& list = !list_.after_failure && is_in("}") ? blocks_.back().outer : list_;
    const bool passes_failure_on = words.size() == 1 || words[1] == "$?";
    const bool fails =
        words[0] == "exit" &&
        (passes_failure_on ? list.after_failure : all_digits(words[1]) && words[1] != "0");
    // The job fails either way, so "a || exit 1" has no way round the failure.
    if (fails && list.after_failure) {
        for (const std::size_t place : handled_) commands_[place].may_fail = false;
    }
    if (fails) return;

    may_have_ended_ = true;
    // What follows is then the other branch of a choice.
    if (!knows_machine_ && (words[0] != "exec" || !command.branched)) return;
    for (Block& block : blocks_) block.conditional = true;
}

// Makes the rest of the block that `closer` ends conditional, or the rest of the function if that
// ends first.
void ShellFlow::skip_rest_of(std::string_view closer) {
    const std::string function = blocks_.back().function;
    for (std::size_t i = blocks_.size() - 1; i > 0 && blocks_[i].function == function; --i) {
        blocks_[i].conditional = true;
        if (blocks_[i].closer == closer) break;
    }
}

void ShellFlow::chain(bool on_failure, bool tests) {
    if (on_failure) {
        handled_.clear();
        for (; list_.start < commands_.size(); ++list_.start) {
            bool& may_fail = commands_[list_.start].may_fail;
            if (!may_fail) handled_.push_back(list_.start);
            may_fail = true;
        }
    }
    list_.after_failure = on_failure;
    list_.after_test = list_.after_test || on_failure || tests;
    list_.is_chained = true;
}

void ShellFlow::open(std::string_view closer, bool conditional) {
    const Block& outer = blocks_.back();
    std::string function = next_function_.empty() ? outer.function : next_function_;
    next_function_.clear();
    blocks_.push_back({.closer = closer,
                       .conditional = conditional || outer.conditional || list_.after_test,
                       .function = std::move(function),
                       .outer = list_});
    end_list();
}

void ShellFlow::close(std::string_view closer) {
    if (blocks_.size() == 1 || !is_in(closer)) return;
    list_ = blocks_.back().outer;
    blocks_.pop_back();
}

}  // namespace berth::checks
