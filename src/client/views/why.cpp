#include "client/views/why.h"

#include "base/format.h"
#include "base/host_list.h"
#include "client/checks/diagnosis.h"
#include "client/views/table.h"
#include "client/views/wording.h"
#include "model/efficiency.h"
#include "os/clock.h"

namespace berth::views {
namespace {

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

// Empty if it would say no more than start_text().
std::string likely_start_text(const JobView& view, Instant at) {
    if (!view.likely_start || (view.forecast && view.forecast->start == *view.likely_start))
        return {};
    return describe_moment(*view.likely_start, at) +
           ", if jobs run as long as those like them have";
}

std::string holdings_text(const Holder& holder) {
    Strings parts;
    if (holder.gpu_share) {
        parts.push_back(
            formatted("{} of {}", describe(*holder.gpu_share), counted(holder.gpus, "GPU")));
    } else if (holder.gpus > 0) {
        parts.push_back(counted(holder.gpus, "GPU"));
    }
    parts.push_back(counted(holder.cpus, "CPU"));
    if (holder.memory > 0) parts.push_back(format_size(holder.memory));
    for (const auto& [name, amount] : holder.licenses)
        parts.push_back(counted(amount, name + " licence"));
    return join(parts, ", ");
}

std::string describe_wait(const Explanation& explanation, const checks::Diagnosis& cause,
                          Palette palette) {
    const JobView& view = explanation.view;
    const Instant at = now();
    Table table;
    std::string last;  // a name is not repeated on the rows below it
    const auto add = [&](const std::string& name, const std::string& text) {
        if (text.empty()) return;
        table.add({{"    " + (name == last ? "" : name), Colour::dim}, {text}});
        last = name;
    };

    for (const Reason& reason : view.reasons) add("why", reason.text);
    add("hung", hang_evidence(view.job));
    if (view.job.attempt.hung_since)
        add("fix", "cancel or requeue it; with --if-hung restart, berth does that for a job");
    add("last run", gpu_trouble_in_last_run(view));
    if (view.job.goes_first && view.job.state == JobState::pending)
        add("first", "a GPU failed under its last run, so it is ahead of all other jobs");
    if (view.wait == Wait::held) add("fix", "berth release " + view.job.ref().text());
    if (view.wait == Wait::approval) {
        add("rule", formatted("{} [{}]", cause.message, cause.cause));
        add("fix", cause.fix);
    }

    for (const Holder& holder : explanation.holders) {
        add("held by", formatted("job {} of {}: {} on {}, {}", holder.job.text(), holder.user,
                                 holdings_text(holder), compress_hosts(holder.nodes),
                                 holder.until ? "until " + describe_moment(*holder.until, at)
                                              : "with no time limit"));
    }
    if (explanation.more_holders > 0)
        add("held by", formatted("{} more that end later", explanation.more_holders));

    if (view.place > 0)
        add("place", formatted("{} of {} in the queue", view.place, view.queue_length));
    if (view.priority) add("priority", priority_text(*view.priority));
    add("starts", start_text(view, at));
    add("likely", likely_start_text(view, at));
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
    if (!cause.last_lines.empty()) text += "    its log ends with:\n";
    for (const std::string& line : cause.last_lines)
        text += formatted("      {}\n", printable(line));

    const bool is_mystery = view.job.state == JobState::failed && cause.message.empty() &&
                            view.job.attempt.logs &&
                            view.job.outcome.value_or(Outcome{}).cause != Cause::launch_failed;
    text += render_fix(
        is_mystery ? "the end of its log names no known cause; read it all with: berth logs " +
                         view.job.ref().text() + site_option
                   : cause.fix,
        palette);

    if (const auto efficiency = efficiency_of(view);
        efficiency && view.job.state == JobState::completed && cause.cause.empty()) {
        text += formatted("    used: {}\n", describe_use(*efficiency));
        if (const std::string options = fitting_options(*efficiency); !options.empty())
            text += formatted("    would fit: {}\n", options);
    }
    return text;
}

}  // namespace

std::string why_text(const Explanation& explanation, const checks::Diagnosis& cause,
                     const std::string& site_option, Palette palette) {
    const JobView& view = explanation.view;
    return formatted("job {} {}{}\n{}", view.job.ref().text(),
                     view.job.finished() ? "" : formatted("is {}: ", name_of(view.job.state)),
                     printable(describe_status(view)),
                     view.job.finished() ? describe_end(view, cause, site_option, palette)
                                         : describe_wait(explanation, cause, palette));
}

std::string why_text(const ArrayReport& array, Palette palette) {
    return formatted("\narray {}: {}\n{}", array.summary.leader.job.submission,
                     describe_counts(array.summary), describe_failures(array, palette));
}

}  // namespace berth::views
