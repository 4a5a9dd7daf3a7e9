#include "dialects/translate/layout.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/format.h"
#include "dialects/common/embedded_text.h"
#include "dialects/common/runtime.h"
#include "dialects/translate/container_launch.h"
#include "dialects/translate/prologue.h"

namespace berth::translation {
namespace {

bool looks_like_directive(std::string_view content) {
    return std::ranges::any_of(Strings{"#SBATCH", "#SLURM", "#PBS", "#BSUB"},
                               [&](const std::string& prefix) {
                                   return content.starts_with(prefix) &&
                                          trim(content.substr(prefix.size())).starts_with('-');
                               });
}

// Where the comment on a directive's line starts; the line's length if it has none.
std::size_t comment_start(std::string_view content, Dialect dialect) {
    char quote = 0;
    for (std::size_t at = 1; at < content.size(); ++at) {
        const char c = content[at];
        if (c == '\\') {
            ++at;
        } else if (quote != 0) {
            if (c == quote) quote = 0;
        } else if (c == '"' || c == '\'') {
            quote = c;
        } else if (c == '#' && (dialect == Dialect::slurm || content[at - 1] == ' ' ||
                                content[at - 1] == '\t')) {
            return at;
        }
    }
    return content.size();
}

bool may_be_in_header(std::string_view content, Dialect dialect) {
    return content.empty() || content.starts_with('#') ||
           (dialect == Dialect::pbs && content == ":");
}

// What stays of a directive that goes.
std::string remains_of(std::string_view content, Dialect from, bool is_quoted) {
    const std::size_t comment = comment_start(content, from);
    std::string text = comment < content.size() ? formatted("{}\n", content.substr(comment)) : "";
    const std::string_view options =
        content.substr(0, comment).substr(std::min(content.find('-'), comment));
    return is_quoted ? text + formatted("# In {}: {}\n", title_of(from), trim(options)) : text;
}

// All three schedulers want the #! line first, above the directives.
std::string first_line(const Program& program) {
    if (!program.interpreter.empty()) return formatted("#!{}\n", join(program.interpreter, " "));
    return formatted("#!{}\n", program.shell.empty() ? "/bin/bash" : program.shell);
}

// Lines of sh that write the body to a file from a here-document, and run the file.
std::string as_document(const std::string& body, const Program& program, const Goal& goal,
                        int descriptor) {
    if (contains(body, {"\0", 1}))
        fail(Code::unsupported,
             "a script that holds binary data can only be sh, and outside a container",
             "keep the data in a file of its own");

    std::string end = "END_OF_SCRIPT";
    while (contains(body, end)) end += "_";

    ContainerLaunch launch;
    if (!program.container.empty()) {
        launch = container_launch(program, goal);
        launch.command += " ";
    }
    launch.command +=
        shell_command(program.interpreter.empty() ? Strings{"/bin/bash"} : program.interpreter);

    return formatted(
        "{4}script=$(mktemp)\ncat >\"$script\" <<'{0}'\n{1}{0}\n{2}exec {3} \"$script\" \"$@\"\n",
        end, body, unlinked("script", descriptor, program), launch.command, launch.preparation);
}

// The shell removes the job's temporary folder as it exits. A body that sets its own trap, or that
// replaces the shell, runs in a subshell, where it cannot undo that.
std::string guarded(const std::string& body, const std::string& prologue) {
    const bool may_undo = mentions(body, "trap") || mentions(body, "exec");
    if (!contains(prologue, kRemoveTmp) || !may_undo || contains(body, {"\0", 1})) return body;
    return formatted("trap : HUP INT TERM USR1 USR2\n(\n{}\n)\n", body);
}

}  // namespace

Parts edited(std::string_view script, Dialect from, Dialect to, const Edits& edits) {
    Parts parts;
    std::string pending;  // comments that may yet turn out to be above a directive
    bool in_header = true;
    bool continues = false;
    int number = 0;
    const std::set<int> embedded = embedded_lines(script);
    const std::size_t text_end = std::min(script.rfind('\n', script.find('\0')) + 1, script.size());
    for (const auto line : split(script.substr(0, std::max<std::size_t>(text_end, 1) - 1), "\n")) {
        ++number;
        const std::string plain = plain_punctuation(line.substr(0, 1000));
        const std::string_view content = trim(plain);
        const bool goes = edits.dropped.contains(number) || continues;
        continues = goes && content.ends_with('\\') && from != Dialect::slurm;
        in_header = in_header && (goes || may_be_in_header(content, from));

        const bool would_count =
            edits.silences_others && looks_like_directive(content) && !embedded.contains(number) &&
            (in_header || (to == Dialect::lsf && content.starts_with("#BSUB")));
        if (goes) {
            pending += remains_of(trim(line), from, edits.quoted.contains(number));
        } else if (!in_header || !content.starts_with(number == 1 ? "#!" : "#!/")) {
            pending += would_count ? formatted("#{}\n", trim(line)) : formatted("{}\n", line);
        }

        const auto inserted = edits.inserted.find(number);
        if (in_header && (goes || looks_like_directive(content)))
            parts.header += std::exchange(pending, {});
        if (inserted != edits.inserted.end()) parts.header += inserted->second;
    }

    parts.header += edits.appended;
    parts.body = pending + std::string(script.substr(text_end));
    return parts;
}

bool takes_prologue(const Program& program) {
    const Strings interpreter = program.interpreter.empty()
                                    ? Strings{program.shell.empty() ? "bash" : program.shell}
                                    : program.interpreter;
    return program.container.empty() && is_bourne_shell(interpreter);
}

std::string assembled(const Parts& parts, const Program& program, const std::string& prologue,
                      const Goal& goal) {
    if (prologue.empty() && program.container.empty())
        return first_line(program) + parts.header + parts.body;
    if (takes_prologue(program))
        return formatted("{}{}\n{}{}{}", first_line(program), parts.header, prologue,
                         parts.body.starts_with('\n') ? "" : "\n", guarded(parts.body, prologue));

    Program inner = program;
    if (inner.interpreter.empty() && !inner.shell.empty()) inner.interpreter = {inner.shell};
    // The script now enters its container itself, and berth must not do so a second time.
    const std::string header = replaced(parts.header, "# berth: container", "## berth: container");
    return formatted(
        "{}{}\n{}{}", first_line({}), header, prologue,
        guarded(as_document(parts.body, inner, goal, free_descriptor(prologue + parts.body)),
                prologue));
}

}  // namespace berth::translation
