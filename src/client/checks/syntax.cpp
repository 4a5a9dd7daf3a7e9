#include "client/checks/syntax.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"
#include "model/rule_id.h"
#include "os/fd.h"
#include "os/process.h"

namespace berth::checks {
namespace {

constexpr std::size_t kLongestParsedScript = std::size_t{256} << 10U;

// A script with no #! line is read by the user's own shell.
bool is_read_by_bash_or_sh(const Program& program, const Environment& environment) {
    Strings words = items(join(program.interpreter, " "), " ");
    if (words.empty())
        words = {program.shell.empty() ? variable(environment, "SHELL") : program.shell};
    const auto shell = std::ranges::find_if(words, [](const std::string& word) {
        return base_name(word) != "env" && !word.starts_with('-');
    });
    return shell != words.end() && is_among(base_name(*shell), {"", "bash", "sh", "dash"});
}

std::optional<Finding> ask_bash(const std::string& script) {
    const Fd input(memfd_create("script", MFD_CLOEXEC));
    const Fd printed(memfd_create("messages", MFD_CLOEXEC));
    const bool is_written = printed && write_all(input.get(), script);
    if (!is_written) return finding_from_bash({}, -1);
    lseek(input.get(), 0, SEEK_SET);

    const pid_t bash = fork_to_run("bash", {input.get(), printed.get()}, [&] {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(input.get(), STDIN_FILENO);
        dup2(printed.get(), STDERR_FILENO);
        // The script, or a file that it sources, may switch these patterns on before it uses them.
        execute("/bin/bash", {"bash", "--norc", "-O", "extglob", "-n"}, {{"LC_ALL", "C"}});
        return 127;
    });
    const int code = wait_for(bash).shell_code();

    lseek(printed.get(), 0, SEEK_SET);
    return finding_from_bash(read_some(printed.get()), code);
}

// A script may have data after its last command, which the shell never reads.
bool ends_before(const ShellText& read, int line) {
    if (read.commands.empty()) return false;
    const ShellCommand& last = read.commands.back();
    const bool leaves =
        last.words[0] == "exit" || (last.words[0] == "exec" && last.words.size() > 1);
    return leaves && !last.conditional && last.line < line;
}

}  // namespace

std::optional<Finding> finding_from_bash(std::string_view printed, int code) {
    constexpr std::string_view kStart = "bash: line ";
    constexpr std::size_t kLongestMessage = 300;
    for (const auto line : split(printed, "\n")) {
        if (!line.starts_with(kStart)) continue;
        const Cut parts = cut(line.substr(kStart.size()), ':');
        const std::string_view message = trim(parts.after.substr(0, kLongestMessage));
        const bool is_warning = message.starts_with("warning: ");
        const auto number = std::min<std::int64_t>(to_number(parts.before).value_or(0), kMaxCount);
        return Finding{
            .rule = rule_name(RuleId::syntax_error),
            .severity = is_warning && code == 0 ? Severity::warning : Severity::error,
            .line = static_cast<int>(number),
            .message = formatted("bash cannot parse the script: {}",
                                 is_warning ? trim(cut(message, ':').after) : message),
            .fix =
                "look above this line for a quote, bracket, here-document or block that is not "
                "closed, or for a <placeholder>"};
    }
    if (code == 0) return std::nullopt;
    return Finding{.rule = rule_name(RuleId::not_checked),
                   .message = "the script's syntax, since 'bash -n' gave no verdict"};
}

std::optional<Finding> check_syntax(const std::string& script, const ShellText& read,
                                    const Program& program, const Environment& environment) {
    if (!is_read_by_bash_or_sh(program, environment)) return std::nullopt;
    const std::string text = script.substr(0, script.find('\0'));
    if (text.size() > kLongestParsedScript) {
        return Finding{.rule = rule_name(RuleId::not_checked),
                       .message = "the script's syntax, since the script is too long"};
    }

    std::optional<Finding> finding = ask_bash(text);
    if (!finding || !has_rule(*finding, RuleId::syntax_error)) return finding;
    if (ends_before(read, finding->line)) return std::nullopt;

    // bash counts the end of the file as one more line.
    finding->line = std::min(finding->line, static_cast<int>(std::ranges::count(text, '\n')));
    // An alias can stand for a keyword.
    if (contains(text, "expand_aliases")) finding->severity = Severity::warning;
    return finding;
}

}  // namespace berth::checks
