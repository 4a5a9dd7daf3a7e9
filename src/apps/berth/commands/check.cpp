// berth check.
#include <algorithm>
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/submission.h"
#include "client/operations/check.h"
#include "client/operations/select_cluster.h"
#include "client/views/findings.h"
#include "client/views/json.h"
#include "dialects/native/native.h"

namespace berth::cli {
namespace {

constexpr std::array kCheckOptions{
    kWhichSite, Option{"ignore", 0, "RULE,...", "leave out these findings"}, kJson, kHelp};

int check_command(const CommandLine& line) {
    const Script script = script_for_berth(line);
    const auto [findings, unchecked] =
        operations::check_and_report(operations::chosen_site(line.settings), line.settings, script);

    if (line.settings.has("json")) {
        print(json::check_report(findings, unchecked));
    } else {
        print(views::render_findings(findings, script.label(), output_palette()));
        if (findings.empty()) remark("nothing found");
        print_error(views::render_unchecked(unchecked, script.label()));
    }
    return std::ranges::count(findings, Severity::error, &Finding::severity) > 0 ? 1 : 0;
}

}  // namespace

const Command kCheckCommand{
    "check",
    {.command = "berth check",
     .operands = "SCRIPT [ARGUMENT...] | -- COMMAND [ARGUMENT...]",
     .summary = "Find what would go wrong with a job, without running it.\nNeeds no cluster. "
                "Exits 1 if the job would be refused, or its script cannot be parsed.",
     .options = native::job_options(),
     .shared_options = kCheckOptions,
     .examples = "berth check train.sh\nberth check --site site.toml --json train.sh"},
    check_command};

}  // namespace berth::cli
