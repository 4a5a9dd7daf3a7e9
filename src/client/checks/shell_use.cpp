// Habits of an interactive bash that fail in a batch script.
#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"

namespace berth::checks {
namespace {

// On Red Hat's and SUSE's systems, sh is bash.
bool may_have_dash(const Platform& platform) {
    const std::string os = lower(platform.os);
    return std::ranges::none_of(Strings{"rocky", "alma", "red hat", "rhel", "centos", "fedora",
                                        "suse", "sles", "oracle", "amazon"},
                                [&](const std::string& name) { return contains(os, name); });
}

void check_bashism(Inspection& job, const Invocation& call) {
    const Strings& interpreter = job.spec.program.interpreter;
    if (job.spec.session || call.is_nested || interpreter.empty() ||
        !interpreter[0].ends_with("/sh") || !may_have_dash(job.target.platform))
        return;

    const std::string& first = call.source->words[0];
    const bool is_array = !assigned_name(first).empty() && cut(first, '=').after.starts_with('(');
    if (!is_array && !is_among(first, {"source", "[[", "declare", "shopt", "pushd"})) return;
    job.warn_once("bashism", RuleId::bash_in_sh, call.source->line,
                  formatted("{} is bash's, and fails where sh is dash, as on Debian and Ubuntu",
                            is_array ? "an array" : in_quotes(first)),
                  job.script.command.empty() ? "start the script with #!/bin/bash"
                                             : "run it with bash -c, or write . for source");
}

void check_conda_hook(Inspection& job, const Invocation& call) {
    if (!call.is({"conda", "mamba", "micromamba"}) || call.words.size() < 2 ||
        call.words[1] != "activate" || !call.is_certain() || !call.image.empty())
        return;
    const bool is_login =
        job.spec.program.login ||
        (job.spec.program.interpreter.size() > 1 &&
         job.spec.program.interpreter[1].find_first_of("li") != std::string::npos);
    if (is_login || job.shell.has_run_unknown_code() || !job.shell.loaded_modules().empty() ||
        job.shell.value(formatted("BASH_FUNC_{}%%", call.name)) || job.shell.value("BASH_ENV"))
        return;
    job.warn(
        RuleId::no_conda_hook, call.source->line,
        formatted(
            "'{} activate' works only in a shell that has been set up for it, and a script is not",
            call.name),
        formatted("put this above it: eval \"$({})\"",
                  call.name == "conda" ? "conda shell.bash hook"
                                       : call.name + " shell hook --shell bash"));
}

// A pipeline's exit code is that of its last command.
void check_tee(Inspection& job, const Invocation& call) {
    const std::string& source = call.source->pipe_source;
    const bool only_reports =
        is_listed(base_name(source),
                  " : echo printf date cat env printenv set hostname pwd ls df "
                  "free uname lscpu nvidia-smi module scontrol ");
    if (!call.is({"tee"}) || source.empty() || only_reports || call.source->background ||
        job.spec.session)
        return;

    if (job.has_seen("tee")) return;
    job.mark_seen("tee");

    const std::string text = formatted("{} {} {}", job.script.text, join(job.script.arguments, " "),
                                       job.shell.value("SHELLOPTS").value_or(""));
    if (contains(text, "pipefail") || contains(text, "PIPESTATUS")) return;
    job.warn(RuleId::hidden_failure, call.source->line,
             formatted("'| tee' hides the exit code of {}, so the job succeeds even if that fails",
                       printable(source)),
             "run it with bash, and put 'set -eo pipefail' above it");
}

}  // namespace

void check_shell_use(Inspection& job, const Invocation& call) {
    check_bashism(job, call);
    check_conda_hook(job, call);
    check_tee(job, call);
}

void check_script_ending(Inspection& job) {
    for (const int line : job.text.broken_continuations)
        job.warn(RuleId::broken_continuation, line,
                 "a blank follows the backslash, so the command ends on this line",
                 "remove the blank");

    // A background command that only echo, date and the like follow is the work itself.
    const auto& commands = job.text.commands;
    const auto waits = [](const ShellCommand& command) {
        return command.words[0] == "wait" ||
               (command.words[0] == "trap" && contains(join(command.words, " "), "wait"));
    };
    if (!job.text.is_whole || std::ranges::any_of(commands, waits)) return;

    const auto backwards = std::views::reverse(commands);
    const auto last = std::ranges::find_if(backwards, [](const ShellCommand& command) {
        return command.background ||
               !(is_among(command.words[0], {"echo", "printf", "date", "exit", ":"}) ||
                 (command.words.size() == 1 && !assigned_name(command.words[0]).empty()));
    });
    if (last == backwards.end() || !last->background || last->conditional) return;
    job.warn(RuleId::no_wait, last->line,
             "the script ends with this still in the background, and that ends the job",
             "add 'wait' at the end, or remove the &");
}

}  // namespace berth::checks
