#include "model/notify_target.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "base/suggest.h"
#include "base/units.h"
#include "model/rule_id.h"

namespace berth {
namespace {

constexpr std::size_t kLongestTarget = 2000;
constexpr int kHttpPort = 80;
constexpr int kHttpsPort = 443;

bool has_only(std::string_view text, std::string_view punctuation) {
    return !text.empty() && std::ranges::all_of(text, [&](char c) {
        return is_letter(c) || is_digit(c) || contains(punctuation, {&c, 1});
    });
}

[[noreturn]] void refuse_url(std::string_view problem, std::string fix) {
    fail(Code::bad_value, formatted("the webhook's URL {}", problem), std::move(fix));
}

// "HOST", "[IPV6]", or either with ":PORT". The port is 0 if it is left out.
std::optional<Address> host_and_port(std::string_view text) {
    constexpr int kHighestPort = 65535;
    const bool is_ipv6 = text.starts_with('[');
    const Cut parts = cut(text.substr(is_ipv6 ? 1 : 0), is_ipv6 ? ']' : ':');
    if (!has_only(parts.before, is_ipv6 ? ":" : ".-_") || (is_ipv6 && !parts.found))
        return std::nullopt;
    if (is_ipv6 ? parts.after.empty() : !parts.found) return Address{lower(parts.before), 0};

    if (is_ipv6 && !parts.after.starts_with(':')) return std::nullopt;
    const std::string_view digits = parts.after.substr(is_ipv6 ? 1 : 0);
    const auto port = all_digits(digits) ? to_number(digits) : std::nullopt;
    if (!port || *port < 1 || *port > kHighestPort) return std::nullopt;
    return Address{lower(parts.before), static_cast<int>(*port)};
}

bool is_plain_mail_address(std::string_view text) {
    constexpr std::size_t kLongestAddress = 254;
    const Cut parts = cut(text, '@');
    return text.size() <= kLongestAddress && has_only(parts.before, "._+-=") &&
           has_only(parts.after, ".-") && !text.starts_with('-');
}

NotifyTarget::Kind kind_by_host(const std::string& host) {
    if (host == "hooks.slack.com") return NotifyTarget::Kind::slack;
    return host.starts_with("ntfy.") ? NotifyTarget::Kind::ntfy : NotifyTarget::Kind::json;
}

bool fits_host_pattern(const Address& host, std::string_view pattern) {
    if (pattern == "*") return true;
    const bool is_domain = pattern.starts_with("*.");
    const std::optional<Address> listed = host_and_port(pattern.substr(is_domain ? 1 : 0));
    if (!listed) return false;

    const bool has_port = listed->port == 0 ? host.port == kHttpPort || host.port == kHttpsPort
                                            : host.port == listed->port;
    return has_port && (is_domain ? host.host.ends_with(listed->host) : host.host == listed->host);
}

// Whether the comment is "berth: notify", or a slip for it such as "BERTH --notify" or
// "berth: notfy". berth passes over a slip, but its URL is just as secret.
bool may_name_webhook(std::string_view comment) {
    constexpr std::string_view kName = "berth";
    const std::string text = lower(trim(comment));
    if (!text.starts_with(kName)) return false;

    const Strings words = items(std::string_view(text).substr(kName.size()), " \t:=-");
    return contains(text, "notif") || (!words.empty() && !nearest(words[0], {"notify"}).empty());
}

// A line with a command is left alone, since this text may be what a scheduler runs. So is a
// directive before the comment.
std::string without_webhook_url(std::string_view line) {
    constexpr int kMostMarks = 8;
    if (!trim(line).starts_with('#') || !contains(line, "://")) return std::string(line);

    std::string_view comment = line;
    for (int marks = 0; marks < kMostMarks && contains(comment, "#"); ++marks) {
        comment = cut(comment, '#').after;
        if (!may_name_webhook(comment)) continue;

        std::string hidden(comment);
        hide_urls(hidden);
        return std::string(line.substr(0, line.size() - comment.size())) + hidden;
    }
    return std::string(line);
}

}  // namespace

NotifyTarget parse_notify_target(std::string_view text) {
    using Kind = NotifyTarget::Kind;
    text = trim(text);
    if (text.size() > 1 && text.starts_with('@')) return {Kind::file, std::string(text.substr(1))};
    if (is_plain_mail_address(text)) return {Kind::mail, std::string(text)};
    if (!contains(text, "://")) {
        fail(Code::bad_value, "what is to be notified is neither a mail address nor a URL",
             "give one such as me@example.org or https://ntfy.sh/TOPIC, or @FILE, or none");
    }

    const Cut parts = cut(text, ':');
    for (const auto& [name, kind] :
         {std::pair("json", Kind::json), {"slack", Kind::slack}, {"ntfy", Kind::ntfy}}) {
        if (parts.before != name) continue;
        host_of_url(parts.after);
        return {kind, std::string(parts.after)};
    }
    return {kind_by_host(host_of_url(text).host), std::string(text)};
}

std::vector<NotifyTarget> parse_notify_targets(const Strings& texts) {
    std::vector<NotifyTarget> targets;
    for (const std::string& text : texts) {
        if (text == "none") {
            targets.clear();
        } else {
            targets.push_back(parse_notify_target(text));
        }
    }
    return targets;
}

void require_valid(const NotifyTarget& target) {
    if (target.is_webhook() && target.kind < NotifyTarget::Kind::file) {
        host_of_url(target.address);
    } else if (target.kind != NotifyTarget::Kind::mail || !is_plain_mail_address(target.address)) {
        fail(Code::bad_value, "what is to be notified is neither a mail address nor a URL",
             "give one such as me@example.org or https://ntfy.sh/TOPIC");
    }
}

void require_few_targets(const std::vector<NotifyTarget>& targets) {
    constexpr std::size_t kMostTargets = 5;
    if (targets.size() <= kMostTargets) return;
    fail(Code::too_large, "the job is to notify too many addresses",
         formatted("name at most {}", kMostTargets));
}

Finding unused_default(const Error& reason) {
    // Operators can read a job's findings, and a parser's message may quote the user's settings.
    std::string message = "your default for --notify is not used: " + reason.message;
    hide_urls(message);
    return {.rule = rule_name(RuleId::not_notified),
            .severity = Severity::warning,
            .message = message,
            .fix = reason.fix};
}

Address host_of_url(std::string_view url) {
    const bool is_secure = url.starts_with("https://");
    if (!is_secure && !url.starts_with("http://"))
        refuse_url("does not start with https:// or http://",
                   "to name its format, put json:, slack: or ntfy: before the whole URL");
    if (url.size() > kLongestTarget)
        refuse_url("is too long", formatted("keep it within {} characters", kLongestTarget));
    if (!has_only(url, "-._~:/?@!&'()*+,;=%[]"))
        refuse_url("has a blank, a $, a # or another character that a URL may not have",
                   "write the URL out, with such characters percent-encoded");

    const std::string_view rest = url.substr(url.find("//") + 2);
    const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
    if (contains(authority, "@"))
        refuse_url("has a user name or a password",
                   "put the secret in its path or query, as with ntfy's ?auth=");
    std::optional<Address> host = host_and_port(authority);
    if (!host) refuse_url("has no valid host and port", "write it like https://example.org/hook");
    if (host->port == 0) host->port = is_secure ? kHttpsPort : kHttpPort;
    return *host;
}

std::string parse_host_pattern(std::string_view text) {
    if (text == "*" || host_and_port(text.substr(text.starts_with("*.") ? 2 : 0)))
        return std::string(text);
    fail(Code::bad_value, in_quotes(text) + " is not a host",
         R"(write it like "hooks.slack.com", "*.example.org" or "ntfy.lab:8080")");
}

bool is_listed_host(const Address& host, const Strings& patterns) {
    return std::ranges::any_of(
        patterns, [&](const std::string& pattern) { return fits_host_pattern(host, pattern); });
}

std::string_view describe(NotifyTarget::Kind kind) {
    if (kind == NotifyTarget::Kind::mail) return "the mail address";
    if (kind == NotifyTarget::Kind::slack) return "the Slack webhook";
    return kind == NotifyTarget::Kind::ntfy ? "the ntfy topic" : "the webhook";
}

void hide_urls(std::string& text) {
    constexpr std::string_view kMark = "://";
    for (std::size_t at = text.find(kMark); at != std::string::npos; at = text.find(kMark, at)) {
        at += kMark.size();
        const std::size_t end = std::min(text.find_first_of(" \t\n", at), text.size());
        text.replace(at, end - at, end - at, '*');
    }
}

std::string without_webhook_urls(std::string_view script, const std::set<int>& kept_lines) {
    if (!contains(script, "://")) return std::string(script);

    Strings lines;
    for (const std::string_view line : split(script, "\n")) {
        const bool is_kept = kept_lines.contains(static_cast<int>(lines.size()) + 1);
        lines.push_back(is_kept ? std::string(line) : without_webhook_url(line));
    }
    return join(lines, "\n");
}

}  // namespace berth
