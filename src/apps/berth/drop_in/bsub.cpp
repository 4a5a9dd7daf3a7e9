// bsub.
#include <unistd.h>

#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/dropped_names.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/session.h"
#include "apps/berth/submission.h"
#include "base/encoding.h"
#include "base/format.h"
#include "client/operations/drafting.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/lsf/lsf.h"
#include "os/files.h"

namespace berth::cli {
namespace {

// An operand is a script if it is a text file with #BSUB lines, and otherwise starts a command.
Script job_script(const Strings& operands) {
    if (operands.empty()) return read_script({});
    const std::string& first = operands.front();
    const std::string text =
        decode_text(is_regular_file(first) ? try_read_file(first).value_or("") : "", first);
    if (text.find('\0') < text.find("#BSUB") || !contains(text, "#BSUB"))
        return Script::from_shell_line(lsf::command_line(operands));
    Script script = Script::from_bytes(first, text);
    script.arguments.assign(operands.begin() + 1, operands.end());
    return script;
}

bool is_interactive(const Settings& settings) {
    return settings.last_of({"I", "Ip", "XF"}) != nullptr;
}

int run_bsub_session(const Script& script, bool opens_shell, Draft& draft, BerthCluster& cluster) {
    const Settings& settings = draft.settings;
    if (draft.wait) fail(Code::conflict, "-K and -I cannot be used together", "-I waits by itself");
    Session session{.terminal = opens_shell || settings.has("Ip"), .display = settings.has("XF")};
    if (script.command.empty()) session.kind = Session::Kind::script;
    // The script has used up standard input, but the terminal is still there.
    if (session.terminal && script.command.empty() && script.path.empty() &&
        isatty(STDOUT_FILENO) == 1)
        dup2(STDOUT_FILENO, STDIN_FILENO);
    // bash gives way to a lone command, where sh would stay and die of its Ctrl-C.
    if (!script.command.empty() && !opens_shell)
        session.words = {"/bin/bash", "-c", script.command};
    make_interactive(draft, session);

    const SessionMessages messages{
        .submitted =
            [&](const Receipt& receipt) {
                print(lsf::submission_reply(receipt, !draft.spec.queue.empty()));
                print_error("<<Waiting for dispatch ...>>\n");
            },
        .started =
            [](const JobView& view, bool) {
                print_error(
                    formatted("<<Starting on {}>>\n", view.job.attempt.allocation.front().node));
            },
    };
    return run_session(cluster, draft, script, {messages});
}

}  // namespace

int bsub(const Strings& arguments) {
    const DropIn command{lsf::kBsub, lsf::kVersionLine, lsf::refusal, true};
    return command.run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
        const bool opens_shell =
            line.operands.empty() && is_interactive(line.settings) && has_terminal();
        const Script script =
            opens_shell ? Script::from_words({"shell"}) : job_script(line.operands);
        Origin origin = operations::current_origin();
        origin.lsf = cluster.describe().lsf;
        Draft draft = draft_job(Dialect::lsf, script, line.settings, origin);
        if (is_interactive(draft.settings))
            return run_bsub_session(script, opens_shell, draft, cluster);

        draft.spec.streams.report = !draft.spec.streams.kept_by_berth;
        const Receipt receipt = submit_draft(cluster, draft, script);
        print(lsf::submission_reply(receipt, !draft.spec.queue.empty()));
        warn_of_dropped_names(receipt.findings, script.label());
        if (!draft.wait) return 0;
        print_error("<<Waiting for dispatch ...>>\n");
        const int status = await_status(cluster, receipt.id, lsf::wait_status);
        print_error("<<Job is finished>>\n");
        return status;
    });
}

}  // namespace berth::cli
