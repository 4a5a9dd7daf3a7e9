// Programs and interpreters that cannot run on the node.
#include <fcntl.h>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"
#include "client/checks/packages.h"
#include "dialects/common/directives.h"
#include "os/files.h"

namespace berth::checks {
namespace {

// A script's #! line may name another script.
constexpr int kMostInterpreters = 3;

std::string interpreter_file(const Inspection& job, const Strings& shebang,
                             const Invocation& call) {
    if (shebang.empty()) return {};
    const Strings operands = shebang.size() > 1 ? items(shebang[1], " ") : Strings{};
    if (base_name(shebang[0]) != "env") return job.shell.find_program(shebang[0], call);
    return operands.size() == 1 ? job.shell.find_program(operands[0], call) : "";
}

Strings shebang_of(const std::string& path) {
    const std::string start = read_some(Fd::try_open(path, O_RDONLY | O_NONBLOCK).get());
    return start.starts_with("#!") ? interpreter_of(cut(start, '\n').before) : Strings{};
}

// Follows #! lines to a binary, and judges that. Returns whether the binary cannot run on the node.
bool check_file(Inspection& job, const std::string& named, std::string file,
                const Invocation& call) {
    for (int depth = 0; depth < kMostInterpreters && !file.empty() && !is_nodes_own(file);
         ++depth) {
        const std::string real = real_path(file);
        const Change change = job.writes.at(file);
        // Each node has its own berth, too.
        if (is_nodes_own(real) || base_name(real) == "berth" || change == Change::expected)
            return false;

        const auto binary = read_elf(real);
        if (!binary) {
            file = interpreter_file(job, shebang_of(real), call);
            continue;
        }
        const auto misfit =
            misfit_of(*binary, job.target, job.uses_gpus() && !only_informs(call.words));
        if (!misfit) return false;

        // A login's start-up files may put another program of that name first on PATH.
        const bool may_differ = job.spec.program.login && !contains(named, "/") &&
                                job.shell.value("PATH") == job.starting_path;
        const bool is_sure = misfit->is_fatal && !may_differ && change == Change::none &&
                             !call.is_guess && !job.shell.is_guessed(file);
        const std::string subject = named == file || job.shell.absolute(named, call) == file
                                        ? job.shown(file)
                                        : formatted("{} runs {}, which", named, job.shown(file));
        job.add(misfit->rule, is_sure ? Severity::error : Severity::warning, call.source->line,
                formatted("{} {}", subject, misfit->problem), misfit->fix);
        return misfit->is_fatal;
    }
    return false;
}

void check_program(Inspection& job, const Strings& words, const std::string& file,
                   const Invocation& call) {
    const std::string environment = is_nodes_own(file) ? "" : environment_of(file);
    const std::string subject = formatted("program {} {}", file, only_informs(words));
    if (!job.has_seen(subject)) {
        job.mark_seen(subject);
        const bool cannot_run = check_file(job, words[0], file, call);
        if (cannot_run) job.unusable_environments.insert(environment);
    }

    if (!environment.empty() && !job.unusable_environments.contains(environment))
        check_environment(job, environment, words, call);
}

void check_command(Inspection& job, const Strings& words, const Invocation& call) {
    if (const std::string root = words[0] == "conda" ? job.shell.conda_root() : ""; !root.empty()) {
        // Whatever PATH has, the shell function runs this one.
        if (!job.has_seen("conda " + root)) check_file(job, "conda", root + "/bin/python", call);
        job.mark_seen("conda " + root);
        return;
    }
    const std::string file = job.shell.find_program(words[0], call);
    if (!file.empty()) check_program(job, words, file, call);
}

}  // namespace

void check_programs(Inspection& job, const Invocation& call) {
    if (call.words.empty() || !call.is_certain() || !job.spec.program.container.empty() ||
        !call.image.empty())
        return;
    // If a wrapper changes the folder or PATH, there is no telling which wrappers were looked up
    // before the change.
    const bool moves =
        call.assigned.contains("PWD") ||
        (call.assigned.contains("PATH") &&
         (call.wrappers.size() > 1 || !assigned_name(call.source->words[0]).empty()));
    for (const Strings& wrapper : call.wrappers) {
        if (!moves) check_command(job, wrapper, {.source = call.source, .words = wrapper});
    }
    check_command(job, call.words, call);
}

void check_interpreter(Inspection& job) {
    if (job.spec.session || !job.spec.program.container.empty()) return;
    const ShellCommand first_line{.line = 1};
    const Invocation call{.source = &first_line};
    const std::string file = interpreter_file(job, job.spec.program.interpreter, call);
    if (!file.empty()) check_program(job, {file, job.script.path}, file, call);
}

}  // namespace berth::checks
