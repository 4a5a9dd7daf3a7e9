#include "apps/berth/submission.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "apps/berth/commands.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "client/checks/check.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"

namespace berth {
namespace {

[[noreturn]] void refuse_unreadable(const std::string& path, int reason) {
    const std::string meant =
        reason == ENOENT ? nearest(base_name(path), list_folder(parent_of(path))) : "";
    const std::string folder = path.substr(0, path.size() - base_name(path).size());
    fail(
        {.code = Code::unreadable_script,
         .message = formatted("cannot read the script {}: {}", in_quotes(path), errno_text(reason)),
         .fix = meant.empty() ? "check the path; to run a command, use: berth run -- COMMAND"
                              : formatted("did you mean '{}{}'?", folder, meant),
         .subject = path});
}

void check_draft(BerthCluster& cluster, Draft& draft, const Script& script) {
    const Origin origin = current_origin();
    const checks::Checker checker(script, origin, draft);
    if (contains(script.text, "# berth: any-architecture")) draft.spec.any_architecture = true;
    Findings findings = checker.findings(cluster.preview(draft.spec), own_user_name());
    refuse_if_fatal(findings, script);
    std::ranges::move(findings, std::back_inserter(draft.findings));
}

}  // namespace

void refuse_if_fatal(Findings findings, const Script& script) {
    const auto fatal = std::ranges::find(findings, Severity::error, &Finding::severity);
    if (fatal == findings.end()) return;
    const std::string way_round = script.command.empty()
                                      ? formatted("add the line '# berth: ignore {}'", fatal->rule)
                                      : "set BERTH_IGNORE=" + fatal->rule;
    Error error{.code = Code::cannot_run,
                .message = formatted("{} [{}]", fatal->message, fatal->rule),
                .fix = formatted("{}; to submit it as it is, {}", fatal->fix, way_round),
                .place = {fatal->line}};
    if (fatal->line > 0) locate(error, script.label(), script.text);
    findings.erase(fatal);
    remark_on(findings, script.label());
    fail(std::move(error));
}

Origin current_origin() {
    Origin origin{
        .host = host_name(),
        .folder = current_folder(),
        .home = own_home_folder(),
        .environment = own_environment(),
        .umask = umask(0),
        .now = now(),
        .platform = platform_mark({.architecture = host_architecture(), .glibc = host_glibc()})};
    umask(origin.umask);
    origin.open_files = soft_limit(RLIMIT_NOFILE);
    origin.stack_bytes = soft_limit(RLIMIT_STACK);
    return origin;
}

std::string own_user_name() { return look_up_user(geteuid()).name; }

Script read_script(const std::string& path) {
    if (path.empty() || path == "-") {
        if (isatty(STDIN_FILENO) == 1)
            remark("reading the script from standard input; end it with Ctrl-D");
        return Script::from_bytes({}, read_all(STDIN_FILENO, "stdin", kLargestFile));
    }
    if (is_folder(path)) refuse_unreadable(path, EISDIR);
    const Fd file = Fd::try_open(path, O_RDONLY);
    if (!file) refuse_unreadable(path, errno);
    return Script::from_bytes(path, read_all(file.get(), path, kLargestFile));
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

Draft draft_for_berth(const Settings& options, const Script& script, const LsfHabits& habits) {
    Origin origin = current_origin();
    origin.lsf = habits;
    return draft_for_berth(options, script, origin);
}

Draft draft_for_berth(const Settings& options, const Script& script, const Origin& origin) {
    const Dialect dialect =
        !options.knows("dialect")
            ? Dialect::berth
            : options.read("dialect", parse_dialect).value_or(detect_dialect(script));
    Draft draft = draft_job(dialect, script, origin);
    native::apply_overrides(options, draft);
    return draft;
}

Receipt submit_draft(BerthCluster& cluster, Draft draft, const Script& script, bool only_try) {
    try {
        check_draft(cluster, draft, script);
        Receipt receipt = only_try ? cluster.try_out(draft.spec, draft.findings)
                                   : cluster.submit(draft.spec, draft.payload, draft.findings);
        draft.point_at_causes(receipt.findings);
        remark_on(receipt.findings, script.label());
        return receipt;
    } catch (const Failure& failure) {
        draft.point_at_cause(failure.error(), script);
        throw;
    }
}

}  // namespace berth
