// berth doctor.
#include <algorithm>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "client/operations/berthd.h"
#include "client/views/json.h"
#include "client/views/table.h"

namespace berth::cli {
namespace {

int doctor_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Findings findings =
        operations::call_daemon(Home::from_environment(), "doctor", line.settings, {}).findings;

    views::Table table;
    for (const Finding& finding : findings) {
        views::Table::Cell verdict{"ok", Colour::green};
        if (finding.severity == Severity::warning) verdict = {"warning", Colour::yellow};
        if (finding.severity == Severity::error) verdict = {"error", Colour::red};
        table.add({verdict, {finding.rule, Colour::dim}, {finding.message}});
        if (!finding.fix.empty()) table.add({{}, {}, {"fix: " + finding.fix}});
    }
    print(line.settings.has("json") ? json::findings(findings) : table.render(output_palette()));
    return std::ranges::count(findings, Severity::error, &Finding::severity) > 0 ? 1 : 0;
}

}  // namespace

const Command kDoctorCommand{
    "doctor",
    {.command = "berth doctor",
     .summary = "Check this host, and say how to mend it.\nExits 1 on an error.",
     .options = kPlainOptions,
     .examples = "berth doctor"},
    doctor_command};

}  // namespace berth::cli
