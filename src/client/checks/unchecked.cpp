// What the checks cannot see, so that a script with no findings is not taken for a sound one.
#include <algorithm>

#include "base/format.h"
#include "client/checks/commands.h"
#include "client/checks/fitness.h"
#include "client/checks/inspection.h"
#include "client/checks/shell_words.h"
#include "dialects/common/runtime.h"
#include "os/files.h"

namespace berth::checks {
namespace {

void note_sourced_file(Inspection& job, const Invocation& call) {
    const std::string typed = call.words.size() > 1 ? call.words[1] : "";
    const std::string path = job.shell.absolute(typed, call);
    const bool is_there = !path.empty() && exists(path);
    if (is_there && is_listed(base_name(typed), " activate conda.sh ")) return;
    job.note_unchecked(
        call.source->line,
        is_there ? formatted("the commands in {}", job.shown(path))
                 : formatted("the file {}, which cannot be found from here", in_quotes(typed)));
}

void note_modules(Inspection& job, const Invocation& call) {
    const Strings& trees = job.target.software.modules;
    if (call.module_words().front() != "load") return;
    if (trees.empty()) {
        job.note_unchecked(call.source->line,
                           "whether the modules exist, since the site names no module tree");
    } else if (!std::ranges::all_of(trees, is_folder) || std::ranges::any_of(trees, is_nodes_own)) {
        job.note_unchecked(
            call.source->line,
            formatted("whether the modules exist, since the trees of {} cannot be seen from here",
                      name_of(job.target)));
    }
}

void note_program(Inspection& job, const Invocation& call) {
    const std::string& word = call.words.front();
    const int line = call.source->line;
    if (is_shell_builtin(word) || word.starts_with("((") ||
        call.source->words[0].starts_with("((") ||
        is_listed(word, " pushd popd let local select getopts mapfile readarray type hash "))
        return;

    if (!call.image.empty() || !job.spec.program.container.empty()) {
        job.note_unchecked(line, "the programs in the container");
    } else if (!is_known(word)) {
        job.note_unchecked(line, "a command that is known only when the job runs");
    } else if (const std::string file = job.shell.find_program(word, call); file.empty()) {
        // After a module or a sourced file, PATH is unknown, but a system's own tools stay sound.
        const bool is_system_tool = !contains(word, "/") && !is_python(word) &&
                                    !is_toolchain(word) && exists("/usr/bin/" + word);
        if (!is_system_tool && !reaches_other_nodes(word))
            job.note_unchecked(line, formatted("the program {}, which cannot be found from here",
                                               in_quotes(word)));
    } else if (!call.is_certain() && !is_nodes_own(file)) {
        job.note_unchecked(
            line, formatted("{}, which the script may skip or allow to fail", job.shown(file)));
    } else if (call.is({"bash", "sh"}) ? subcommand_of(call.words).ends_with(".sh")
                                       : word.ends_with(".sh")) {
        job.note_unchecked(line, "the commands in " +
                                     (call.is({"bash", "sh"}) ? subcommand_of(call.words) : word));
    }
}

}  // namespace

void note_unchecked_command(Inspection& job, const Invocation& call) {
    if (!job.progress.on_unchecked || call.words.empty()) return;
    if (call.is({"source", "."})) {
        note_sourced_file(job, call);
    } else if (call.name == "eval") {
        job.note_unchecked(call.source->line, "what eval runs");
    } else if (!call.module_words().empty()) {
        note_modules(job, call);
    } else {
        note_program(job, call);
    }
}

void note_unchecked_script(Inspection& job) {
    const Strings& interpreter = job.spec.program.interpreter;
    if (job.script.command.empty() && !interpreter.empty() && !is_bourne_shell(interpreter))
        job.note_unchecked(0, "the script's commands, which are for " + join(interpreter, " "));
    if (!job.text.is_whole)
        job.note_unchecked(0, "the end of the script, which is too long to read");
}

}  // namespace berth::checks
