// sattach.
#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/steps.h"
#include "base/format.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"
#include "steps/client/step_observer.h"

namespace berth::cli {
namespace {

steps::ObserverOptions observer_options(const Settings& settings, const Grant& grant) {
    std::int64_t tasks = 0;
    for (const StepShare& share : grant.nodes) tasks += std::ssize(share.ranks);
    const auto parse_rank = [&](std::string_view text) {
        return static_cast<int>(parse_number(text, 0, tasks - 1));
    };

    steps::ObserverOptions options{.input_rank = settings.read("input-filter", parse_rank),
                                   .output_rank = settings.read("output-filter", parse_rank),
                                   .error_rank = settings.read("error-filter", parse_rank),
                                   .labels = settings.has("label"),
                                   .terminal = settings.has("pty")};
    if (options.terminal && (options.input_rank || options.output_rank || options.error_rank))
        fail(Code::conflict, "--pty cannot be used with a filter", "leave one of them out");
    return options;
}

}  // namespace

int sattach(const Strings& arguments) {
    const DropIn command{slurm::kSattach, slurm::kVersionLine, step_tool_refusal, true};
    return command.run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
        if (line.settings.has("usage")) {
            print(help_text(slurm::kSattach));
            return 0;
        }
        require_operands(line, 1, 1);
        const StepName name = parse_step_name(line.operands.front());
        if (!name.step)
            fail(Code::usage, "sattach needs a step",
                 formatted("give its number, as in {}.0", name.job.text()));

        steps::JobConnection job = connect_to_job(cluster, name.job);
        const Grant grant = job.find_step(*name.step);
        if (line.settings.has("layout")) {
            print(slurm::describe_layout(grant, job.view().job.attempt.allocation));
            return 0;
        }
        return steps::observe_step(job, grant, observer_options(line.settings, grant)).shell_code();
    });
}

}  // namespace berth::cli
