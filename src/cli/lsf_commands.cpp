// bsub, bjobs and bkill.
#include <unistd.h>

#include "base/encoding.h"
#include "base/files.h"
#include "base/format.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/drop_in.h"
#include "cli/session.h"
#include "cli/submission.h"
#include "dialect/lsf/lsf.h"

namespace berth {
namespace {

// An operand is a script if it is a text file with #BSUB lines, and otherwise starts a command.
Script job_script(const Strings& operands) {
    if (operands.empty()) return read_script({});
    const std::string& first = operands.front();
    const std::string text =
        decode_text(is_regular_file(first) ? try_read_file(first).value_or("") : "");
    if (text.find('\0') < text.find("#BSUB") || !contains(text, "#BSUB"))
        return Script::from_shell_line(lsf::command_line(operands));
    Script script = Script::from_bytes(first, text);
    script.arguments.assign(operands.begin() + 1, operands.end());
    return script;
}

Error about(Error error, const JobRef& job) {
    error.subject = lsf::job_id(job);
    return error;
}

ActRequest kill_request(const CommandLine& line, Cluster& cluster) {
    if (line.settings.last_of({"J", "q", "u"}) == nullptr)
        require_operands(line, 1, line.operands.size());
    ActRequest request{.filter = lsf::common_filter(line, own_user_name())};
    request.signal = line.settings.read("s", parse_signal).value_or(SIGKILL);
    if (request.signal != SIGKILL) request.verb = Verb::signal;
    if (line.operands.empty()) {
        const auto jobs = cluster.list(request.filter).jobs;
        if (jobs.empty()) fail(Code::no_such_job, "no job matches");
        request.filter.jobs = {{.id = jobs.back().job.submission}};
    }
    return request;
}

bool is_interactive(const Settings& settings) {
    return settings.last_of({"I", "Ip", "XF"}) != nullptr;
}

int run_bsub_session(const Script& script, bool opens_shell, Draft& draft, Cluster& cluster) {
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
    const SessionVoice voice{
        .submitted =
            [&](const Receipt& receipt) {
                print(lsf::submission_reply(receipt, !draft.spec.queue.empty()));
                print_error("<<Waiting for dispatch ...>>\n");
            },
        .started =
            [](const JobView& view, bool) {
                print_error(formatted("<<Starting on {}>>\n", view.job.allocation.front().node));
            },
    };
    return run_session(cluster, draft, script, {voice});
}

}  // namespace

int bsub(const Strings& arguments) {
    const DropIn command{lsf::bsub_grammar(), lsf::kVersionLine, lsf::refusal, true};
    return command.run(arguments, [](const CommandLine& line, Cluster& cluster) {
        const bool opens_shell =
            line.operands.empty() && is_interactive(line.settings) && has_terminal();
        const Script script =
            opens_shell ? Script::from_words({"shell"}) : job_script(line.operands);
        Origin origin = current_origin();
        origin.lsf = cluster.describe().lsf;
        Draft draft = draft_job(Dialect::lsf, script, line.settings, origin);
        if (is_interactive(draft.settings))
            return run_bsub_session(script, opens_shell, draft, cluster);
        const Receipt receipt = submit_draft(cluster, draft, script);
        print(lsf::submission_reply(receipt, !draft.spec.queue.empty()));
        if (!draft.wait) return 0;
        print_error("<<Waiting for dispatch ...>>\n");
        const int status = await_status(cluster, receipt.id, lsf::wait_status);
        print_error("<<Job is finished>>\n");
        return status;
    });
}

int bjobs(const Strings& arguments) {
    const DropIn command{lsf::bjobs_grammar(), lsf::kVersionLine, lsf::refusal};
    return command.run(arguments, [&](const CommandLine& line, Cluster& cluster) {
        const JobFilter filter = lsf::bjobs_filter(line, own_user_name(), now());
        const auto jobs = cluster.list(filter).jobs;
        const std::string listing = lsf::bjobs_listing(jobs, line.settings, now());
        print(listing);
        const auto missing = missing_jobs(filter, jobs);
        for (const JobRef& job : missing) command.report(about(no_such_job(job), job));
        if (listing.empty() && missing.empty()) print_error(lsf::nothing_found(line.settings));
        // Pollers throw the whole answer away on any other code.
        return missing.size() > 1 && jobs.empty() ? 255 : 0;
    });
}

int bkill(const Strings& arguments) {
    const DropIn command{lsf::bkill_grammar(), lsf::kVersionLine, lsf::refusal};
    return command.run(arguments, [&](const CommandLine& line, Cluster& cluster) {
        const ActRequest request = kill_request(line, cluster);
        const auto results = cluster.act(request).results;
        if (results.empty()) fail(Code::no_such_job, "no job matches");
        int exit_code = 0;
        for (const auto& [job, error] : results) {
            if (error) {
                exit_code = command.report(about(*error, job));
            } else {
                print(formatted("Job <{}> is being {}\n", lsf::job_id(job),
                                line.settings.has("s") ? "signaled" : "terminated"));
            }
        }
        return exit_code;
    });
}

}  // namespace berth
