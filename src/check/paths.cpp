// Files that will not be where the script looks for them.
#include <algorithm>

#include "base/files.h"
#include "base/format.h"
#include "check/commands.h"
#include "check/inspection.h"
#include "dialect/phrasebook.h"

namespace berth {
namespace {

// The file or folder that the command cannot do without; empty if there is none to name.
std::string needed_path(const Invocation& call) {
    if (call.is({"cd", "source", "."}))
        return call.words.size() > 1 && (call.name == "cd" || contains(call.words[1], "/"))
                   ? call.words[1]
                   : "";
    const auto program = std::ranges::find_if(call.words, [](const std::string& word) {
        return is_python(base_name(word)) ||
               is_among(word, {"bash", "sh", "Rscript", "julia", "torchrun"});
    });
    if (program != call.words.end() && (program == call.words.begin() || is_wrapper(call.name))) {
        const auto file = std::find_if(program + 1, call.words.end(), [](const std::string& word) {
            return word == "-m" || word == "-c" ||
                   (contains(word, ".") &&
                    is_among(word.substr(word.rfind('.')), {".py", ".sh", ".R", ".jl"}));
        });
        return file == call.words.end() || file->starts_with('-') ? "" : *file;
    }
    return contains(call.words[0], "/") ? call.words[0] : "";
}

bool is_in_missing_home(const std::string& path) {
    const Strings parts = items(path, "/");
    return parts.size() > 1 && is_among(parts[0], {"home", "Users"}) &&
           !exists(formatted("/{}/{}", parts[0], parts[1]));
}

void check_missing(Inspection& job, const Invocation& call) {
    const std::string typed = needed_path(call);
    const std::string path = typed.starts_with('-') ? "" : job.shell.absolute(typed);
    if (path.empty() || is_nodes_own(path) || exists(path) || job.shell.may_have_written(path) ||
        !job.spec.dependency.empty())
        return;
    const int line = call.source->line;
    const JobSpec& spec = job.spec;
    const bool starts_elsewhere = !typed.starts_with('/') && !job.shell.has_changed_folder() &&
                                  spec.program.folder != spec.submit_folder;
    if (starts_elsewhere && exists(resolve_path(spec.submit_folder, typed))) {
        job.warn("wrong-folder", line,
                 formatted("the job starts in {}, but {} is in {}", job.shown(spec.program.folder),
                           typed, job.shown(spec.submit_folder)),
                 formatted("put this above it: cd \"${}\"", submit_folder_variable(spec.dialect)));
    } else if (is_in_missing_home(path)) {
        job.warn("missing-file", line, formatted("{} is in a home folder that is not here", path),
                 "use $HOME, or a path of your own");
    } else if (!typed.starts_with('/') && job.is_new("missing " + path)) {
        // The script may be checked away from where it will run.
        job.add("missing-file", Severity::note, line, formatted("{} is not there", job.shown(path)),
                "");
    }
}

// "rm -r $DATA/x" with DATA unset starts from the root.
void check_removal(Inspection& job, const Invocation& call) {
    if (call.name != "rm" || job.shell.has_run_unknown_code() || job.spec.program.login ||
        contains(job.script.text, "nounset"))
        return;
    for (const ShellCommand& command : job.text.commands) {
        if (command.words[0] == "set" && command.words.size() > 1 &&
            contains(command.words[1], "u"))
            return;
    }
    for (const std::string& word : call.source->words) {
        const std::string plain = replaced(replaced(replaced(word, "\"", ""), "{", ""), "}", "");
        const auto [start, rest, has_rest] = cut(plain, '/');
        if (!start.starts_with('$') || !has_rest ||
            assigned_name(formatted("{}=", start.substr(1))).empty() ||
            job.shell.value(start.substr(1)))
            continue;
        job.warn("unset-removal", call.source->line,
                 formatted("{} is not set, so this removes /{}", start, rest),
                 formatted("set it, or write ${{{}:?}}", start.substr(1)));
    }
}

}  // namespace

void check_paths(Inspection& job, const Invocation& call) {
    if (!job.script.command.empty() || call.source->conditional) return;
    const std::string written =
        replaced(replaced(replaced(join(call.source->words, " "), "\"", ""), "{", ""), "-- ", "");
    const bool finds_itself =
        contains(written, "dirname $0") || contains(written, "dirname $BASH_SOURCE") ||
        contains(written, "readlink -f $0") || contains(written, "realpath $0");
    if (finds_itself && !contains(job.script.text, "scontrol show job") &&
        !contains(written, ":-")) {
        job.warn("own-folder", call.source->line,
                 "the job runs a copy of the script, so $0 does not lead to the files beside it",
                 formatted("use \"${}\", the folder that it was submitted from",
                           submit_folder_variable(job.spec.dialect)));
    }
    if (call.words.empty() || !call.is_certain()) return;
    if (job.spec.program.container.empty()) check_missing(job, call);
    check_removal(job, call);
}

}  // namespace berth
