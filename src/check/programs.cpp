// Programs and interpreters that cannot run on the node.
#include <fcntl.h>

#include "base/files.h"
#include "base/format.h"
#include "check/commands.h"
#include "check/inspection.h"
#include "check/packages.h"
#include "dialect/directives.h"

namespace berth {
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

// Returns whether it was found wanting.
bool check_file(Inspection& job, const std::string& named, std::string file,
                const Invocation& call) {
    for (int depth = 0; depth < kMostInterpreters && !file.empty() && !is_nodes_own(file);
         ++depth) {
        const std::string real = real_path(file);
        // Each node has its own berth, too.
        if (is_nodes_own(real) || base_name(real) == "berth" || job.shell.may_have_written(file))
            return false;
        const auto binary = read_elf(real);
        if (!binary) {
            file = interpreter_file(job, shebang_of(real), call);
            continue;
        }
        const auto misfit = misfit_of(*binary, job.target, job.uses_gpus());
        if (!misfit) return false;
        // A login's start-up files may put another first on PATH.
        const bool may_differ = job.spec.program.login && !contains(named, "/") &&
                                job.shell.value("PATH") == job.starting_path;
        const std::string subject = named == file || job.shell.absolute(named) == file
                                        ? job.shown(file)
                                        : formatted("{} runs {}, which", named, job.shown(file));
        job.add(misfit->rule, misfit->is_fatal && !may_differ ? Severity::error : Severity::warning,
                call.source->line, formatted("{} {}", subject, misfit->problem), misfit->fix);
        return misfit->is_fatal;
    }
    return false;
}

void check_program(Inspection& job, const Strings& words, const std::string& file,
                   const Invocation& call) {
    const std::string environment = is_nodes_own(file) ? "" : environment_of(file);
    if (job.is_new("program " + file) && check_file(job, words[0], file, call))
        job.is_new("unusable " + environment);
    if (!environment.empty() && !job.seen.contains("unusable " + environment))
        check_environment(job, environment, words, call);
}

}  // namespace

void check_programs(Inspection& job, const Invocation& call) {
    if (call.words.empty() || !call.is_certain() || !job.spec.program.container.empty()) return;
    if (const std::string& root = job.shell.conda_root(); call.name == "conda" && !root.empty()) {
        // Whatever PATH has, the shell function runs this one.
        if (job.is_new("conda " + root)) check_file(job, "conda", root + "/bin/python", call);
        return;
    }
    if (!option_values(call.words, {"--container"}).empty()) return;
    // A wrapper's operands are options, their values, and at last a program.
    for (auto word = call.words.begin(); word != call.words.end(); ++word) {
        const bool is_first = word == call.words.begin();
        if (!is_first && (word->starts_with('-') || contains(*word, "="))) continue;
        if (!is_first && is_among(*(word - 1), {"-o", "-e", "-i", "-J", "-x", "-p", "--output",
                                                "--error", "--job-name"}))
            continue;
        if (!is_known(*word) && (is_first || !(word - 1)->starts_with('-'))) return;
        const std::string file = job.shell.find_program(*word, call);
        if (!file.empty()) check_program(job, {word, call.words.end()}, file, call);
        const bool is_operand = !is_first && file.empty() &&
                                ((word - 1)->starts_with('-') || is_digit((*word + " ")[0]));
        if (!is_wrapper(base_name(*word)) && !is_operand) return;
    }
}

void check_interpreter(Inspection& job) {
    if (job.spec.session || !job.spec.program.container.empty()) return;
    const ShellCommand first_line{.line = 1};
    const Invocation call{.source = &first_line};
    const std::string file = interpreter_file(job, job.spec.program.interpreter, call);
    if (!file.empty()) check_program(job, {file, job.script.path}, file, call);
}

}  // namespace berth
