// berth why.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/format.h"
#include "check/diagnosis.h"
#include "cli/console.h"
#include "cli/json.h"
#include "cli/site/commands.h"
#include "cli/wording.h"
#include "engine/cluster.h"
#include "rules/site_rules.h"

namespace berth {
namespace {

std::string end_of_log(const LogFile& log) {
    constexpr std::int64_t kTail = 1 << 15;
    if (!is_regular_file(log.path)) return {};
    const Fd file = Fd::try_open(log.path, O_RDONLY);
    lseek(file.get(), std::max(lseek(file.get(), 0, SEEK_END) - kTail, log.offset), SEEK_SET);
    const std::string text = read_some(file.get());
    // A scheduler's report quotes the script.
    return text.substr(0, text.find("\nSender: LSF System"));
}

Diagnosis explanation(const JobView& view, Cluster& cluster) {
    if (view.job.finished()) {
        const Logs logs = view.job.logs.value_or(Logs{});
        return diagnose(view, end_of_log(logs.output) + "\n" + end_of_log(logs.error))
            .value_or(Diagnosis{});
    }
    if (view.wait == Wait::resources || view.wait == Wait::priority)
        return {std::string(name_of(view.wait)), describe_competition(view, cluster.describe())};
    if (view.wait == Wait::over_limit) {
        const Site site = cluster.site().site;
        Strings limits;
        for (const Rule* rule : RunningLimits(site).rules_for(*view.submission))
            limits.push_back(formatted("the rule {} allows {}{}{}", rule->name, limits_text(*rule),
                                       rule->reason.empty() ? "" : ". ", rule->reason));
        return {"over_limit", join(limits, "; ")};
    }
    for (const Finding& finding : view.submission->findings) {
        if (view.wait == Wait::approval && is_among(finding.rule, view.submission->awaited))
            return {finding.rule, finding.message, finding.fix};
    }
    return {view.wait == Wait::none ? "" : std::string(name_of(view.wait))};
}

}  // namespace

int why_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const JobRef job = parse_job(line.operands.front());
    const auto cluster = local_cluster(Home::from_environment());
    const auto tasks = cluster->list({.jobs = {job}}).jobs;
    if (tasks.empty()) fail(no_such_job(job));
    // Of an array, a task that failed, or else one that waits.
    const JobView& view = *std::ranges::max_element(tasks, {}, [](const JobView& task) {
        const JobState state = task.job.state;
        return std::pair(
            task.job.finished() && state != JobState::completed && state != JobState::cancelled,
            state == JobState::pending);
    });
    const auto [cause, message, fix, evidence] = explanation(view, *cluster);
    if (line.settings.has("json")) {
        print(json::variables({{"job", view.job.ref().text()},
                               {"state", std::string(name_of(view.job.state))},
                               {"status", describe_status(view)},
                               {"cause", cause},
                               {"message", message},
                               {"fix", fix},
                               {"evidence", evidence}}));
        return 0;
    }
    std::string text =
        formatted("job {} {}{}\n", view.job.ref().text(),
                  view.job.finished() ? "" : formatted("is {}: ", name_of(view.job.state)),
                  printable(describe_status(view)));
    if (!message.empty()) text += formatted("    {} [{}]\n", printable(message), cause);
    if (!evidence.empty()) text += formatted("    log: {}\n", printable(evidence));
    const bool is_mystery = view.job.state == JobState::failed && message.empty() && view.job.logs;
    print(text +
          render_fix(is_mystery
                         ? "the end of its log names no known cause; read it with: berth logs " +
                               view.job.ref().text()
                         : fix,
                     output_palette()));
    return 0;
}

}  // namespace berth
