// qsub.
#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/dropped_names.h"
#include "apps/berth/drop_in/pbs_server.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/session.h"
#include "apps/berth/submission.h"
#include "base/format.h"
#include "client/operations/drafting.h"
#include "client/operations/jobs.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/pbs/pbs.h"

namespace berth::cli {
namespace {

Script qsub_script(const CommandLine& line) {
    if (line.separated) return Script::from_words(line.operands);
    if (line.operands.empty() && line.settings.has("I")) return Script::from_words({"shell"});

    const std::string path = line.operands.empty() ? "" : line.operands.front();
    try {
        return read_script(path);
    } catch (const Failure& failure) {
        if (failure.error().code != Code::empty_script) throw;
        return {.path = path == "-" ? "" : path, .text = "\n"};  // PBS runs it, as a placeholder
    }
}

// A script from another site may name that site's server, so the job runs here all the same.
void note_other_server(Draft& draft, BerthCluster& cluster) {
    const std::string destination = draft.settings.text("q").value_or("");
    const std::string_view server = cut(destination, '@').after;
    if (PbsServer(cluster).is_ours(server)) return;
    draft.note(RuleId::unknown_name, draft.settings.place("q"),
               formatted("there is no server {} here, so the job runs on this cluster",
                         in_quotes(server)));
}

int await_exit_status(BerthCluster& cluster, JobId job) {
    int highest = 0;
    for (const JobView& view : operations::await_job(cluster, {.id = job}))
        highest = std::max(highest, pbs::wait_status(view));
    return highest;
}

int run_qsub_session(const CommandLine& line, const Script& script, Draft& draft,
                     BerthCluster& cluster) {
    if (!draft.spec.array.empty()) {
        fail({.code = Code::conflict,
              .message = "an array cannot be interactive",
              .fix = "leave out -I or -J",
              .subject = "-J"});
    }
    if (!has_terminal()) {
        fail(Code::unsupported, "standard input must be a terminal for an interactive job",
             "to run a command without one: berth run -- COMMAND");
    }
    make_interactive(draft, {.words = line.separated ? line.operands : Strings{},
                             .terminal = true,
                             .display = draft.settings.has("X")});

    std::string id;
    const SessionMessages messages{
        .submitted =
            [&](const Receipt& receipt) {
                id = pbs::job_id({.id = receipt.id}, false, receipt.cluster);
                print(formatted("qsub: waiting for job {} to start\n", id));
            },
        .started = [&](const JobView&, bool) { print(formatted("qsub: job {} ready\n\n", id)); },
        .ended = [&](const JobView&) { print(formatted("\nqsub: job {} completed\n", id)); },
    };
    return run_session(cluster, draft, script, {messages});
}

}  // namespace

int qsub(const Strings& arguments) {
    const DropIn command{pbs::kQsub, pbs::kVersionLine, pbs::refusal, true};
    return run_as_pbs(command, arguments, [](const CommandLine& line, BerthCluster& cluster) {
        require_operands(line, line.separated ? 1 : 0, line.separated ? line.operands.size() : 1);
        const Script script = qsub_script(line);
        Draft draft = draft_job(Dialect::pbs, script, line.settings, operations::current_origin());
        note_other_server(draft, cluster);
        if (draft.settings.has("I")) return run_qsub_session(line, script, draft, cluster);
        if (draft.settings.has("X")) fail(Code::usage, "-X is for an interactive job", "add -I");

        const Receipt receipt = submit_draft(cluster, draft, script);
        warn_of_dropped_names(receipt.findings, script.label());
        if (!draft.settings.has("z"))
            print(pbs::job_id({.id = receipt.id}, !draft.spec.array.empty(), receipt.cluster) +
                  "\n");
        return draft.wait ? await_exit_status(cluster, receipt.id) : 0;
    });
}

}  // namespace berth::cli
