// qsub.
#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/session.h"
#include "apps/berth/submission.h"
#include "base/format.h"
#include "client/operations/drafting.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/pbs/pbs.h"

namespace berth::cli {
namespace {

Script qsub_script(const CommandLine& line) {
    if (line.separated) return Script::from_words(line.operands);
    if (line.operands.empty() && line.settings.has("I")) return Script::from_words({"shell"});
    return read_script(line.operands.empty() ? "" : line.operands.front());
}

int run_qsub_session(const CommandLine& line, const Script& script, Draft& draft,
                     BerthCluster& cluster) {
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
    return command.run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
        require_operands(line, line.separated ? 1 : 0, line.separated ? line.operands.size() : 1);
        const Script script = qsub_script(line);
        Draft draft = draft_job(Dialect::pbs, script, line.settings, operations::current_origin());
        if (draft.settings.has("I")) return run_qsub_session(line, script, draft, cluster);
        if (draft.settings.has("X")) fail(Code::usage, "-X is for an interactive job", "add -I");

        const Receipt receipt = submit_draft(cluster, draft, script);
        if (!draft.settings.has("z"))
            print(pbs::job_id({.id = receipt.id}, !draft.spec.array.empty(), receipt.cluster) +
                  "\n");
        return draft.wait ? await_status(cluster, receipt.id, pbs::wait_status) : 0;
    });
}

}  // namespace berth::cli
