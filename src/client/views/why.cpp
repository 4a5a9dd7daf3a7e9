// berth why.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "apps/berth/console.h"
#include "client/views/json.h"
#include "client/operations/select_cluster.h"
#include "apps/berth/sharing/commands.h"
#include "client/views/why.h"
#include "client/views/wording.h"
#include "base/format.h"
#include "base/host_list.h"
#include "client/checks/diagnosis.h"
#include "client/connection/cluster.h"
#include "model/efficiency.h"
#include "os/clock.h"
#include "os/files.h"

namespace berth {
namespace {

checks::Diagnosis main_cause(const Explanation& explanation, const EndOfLog& end_of_log) {
    const JobView& view = explanation.view;
    if (view.job.finished()) {
        // A scheduler's report quotes the script.
        const std::string output = end_of_log(false);
        return checks::diagnose(view, output.substr(0, output.find("\nSender: LSF System")) + "\n" +
                                          end_of_log(true))
            .value_or(checks::Diagnosis{});
    }
    for (const Finding& finding : view.submission->findings) {
        if (view.wait == Wait::approval && is_among(finding.rule, view.submission->awaited))
            return {finding.rule, finding.message, finding.fix};
    }
    Strings texts;
    for (const Reason& reason : view.reasons) texts.push_back(reason.text);
    return {view.wait == Wait::none ? "" : std::string(name_of(view.wait)), join(texts, "; "),
            explanation.remedies.empty() ? "" : explanation.remedies[0].command};
}

std::string priority_text(const Priority& priority) {
    Strings parts;
    for (const auto& [name, points] : {std::pair("fair share", priority.fair_share),
                                       {"age", priority.age},
                                       {"size", priority.size},
                                       {"QOS", priority.qos},
                                       {"nice", -priority.nice}}) {
        if (points != 0) parts.push_back(formatted("{} {}", name, points));
    }
    return parts.empty() ? "" : formatted("{}: {}", priority.total(), join(parts, ", "));
}

std::string start_text(const JobView& view, Instant at) {
    if (!view.forecast)
        return view.place > 0 ? "not known, since a job in its way has no time limit" : "";
    const auto& [start, nodes] = *view.forecast;
    if (view.wait == Wait::start_time) return "no earlier than " + describe_moment(start, at);
    return formatted("{}{}{}, if jobs run to their limits", nodes.empty() ? "roughly " : "",
                     describe_moment(start, at),
                     nodes.empty() ? "" : " on " + compress_hosts(nodes));
}

std::string describe_wait(const Explanation& explanation, const checks::Diagnosis& cause,
                          Palette palette) {
    const JobView& view = explanation.view;
    const Instant at = now();
    Table table;
    std::string last;
    const auto add = [&](const std::string& name, const std::string& text) {
        if (!text.empty())
            table.add(
                {{"    " + (std::exchange(last, name) == name ? "" : name), Colour::dim}, {text}});
    };
    for (const Reason& reason : view.reasons) add("why", reason.text);
    if (view.wait == Wait::held) add("fix", "berth release " + view.job.ref().text());
    if (view.wait == Wait::approval) {
        add("rule", formatted("{} [{}]", cause.message, cause.cause));
        add("fix", cause.fix);
    }
    for (const Holder& holder : explanation.holders) {
        add("held by", formatted("job {} of {}: {}{}{} on {}, {}", holder.job.text(), holder.user,
                                 holder.gpus > 0 ? counted(holder.gpus, "GPU") + ", " : "",
                                 counted(holder.cpus, "CPU"),
                                 holder.memory > 0 ? ", " + format_size(holder.memory) : "",
                                 compress_hosts(holder.nodes),
                                 holder.until ? "until " + describe_moment(*holder.until, at)
                                              : "with no time limit"));
    }
    if (explanation.more_holders > 0)
        add("held by", formatted("{} more that end later", explanation.more_holders));
    if (view.place > 0)
        add("place", formatted("{} of {} in the queue", view.place, view.queue_length));
    if (view.priority) add("priority", priority_text(*view.priority));
    add("starts", start_text(view, at));
    for (const Remedy& remedy : explanation.remedies)
        add("now", formatted("{}: {}", remedy.text, remedy.command));
    return table.render(palette);
}

std::string describe_end(const JobView& view, const checks::Diagnosis& cause,
                         const std::string& site_option, Palette palette) {
    std::string text;
    if (!cause.message.empty())
        text += formatted("    {} [{}]\n", printable(cause.message), cause.cause);
    if (!cause.evidence.empty()) text += formatted("    log: {}\n", printable(cause.evidence));
    const bool is_mystery = view.job.state == JobState::failed && cause.message.empty() &&
                            view.job.attempt.logs &&
                            view.job.outcome.value_or(Outcome{}).cause != Cause::launch_failed;
    text += render_fix(is_mystery
                           ? "the end of its log names no known cause; read it with: berth logs " +
                                 view.job.ref().text() + site_option
                           : cause.fix,
                       palette);
    if (const auto efficiency = efficiency_of(view);
        efficiency && view.job.state == JobState::completed) {
        text += formatted("    used: {}\n", describe_use(*efficiency));
        if (const std::string options = fitting_options(*efficiency); !options.empty())
            text += formatted("    would fit: {}\n", options);
    }
    return text;
}

}  // namespace

std::string why_as_json(const Explanation& explanation, const EndOfLog& end_of_log) {
    return json::why(explanation, main_cause(explanation, end_of_log));
}

std::string why_as_text(Cluster& cluster, const JobRef& job, Palette palette) {
    const Explanation explanation = cluster.explain(job);
    const JobView& view = explanation.view;
    const checks::Diagnosis cause = main_cause(explanation, log_ends(cluster, view.job));
    return formatted("job {} {}{}\n{}", view.job.ref().text(),
                     view.job.finished() ? "" : formatted("is {}: ", name_of(view.job.state)),
                     printable(describe_status(view)),
                     view.job.finished() ? describe_end(view, cause, cluster.site_option(), palette)
                                         : describe_wait(explanation, cause, palette));
}

EndOfLog log_ends(Cluster& cluster, const Job& job) {
    return [&cluster, logs = job.attempt.logs.value_or(Logs{})](bool error) -> std::string {
        const LogFile& log = error ? logs.error : logs.output;
        if (LogSource* source = cluster.log_source())
            return source->read({{log.path, -kLogEnd}}).at(0).bytes;
        if (!is_regular_file(log.path)) return {};
        const Fd file = Fd::try_open(log.path, O_RDONLY);
        lseek(file.get(), std::max(lseek(file.get(), 0, SEEK_END) - kLogEnd, log.offset), SEEK_SET);
        return read_some(file.get());
    };
}

int why_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const auto cluster = chosen_cluster(line.settings);
    const JobRef job = parse_job(line.operands.front());
    if (!line.settings.has("json")) {
        print(why_as_text(*cluster, job, output_palette()));
        return 0;
    }
    const Explanation explanation = cluster->explain(job);
    print(why_as_json(explanation, log_ends(*cluster, explanation.view.job)));
    return 0;
}

}  // namespace berth
