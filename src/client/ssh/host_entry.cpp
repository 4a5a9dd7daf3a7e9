#include "client/ssh/host_entry.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"

namespace berth::ssh {
namespace {

// ssh_config has no way to write a control character, and a line end would start another setting.
std::string without_tokens(const std::string& text) {
    if (printable(text) != text) {
        fail(Code::bad_value, formatted("ssh's settings cannot hold {}", in_quotes(text)),
             "use a name or a folder without control characters");
    }
    return replaced(text, "%", "%%");
}

std::string config_word(const std::string& text) {
    if (contains(text, "${") || text.find_first_of("\"\\") != std::string::npos) {
        fail(Code::bad_value, formatted("ssh's settings cannot hold {}", in_quotes(text)),
             "set XDG_STATE_HOME to a folder with a plainer name");
    }
    return contains(text, " ") || contains(text, "'") ? formatted("\"{}\"", text) : text;
}

// A word for a line that csh, fish, sh or Windows may read. All four agree on plain double quotes.
std::string portable_word(const std::string& text) {
    const bool is_plain = text.find_first_of("\"\\$`!") == std::string::npos;
    return is_plain ? formatted("\"{}\"", text) : shell_quoted(text);
}

std::string proxy_line(const Proxy& proxy) {
    return without_tokens(shell_command(proxy.words)) + (proxy.takes_host_name ? R"( "%h")" : "");
}

}  // namespace

HostSettings settings_here(const Proxy& proxy, const Keys& keys) {
    return {{"User", config_word(proxy.user)},
            {"ProxyCommand", proxy_line(proxy)},
            {"IdentityFile", config_word(without_tokens(keys.client_key_file()))},
            {"IdentitiesOnly", "yes"},
            {"HostKeyAlias", keys.host_alias()},
            {"UserKnownHostsFile", config_word(without_tokens(keys.known_hosts_file()))},
            {"StrictHostKeyChecking", "yes"},
            {"UpdateHostKeys", "no"}};
}

// A login shell gives berth, and a job that it starts, the user's usual variables. ssh skips what
// the profile prints. The host key first arrives through the login, so it is safe to accept.
HostSettings settings_via(const std::string& login, const Proxy& proxy, const Keys& keys) {
    const std::string there = "bash -lc " + shell_quoted("exec " + proxy_line(proxy));
    return {{"User", config_word(proxy.user)},
            {"ProxyCommand", formatted("ssh -T {} {}", login, portable_word(there))},
            {"HostKeyAlias", keys.host_alias()},
            {"UserKnownHostsFile", "~/.berth_known_hosts"},
            {"StrictHostKeyChecking", "accept-new"},
            {"UpdateHostKeys", "no"}};
}

std::string host_entry(const std::string& pattern, const HostSettings& settings) {
    std::string entry = formatted("Host {}\n", pattern);
    for (const auto& [keyword, value] : settings) entry += formatted("    {} {}\n", keyword, value);
    return entry;
}

Strings client_command(const HostSettings& settings) {
    Strings words{"ssh", "-F", "/dev/null", "-o", "BatchMode yes"};
    for (const auto& [keyword, value] : settings)
        words.insert(words.end(), {"-o", formatted("{} {}", keyword, value)});
    return words;
}

void require_plain_name(const std::string& text, std::string_view what) {
    const auto is_plain = [](char c) {
        return is_letter(c) || is_digit(c) || contains("-_.@", {&c, 1});
    };
    if (!text.empty() && !text.starts_with('-') && std::ranges::all_of(text, is_plain)) return;
    fail(Code::bad_value, formatted("{} cannot be {}", in_quotes(text), what),
         "use only letters, digits, dots, dashes and underscores, and start with no dash");
}

}  // namespace berth::ssh
