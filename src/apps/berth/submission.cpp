#include "apps/berth/submission.h"

#include <unistd.h>

#include <limits>

#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/drafting.h"
#include "client/operations/observer.h"
#include "client/operations/remote_submission.h"
#include "client/operations/submit.h"
#include "client/views/findings.h"
#include "client/views/json.h"
#include "dialects/common/directives.h"
#include "os/files.h"

namespace berth::cli {
namespace {

// Findings that change the job, or leave it unchecked, are shown even if stderr is a pipe.
void show_before_sending(Findings findings, const std::string& file) {
    if (isatty(STDERR_FILENO) != 1)
        std::erase_if(findings, [](const Finding& one) { return !operations::must_be_shown(one); });
    print_error(views::render_findings(findings, file, Palette::for_stream(STDERR_FILENO)));
}

}  // namespace

Script read_script(const std::string& path) {
    if (!path.empty() && path != "-") return operations::read_script_file(path);

    if (isatty(STDIN_FILENO) == 1)
        remark("reading the script from standard input; end it with Ctrl-D");
    return Script::from_bytes({}, read_all(STDIN_FILENO, "stdin", kLargestFile));
}

Script script_for_berth(const CommandLine& line) {
    require_operands(line, 1, std::numeric_limits<std::size_t>::max());
    if (line.separated) return Script::from_words(line.operands);

    Script script = read_script(line.operands.front());
    script.arguments.assign(line.operands.begin() + 1, line.operands.end());
    if (script.path.ends_with(".py") && interpreter_of(script.text).empty()) {
        fail({.code = Code::not_a_script,
              .message = "this has no #! line, so it would be run by the shell",
              .fix = "run it with: berth run -- python " + shell_command(line.operands),
              .file = script.path});
    }
    return script;
}

operations::Observer stderr_observer(const Script& script) {
    const std::string file = script.label();
    return {.on_progress = remark,
            .on_refusal = [file](const Findings& others) { remark_on(others, file); },
            .on_sending = [file](const Findings& findings) { show_before_sending(findings, file); },
            .on_warning =
                [](const std::string& text) {
                    print_error("berth: warning: " + printable(text) + "\n");
                }};
}

Receipt submit_draft(BerthCluster& cluster, const Draft& draft, const Script& script) {
    Receipt receipt = operations::submit(cluster, draft, script, stderr_observer(script));
    remark_on(receipt.findings, script.label());
    return receipt;
}

void print_receipt(const Receipt& receipt, const Cluster& cluster, const Settings& options) {
    print(options.has("json") ? json::receipt(receipt) : formatted("{}\n", receipt.id));
    remark(formatted("follow it with: berth logs -f {}{}", receipt.id, cluster.site_option()));
}

}  // namespace berth::cli
