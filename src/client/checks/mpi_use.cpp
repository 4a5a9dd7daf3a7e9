#include "client/checks/mpi_use.h"

#include <algorithm>
#include <deque>
#include <set>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/binary.h"
#include "client/checks/shell_reader.h"
#include "client/checks/shell_state.h"
#include "client/checks/shell_words.h"
#include "os/files.h"

namespace berth::checks {
namespace {

// Every srun of several tasks pays for this search.
constexpr std::size_t kMostMpiCandidates = 100;

bool links_mpi(const std::string& path) {
    return std::ranges::any_of(needed_libraries(path), [](const std::string& library) {
        return library.starts_with("libmpi") &&
               !library.starts_with("libmpir.");  // a bignum library
    });
}

bool imports_mpi(std::string_view text) {
    return std::ranges::any_of(
        Strings{"mpi4py", "import horovod", "using MPI", "import MPI", "(Rmpi", "(pbdMPI"},
        [&](const std::string& sign) { return contains(text, sign); });
}

class MpiSearch {
public:
    MpiSearch(const std::string& folder, const Environment& environment)
        : shell_(environment, folder) {}

    bool finds_mpi_in(const Strings& words) {
        add_command(words);
        for (; !candidates_.empty() && !starts_own_ranks_; candidates_.pop_front()) {
            const bool is_mpi = examine(candidates_.front());
            if (is_mpi) return true;
        }
        return false;
    }

private:
    void add(const std::string& word) {
        if (word.empty() || word.starts_with('-') || seen_.size() >= kMostMpiCandidates) return;
        const bool is_new = seen_.insert(word).second;
        if (is_new) candidates_.push_back(word);
    }

    void add_command(const Strings& words) {
        for (const std::string& word : words) {
            const std::string name = base_name(word);
            if (name.starts_with("mpirun") || name.starts_with("mpiexec")) starts_own_ranks_ = true;
            add(word);
        }
    }

    void add_shell_text(std::string_view text) {
        for (const ShellCommand& command : read_shell(text).commands) {
            const Invocation call = shell_.expand(command);
            for (const Strings& wrapper : call.wrappers) add_command({wrapper.front()});
            if (!call.is({"echo", "printf"})) add_command(call.words);
            if (call.words.empty() || call.name == "cd") shell_.apply(call);
        }
    }

    // The modules beside a Python script that the script imports.
    void add_own_modules(const std::string& script, std::string_view text) {
        for (const auto line : split(text, "\n")) {
            const Strings words = items(line.substr(0, 200), " ,");
            if (words.size() > 1 && is_among(words[0], {"import", "from"}))
                add(formatted("{}/{}.py", parent_of(script), replaced(words[1], ".", "/")));
        }
    }

    // A program, a file that is named by its path, or a module for python -m.
    std::string file_for(const std::string& word) const {
        for (const std::string& path : {shell_.find_program(word, {}), shell_.absolute(word),
                                        shell_.absolute(replaced(word, ".", "/") + ".py")}) {
            if (is_regular_file(path)) return path;
        }
        return {};
    }

    // Returns whether the word is an MPI program, and adds what else it may run.
    bool examine(const std::string& word) {
        if (imports_mpi(word)) return true;
        const std::string file = file_for(word);
        if (file.empty()) {
            if (word.find_first_of(" \n$") != std::string::npos) add_shell_text(word);
            return false;
        }
        if (read_elf(file)) return links_mpi(file);

        const std::string text = text_of_file(file);
        const std::string_view first_line = cut(text, '\n').before;
        if (file.ends_with(".py") || contains(first_line, "python")) {
            add_own_modules(file, text);
        } else if (file.ends_with("sh") ||
                   (first_line.starts_with("#!") && contains(first_line, "sh"))) {
            add_shell_text(text);
            return false;
        }
        return imports_mpi(text);
    }

    ShellState shell_;
    std::deque<std::string> candidates_;
    std::set<std::string> seen_;
    bool starts_own_ranks_ = false;
};

}  // namespace

bool uses_mpi(const Strings& words, const std::string& folder, const Environment& environment) {
    return MpiSearch(folder, environment).finds_mpi_in(words);
}

}  // namespace berth::checks
