#include "client/remote/job_wrapper.h"

#include "base/format.h"
#include "base/text.h"
#include "client/remote/shell.h"
#include "dialects/common/directives.h"
#include "job_scripts/job_scripts.h"

namespace berth::remote {

std::string wrapped_for_slurm(const std::string& script, const std::vector<WrapperPart>& parts) {
    if (parts.empty()) return script;

    WrapperPart all;
    for (const WrapperPart& part : parts) {
        all.directives += part.directives;
        all.before += part.before;
        all.beside += part.beside;
        all.awaited += part.awaited;
        all.after += part.after;
        if (!part.launcher.empty()) all.launcher += part.launcher + " ";
    }

    // Without `trap -`, bash would start a background process with SIGINT and SIGQUIT ignored.
    const std::string start = formatted(R"x(
berth_script=$(mktemp) && {} >"$berth_script" || exit
[ "$berth_ending" = exited ] || exit 143
(trap - INT QUIT; exec {}{} "$berth_script" "$@") <&0 8>&- &
berth_pid=$!
)x",
                                        printing(script), all.launcher, interpreter_words(script));

    std::string wrapper = "#!/bin/bash\n" + header_of(script) + all.directives;
    wrapper += job_script_body("slurm_wrapper_opening.sh");
    wrapper += all.before + start + all.beside;
    wrapper += job_script_body("slurm_wrapper_wait.sh");
    wrapper += all.awaited;
    wrapper += job_script_body("slurm_wrapper_closing.sh");
    wrapper += all.after;
    return wrapper + "exit \"$berth_code\"\n";
}

std::string header_of(std::string_view script) {
    std::string header;
    bool continues = false;
    for (const auto line : split(script, "\n")) {
        const std::string_view text = trim(line);
        if (!continues && !text.empty() && !text.starts_with('#') && !text.starts_with(':')) break;
        if (!continues && (!text.starts_with('#') || text.starts_with("#!"))) continue;

        continues = text.ends_with('\\') && (continues || text.starts_with("#PBS"));
        header +=
            continues ? std::string(line.substr(0, line.rfind('\\'))) : formatted("{}\n", line);
    }
    return header;
}

std::string interpreter_words(std::string_view script) {
    const Strings interpreter = interpreter_of(script);
    return interpreter.empty() ? R"("${SHELL:-/bin/sh}")" : shell_command(interpreter);
}

}  // namespace berth::remote
