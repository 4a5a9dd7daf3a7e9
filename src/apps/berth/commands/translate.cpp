// berth translate.
#include <unistd.h>

#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/submission.h"
#include "client/operations/drafting.h"
#include "client/operations/select_cluster.h"
#include "client/views/findings.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"
#include "dialects/translate/translate.h"
#include "model/rule_id.h"
#include "os/clock.h"
#include "os/files.h"

namespace berth::cli {
namespace {

constexpr std::array kTranslateOptions{
    Option{"to", 0, "slurm|pbs|lsf", "the scheduler to write it for"},
    Option{"site", 0, "NAME|FILE",
           "the site that it was written for, if LSF's memory units are that site's own"},
    kHelp};

int translate_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const auto to = line.settings.read("to", parse_dialect);
    if (!to)
        fail(Code::usage, "berth translate needs --to", "add --to slurm, --to pbs or --to lsf");

    const Script script = read_script(line.operands.front());
    // The result is to be submitted from anywhere, so these only stand for the two folders.
    Origin origin{.folder = "/\x01submitted-from", .home = "/\x01home", .now = now()};
    if (line.settings.has("site"))
        origin.lsf = operations::named_site(line.settings).value_or(SiteView{}).site.lsf;
    Draft draft = operations::draft_for_berth(line.settings, script, origin);

    mark_log_folders(draft.spec, *to, is_folder);
    TranslatedScript translation = translate(script, origin, draft, {*to});
    std::erase_if(translation.findings,
                  [](const Finding& finding) { return has_rule(finding, RuleId::unset_variable); });

    print(translation.text);
    print_error(views::render_findings(translation.findings, script.label(),
                                       Palette::for_stream(STDERR_FILENO)));
    return 0;
}

}  // namespace

const Command kTranslateCommand{
    "translate",
    {.command = "berth translate",
     .operands = "SCRIPT",
     .summary = "Rewrite a script for another scheduler.\nThe result runs without berth. What "
                "cannot be carried over is reported on stderr.",
     .options = native::job_options(),
     .shared_options = kTranslateOptions,
     .examples = "berth translate --to slurm train.pbs > train.sh"},
    translate_command};

}  // namespace berth::cli
