// Where a job's notifications go: a mail address, or a webhook.
//
// Whoever knows a webhook's URL can post to it, so the URL is a secret of the job's owner. It is
// kept in the job's Payload, which no listing has, and no message here repeats it.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/text.h"
#include "base/time.h"
#include "model/finding.h"

namespace berth {

struct NotifyTarget {
    // Stored by number: add at the end.
    enum class Kind : std::uint8_t {
        mail,
        json,
        slack,
        ntfy,
        file,  // holds other targets, which the submitting command puts in its place
    };

    Kind kind = Kind::mail;
    std::string address;      // a mail address, a URL or a path
    bool is_default = false;  // from the user's settings, so the job runs even if it is unusable

    bool is_webhook() const { return kind != Kind::mail && kind != Kind::file; }
};

// The site file's [notify].
struct NotifyRules {
    Strings hosts;  // that webhooks may be on: "HOST", "*.DOMAIN", either with ":PORT", or "*"
    Seconds long_wait = std::chrono::minutes{10};
};

// "me@example.org", "@FILE", or a URL with an optional "json:", "slack:" or "ntfy:" before it.
NotifyTarget parse_notify_target(std::string_view text);
// The same for a list, in which "none" drops what came before.
std::vector<NotifyTarget> parse_notify_targets(const Strings& texts);
// Fails unless the target is a mail address or a webhook that parse_notify_target() would give.
void require_valid(const NotifyTarget& target);
void require_few_targets(const std::vector<NotifyTarget>& targets);
// The warning for a job that goes on without a target of the user's default.
Finding unused_default(const Error& reason);

// Fails unless the URL is one of HTTP or HTTPS, and so plain that every client finds this host in
// it.
Address host_of_url(std::string_view url);
std::string parse_host_pattern(std::string_view text);
// A pattern without a port is for the ports 80 and 443.
bool is_listed_host(const Address& host, const Strings& patterns);

// "the Slack webhook", for messages that others may read.
std::string_view describe(NotifyTarget::Kind kind);
// The script with stars for the URLs on its "# berth: notify" lines, except on `kept_lines`.
std::string without_webhook_urls(std::string_view script, const std::set<int>& kept_lines = {});
// Puts stars over all that follows "://" in the text, up to a blank.
void hide_urls(std::string& text);

}  // namespace berth
