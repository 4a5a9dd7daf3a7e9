// sbatch.
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/slurm_command.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/submission.h"
#include "base/format.h"
#include "client/operations/drafting.h"
#include "client/operations/submit.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/slurm/slurm.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

Script batch_script(const CommandLine& line) {
    if (const auto command = line.settings.text("wrap")) {
        if (!line.operands.empty()) {
            fail(Code::usage, "Script arguments not permitted with --wrap option",
                 "give a script or --wrap, not both");
        }
        return Script::from_shell_line(*command);
    }
    if (line.operands.empty()) return read_script({});
    Script script = read_script(line.operands.front());
    script.arguments.assign(line.operands.begin() + 1, line.operands.end());
    return script;
}

int try_batch_job(BerthCluster& cluster, const Draft& draft, const Script& script) {
    try {
        const Receipt receipt =
            operations::try_out(cluster, draft, script, stderr_observer(script));
        remark_on(receipt.findings, script.label());
        print_error(slurm::trial_reply(receipt, draft.spec, now()));
        return 0;
    } catch (const Failure& failure) {
        const Error& error = failure.error();
        print_error(slurm::trial_refusal(error).text);
        print_diagnosis(error, "sbatch");
        return 1;
    }
}

}  // namespace

int sbatch(const Strings& arguments) {
    const DropIn command = slurm_submitter(slurm::kSbatch);
    return command.run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
        const Script script = batch_script(line);
        const Draft draft =
            draft_job(Dialect::slurm, script, line.settings, operations::current_origin());
        if (draft.settings.has("test-only")) return try_batch_job(cluster, draft, script);

        const JobId id = submit_draft(cluster, draft, script).id;
        if (draft.settings.has("parsable")) {
            print(formatted("{}\n", id));
        } else if (!draft.settings.has("quiet")) {
            print(formatted("Submitted batch job {}\n", id));
        }
        return draft.wait ? await_status(cluster, id, slurm::wait_status) : 0;
    });
}

}  // namespace berth::cli
