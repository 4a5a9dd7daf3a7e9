// Files that will not be where the script looks for them.
#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"
#include "dialects/common/phrases.h"
#include "os/files.h"

namespace berth::checks {
namespace {

// The file or folder that the command cannot do without; empty if there is none to name.
std::string needed_path(const Invocation& call) {
    if (call.is({"cd", "source", "."}))
        return call.words.size() > 1 && (call.name == "cd" || contains(call.words[1], "/"))
                   ? call.words[1]
                   : "";
    if (is_python(call.name) || call.is({"bash", "sh", "Rscript", "julia", "torchrun"})) {
        const auto file =
            std::find_if(call.words.begin() + 1, call.words.end(), [](const std::string& word) {
                return is_listed(word, " -m -c -lc -ec -xc -ic -e ") || contains(word, " ") ||
                       (contains(word, ".") &&
                        is_among(word.substr(word.rfind('.')), {".py", ".sh", ".R", ".jl"}));
            });
        return file == call.words.end() || file->starts_with('-') || contains(*file, " ") ? ""
                                                                                          : *file;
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
    const std::string path = typed.starts_with('-') ? "" : job.shell.absolute(typed, call);
    if (path.empty() || is_nodes_own(path) || exists(path) ||
        job.writes.at(path) >= Change::possible || !job.spec.dependency.empty())
        return;

    const int line = call.source->line;
    const JobSpec& spec = job.spec;
    const bool starts_elsewhere = !typed.starts_with('/') && !job.shell.has_changed_folder() &&
                                  !call.assigned.contains("PWD") &&
                                  spec.program.folder != spec.submit_folder;
    if (starts_elsewhere && exists(resolve_path(spec.submit_folder, typed))) {
        job.warn(RuleId::wrong_folder, line,
                 formatted("the job starts in {}, but {} is in {}", job.shown(spec.program.folder),
                           typed, job.shown(spec.submit_folder)),
                 formatted("put this above it: cd \"${}\"", submit_folder_variable(spec.dialect)));
    } else if (is_in_missing_home(path)) {
        job.warn(RuleId::missing_file, line,
                 formatted("{} is in a home folder that is not here", path),
                 "use $HOME, or a path of your own");
    } else if (!typed.starts_with('/') && !job.has_seen("missing " + path)) {
        job.mark_seen("missing " + path);
        // The script may be checked away from where it will run.
        job.add(RuleId::missing_file, Severity::note, line,
                formatted("{} is not there", job.shown(path)), "");
    }
}

// "rm -r $DATA/x" with DATA unset starts from the root.
void check_removal(Inspection& job, const Invocation& call) {
    const auto forbids_unset = [](const std::string& word) {
        return word == "nounset" || (word.starts_with('-') && contains(word, "u"));
    };
    if (call.name == "set" && std::ranges::any_of(call.words, forbids_unset))
        job.fails_on_unset_variables = true;
    if (call.name != "rm" || job.shell.has_run_unknown_code() || job.spec.program.login ||
        job.fails_on_unset_variables ||
        std::ranges::any_of(job.spec.program.interpreter, forbids_unset))
        return;

    for (const std::string& word : call.source->words) {
        const std::string plain = replaced(replaced(replaced(word, "\"", ""), "{", ""), "}", "");
        const auto [start, rest, has_rest] = cut(plain, '/');
        if (!start.starts_with('$') || !has_rest ||
            assigned_name(formatted("{}=", start.substr(1))).empty() ||
            job.shell.value(start.substr(1)))
            continue;
        job.warn(RuleId::unset_removal, call.source->line,
                 formatted("{} is not set, so this removes /{}", start, rest),
                 formatted("set it, or write ${{{}:?}}", start.substr(1)));
    }
}

}  // namespace

void check_paths(Inspection& job, const Invocation& call) {
    if (!job.script.command.empty() || call.source->conditional) return;
    const std::string written =
        replaced(replaced(replaced(join(call.source->words, " "), "\"", ""), "{", ""), "-- ", "");
    // The copy's own path is right for reading the script, and only its folder is wrong.
    const bool finds_path = contains(written, "readlink -f $0") || contains(written, "realpath $0");
    const bool finds_itself =
        contains(written, "dirname $0") || contains(written, "dirname $BASH_SOURCE") ||
        (finds_path && contains(call.words.empty() ? job.script.text : written, "dirname"));
    if (finds_itself && !call.is_nested && !contains(written, ":-") &&
        !contains(job.script.text, "scontrol show job")) {
        job.warn(RuleId::own_folder, call.source->line,
                 "the job runs a copy of the script, so $0 does not lead to the files beside it",
                 formatted("use \"${}\", the folder that it was submitted from",
                           submit_folder_variable(job.spec.dialect)));
    }

    if (call.words.empty() || !call.is_certain()) return;
    if (job.spec.program.container.empty() && call.image.empty()) check_missing(job, call);
    check_removal(job, call);
}

}  // namespace berth::checks
