// berth translate.
#include "dialects/translate/translate.h"

#include <unistd.h>

#include "apps/berth/console.h"
#include "apps/berth/foreign/commands.h"
#include "client/operations/select_cluster.h"
#include "apps/berth/submission.h"
#include "dialects/dispatch/dispatch.h"
#include "model/rule_id.h"
#include "os/clock.h"
#include "os/files.h"

namespace berth {

int translate_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const auto to = line.settings.read("to", parse_dialect);
    if (!to)
        fail(Code::usage, "berth translate needs --to", "add --to slurm, --to pbs or --to lsf");
    const Script script = read_script(line.operands.front());
    // The result is to be submitted from anywhere, so these only stand for the two folders.
    Origin origin{.folder = "/\x01submitted-from", .home = "/\x01home", .now = now()};
    if (line.settings.has("site"))
        origin.lsf = named_site(line.settings).value_or(SiteView{}).site.lsf;
    Draft draft = draft_for_berth(line.settings, script, origin);
    mark_log_folders(draft.spec, *to, is_folder);
    TranslatedScript translation = translate(script, origin, draft, {*to});
    std::erase_if(translation.findings,
                  [](const Finding& finding) { return has_rule(finding, RuleId::unset_variable); });
    print(translation.text);
    print_error(
        render_findings(translation.findings, script.label(), Palette::for_stream(STDERR_FILENO)));
    return 0;
}

}  // namespace berth
