#include "apps/berth/live/commands.h"

#include <algorithm>
#include <cerrno>

#include "apps/berth/console.h"
#include "client/views/json.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "os/environment.h"
#include "os/process.h"

namespace berth {
namespace {

constexpr std::array kTopOptions{
    kOnSite, Option{"once", 0, "", "print one screen and leave, as when stdout is no terminal"},
    kHelp};
constexpr std::array kWebOptions{
    Option{"listen", 0, "HOST:PORT", "where (default: 127.0.0.1:7466); port 0 for any free one"},
    Option{"user", 0, "NAME", "for root: whom to run as (default: nobody)"},
    Option{"no-link", 0, "", "take no token and print no link, as for a service"}, kHelp};
constexpr std::array kTokenOptions{
    Option{"for", 0, "DURATION", "how long it lasts (default: 7d; at most 365d)"},
    Option{"label", 0, "TEXT", "what it is for"},
    Option{"list", 0, "", "list yours; for an operator, everyone's"},
    Option{"revoke", 0, "ID|all", "end one, by its id or by itself, or all of yours"},
    kJson,
    kHelp};

// The server needs libraries that the other commands do without.
int web_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Settings& settings = line.settings;
    const std::string server = Installation().web_server();
    errno = execute(server,
                    {server, settings.text("listen").value_or("127.0.0.1:7466"),
                     settings.text("user").value_or(""), settings.has("no-link") ? "" : "link"},
                    own_environment());
    fail_errno("run", server);
}

TokenRequest token_request(const Settings& settings) {
    using Action = TokenRequest::Action;
    const bool issues = settings.has("for") || settings.has("label");
    if (std::ranges::count(std::array{issues, settings.has("list"), settings.has("revoke")}, true) >
        1)
        fail(Code::usage, "making a token, --list and --revoke do not go together",
             "do one at a time");
    if (settings.has("list")) return {Action::list};
    const auto revoked = settings.text("revoke");
    if (!revoked)
        return {Action::issue,
                {},
                settings.text("label").value_or(""),
                settings.read("for", parse_duration).value_or(std::chrono::days{7})};
    if (revoked->empty())
        fail(Code::usage, "--revoke names no token",
             "give an id from 'berth token --list', or all");
    if (*revoked == "all") return {Action::revoke};
    const Strings parts = items(*revoked, "_");
    return {Action::revoke, parts.size() == 3 ? parts[1] : *revoked};
}

int token_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const TokenRequest request = token_request(line.settings);
    const TokenReply reply = local_cluster(Home::from_environment())->tokens(request);
    if (line.settings.has("json")) {
        print(json::tokens(reply));
        return 0;
    }
    Table table;
    table.add_header({"ID", "USER", "EXPIRES", "LABEL"});
    for (const Token& token : reply.tokens) {
        const std::string expiry = format_time(token.expires, "%F %H:%M");
        table.add({{token.id}, {token.owner.name}, {expiry}, {token.label}});
        if (request.action == TokenRequest::Action::revoke) remark("revoked " + token.id);
        if (!reply.secret.empty())
            remark(formatted("this is shown only once, and lasts until {}", expiry));
    }
    if (request.action == TokenRequest::Action::list) print(table.render(output_palette()));
    if (!reply.secret.empty()) print(reply.secret + "\n");
    return 0;
}

const auto kLiveCommands = std::to_array<Command>({
    {"top",
     {.command = "berth top",
      .summary = "Watch the GPUs and the queue.\nKeys: arrows or j and k move, Tab changes list, g "
                 "shows every GPU or every node, / filters,\n"
                 "m shows your own, l reads the log, w asks why, c cancels, q leaves.",
      .options = kTopOptions,
      .examples = "berth top\nberth top --site hpc"},
     top_command},
    {"web",
     {.command = "berth web",
      .summary = "Serve the dashboard, the JSON API and Prometheus metrics.\nPrints a link that "
                 "signs you in.",
      .options = kWebOptions,
      .examples = "berth web\nberth web --listen 127.0.0.1:8080"},
     web_command},
    {"token",
     {.command = "berth token",
      .summary = "Print a new token for the dashboard and the API, or list or revoke yours.",
      .options = kTokenOptions,
      .examples = "berth token --for 30d --label grafana\nberth token --revoke all"},
     token_command},
});

}  // namespace

std::span<const Command> live_commands() { return kLiveCommands; }

}  // namespace berth
