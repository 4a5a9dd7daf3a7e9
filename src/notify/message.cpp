// client/operations/notify_on_slurm.cpp writes the same forms, for jobs on Slurm.
#include "notify/message.h"

#include <nlohmann/json.hpp>

#include "base/format.h"
#include "base/mail_header.h"
#include "base/utf8.h"
#include "model/wording.h"

namespace berth::notify {
namespace {

using Json = nlohmann::ordered_json;
using Occasion = Notification::Occasion;

// A line of mail may have 998 bytes, and a character may have four.
constexpr std::size_t kLongestLine = 240;
constexpr std::size_t kLongestName = 60;

std::string one_line(std::string_view text, std::size_t characters = kLongestLine) {
    return std::string(first_characters(printable(text), characters));
}

std::string_view event_name(Occasion occasion) {
    if (occasion == Occasion::started) return "started";
    if (occasion == Occasion::idle) return "idle";
    return occasion == Occasion::failed ? "failed" : "ended";
}

std::string job_of(const Notification& news) {
    return news.array ? std::to_string(news.view.job.submission) : news.view.job.ref().text();
}

std::string what_happened(const Notification& news) {
    const Job& job = news.view.job;
    if (news.array) {
        return formatted("ended: {} of {} succeeded", news.array->succeeded,
                         counted(news.array->total, "task"));
    }
    if (news.occasion == Occasion::idle) return "is leaving its GPUs idle";
    if (news.occasion == Occasion::started) {
        const auto waited = std::chrono::round<Seconds>(news.at - news.view.submission->submitted);
        return "started after waiting for " + format_duration(waited);
    }

    const bool has_run = job.attempt.started && job.state != JobState::timed_out;
    return describe_ending(news.view) +
           (has_run ? " after " + format_duration(job.elapsed(news.at)) : "");
}

std::string headline(const Notification& news) {
    return one_line(formatted("[{}] job {} ({}) {}", news.cluster, job_of(news),
                              one_line(news.view.spec().name, kLongestName), what_happened(news)));
}

// The lines that follow the headline, each with a line break before it.
std::string details(const Notification& news, const checks::Diagnosis& cause) {
    constexpr std::size_t kMostLastLines = 3;
    std::string text;
    const auto add = [&](std::string_view label, const std::string& line) {
        if (!line.empty()) text += formatted("\n{}{}", label, one_line(line));
    };

    add("", news.idle_finding);
    add(news.array ? formatted("cause, in task {}: ", news.view.job.tasks.first()) : "cause: ",
        cause.message);
    add("log: ", cause.evidence);
    const Strings& last = cause.last_lines;
    for (std::size_t i = last.size() - std::min(last.size(), kMostLastLines); i < last.size(); ++i)
        add("log: ", last[i]);
    add("fix: ", cause.fix);
    if (!news.array && !news.view.job.tasks.empty() && news.occasion != Occasion::started)
        add("", "Other tasks of the array are not reported until it has ended.");
    return text;
}

std::string dump(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json plain_json(const Notification& news, const checks::Diagnosis& cause) {
    const Job& job = news.view.job;
    const bool has_exited =
        job.outcome && job.attempt.started && job.state != JobState::node_failed && !news.array;
    Json json;
    json["event"] = event_name(news.occasion);
    json["cluster"] = news.cluster;
    json["job"] = job_of(news);
    json["name"] = news.view.spec().name;
    json["user"] = news.view.submission->owner.name;
    json["at"] = format_utc_time(news.at);
    json["exit_code"] = has_exited ? Json(job.outcome->status.shell_code()) : Json();
    json["cause"] = text_or_null(cause.cause);
    json["evidence"] = text_or_null(cause.evidence);
    json["tasks"] = news.array
                        ? Json{{"total", news.array->total}, {"succeeded", news.array->succeeded}}
                        : Json();
    json["text"] = headline(news) + details(news, cause);
    return json;
}

// Or a job's name or log could mention a whole channel, or hide a link.
std::string escaped_for_slack(const std::string& text) {
    return replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

}  // namespace

Post post_for(const Notification& notification, const checks::Diagnosis& cause) {
    const std::string text = headline(notification) + details(notification, cause);
    const Strings json_headers{"Content-Type: application/json"};
    if (notification.target.kind == NotifyTarget::Kind::slack)
        return {json_headers, dump({{"text", escaped_for_slack(text)}, {"mrkdwn", false}})};
    if (notification.target.kind == NotifyTarget::Kind::json)
        return {json_headers, dump(plain_json(notification, cause))};

    return {{"Content-Type: text/plain; charset=utf-8",
             formatted("Title: job {}: {}", notification.view.job.submission,
                       event_name(notification.occasion)),
             notification.occasion == Occasion::failed ? "Priority: high" : "Priority: default"},
            text};
}

std::string mail_for(const Notification& notification, const checks::Diagnosis& cause) {
    return formatted(
        "To: {}\nSubject: {}\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
        "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n"
        "{}{}\n\nFor more: berth why {}\n",
        notification.target.address, mail_header_text(headline(notification)),
        headline(notification), details(notification, cause), job_of(notification));
}

}  // namespace berth::notify
