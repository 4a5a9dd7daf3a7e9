// berth inspect.
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/submission.h"
#include "client/operations/drafting.h"
#include "client/operations/lifecycle.h"
#include "client/views/job_details.h"
#include "client/views/json.h"
#include "dialects/native/native.h"

namespace berth::cli {
namespace {

int inspect_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const Script script = read_script(line.operands.front());
    const auto cluster = contains(script.text, "#BSUB")
                             ? operations::running_cluster(Home::from_environment())
                             : std::nullopt;
    const Draft draft =
        operations::draft_for_berth(line.settings, script, cluster ? cluster->lsf : LsfHabits{});

    print(line.settings.has("json") ? json::inspection(draft)
                                    : views::describe_request(draft, script, output_palette()));
    return 0;
}

}  // namespace

const Command kInspectCommand{
    "inspect",
    {.command = "berth inspect",
     .operands = "SCRIPT",
     .summary = "Show what a script asks for, without running it.\nNeeds no cluster. Exits 1 "
                "if the script is refused.",
     .options = native::job_options(),
     .shared_options = kPlainOptions,
     .examples = "berth inspect train.sh\nberth inspect --json --dialect pbs train.sh"},
    inspect_command};

}  // namespace berth::cli
