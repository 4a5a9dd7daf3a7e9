#include "client/remote/job_wrapper.h"

#include "base/format.h"
#include "base/text.h"
#include "client/remote/shell.h"
#include "dialects/common/directives.h"

namespace berth::remote {
namespace {

// When Slurm ends a job, it sends SIGTERM to the script as well, so only a SIGTERM that leaves the
// job running is passed on.
constexpr std::string_view kWrapperOpening = R"x(
# From berth: runs the script with the features that the job has asked for.
berth_ending=exited berth_runs_again= berth_pid=
berth_job_is_running() {
  local jobs
  jobs=$(squeue --noheader --jobs="$SLURM_JOB_ID" --Format=JobID:.20,State:.20 2>/dev/null) || return 2
  [ "$(awk -v job="$SLURM_JOB_ID" '$1 == job { print $2 }' <<<"$jobs")" = RUNNING ]
}
berth_pass_on() { [ -z "$berth_pid" ] || kill -s "$1" "$berth_pid" 2>/dev/null; }
for berth_signal in HUP INT QUIT USR1 USR2 ALRM URG XCPU; do
  trap "berth_pass_on $berth_signal" "$berth_signal"
done
trap 'if berth_job_is_running; then berth_pass_on TERM; else berth_ending=terminated; fi' TERM
)x";

// A signal makes `wait` return early, so it is called until the script has really gone. If the
// signal comes just as the script ends, bash may lose the status, and the last `wait` gives -1.
constexpr std::string_view kWrapperWait = R"x(
berth_code=1
while kill -0 "$berth_pid" 2>/dev/null; do wait "$berth_pid" 2>/dev/null; berth_code=$?; done
wait "$berth_pid" 2>/dev/null
berth_code=$(($? < 0 ? berth_code : $?)) berth_pid=
rm -f "$berth_script"
)x";

}  // namespace

std::string wrapped_for_slurm(const std::string& script, const std::vector<WrapperPart>& parts) {
    if (parts.empty()) return script;

    WrapperPart all;
    for (const WrapperPart& part : parts) {
        all.directives += part.directives;
        all.before += part.before;
        all.beside += part.beside;
        all.after += part.after;
        if (!part.launcher.empty()) all.launcher += part.launcher + " ";
    }

    // Without `trap -`, bash would start a background process with SIGINT and SIGQUIT ignored.
    const std::string start = formatted(R"x(
berth_script=$(mktemp) && {} >"$berth_script" || exit
[ "$berth_ending" = exited ] || exit 143
(trap - INT QUIT; exec {}{} "$berth_script" "$@") <&0 &
berth_pid=$!
)x",
                                        printing(script), all.launcher, interpreter_words(script));
    return formatted("#!/bin/bash\n{}{}{}{}{}{}{}{}exit \"$berth_code\"\n", header_of(script),
                     all.directives, kWrapperOpening, all.before, start, all.beside, kWrapperWait,
                     all.after);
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
