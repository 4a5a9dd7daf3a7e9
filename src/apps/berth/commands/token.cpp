// berth token.
#include <algorithm>
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/views/json.h"
#include "client/views/table.h"

namespace berth::cli {
namespace {

constexpr std::array kTokenOptions{
    Option{"for", 0, "DURATION", "how long it lasts (default: 7d; at most 365d)"},
    Option{"label", 0, "TEXT", "what it is for"},
    recent({"submit", 0, "", "it may submit jobs too, and so run anything as you"}),
    recent({"operate", 0, "", "for operators: it may drain, resume, approve and requeue too"}),
    Option{"list", 0, "", "list yours; for an operator, everyone's"},
    Option{"revoke", 0, "ID|all", "end one, by its id or by itself, or all of yours"},
    kJson,
    kHelp};

TokenRequest token_request(const Settings& settings) {
    using Action = TokenRequest::Action;
    const bool issues = settings.has("for") || settings.has("label") || settings.has("submit") ||
                        settings.has("operate");
    if (std::ranges::count(std::array{issues, settings.has("list"), settings.has("revoke")}, true) >
        1)
        fail(Code::usage, "making a token, --list and --revoke do not go together",
             "do one at a time");

    if (settings.has("list")) return {Action::list};
    const auto revoked = settings.text("revoke");
    if (!revoked)
        return {.action = Action::issue,
                .label = settings.text("label").value_or(""),
                .lifetime = settings.read("for", parse_duration).value_or(std::chrono::days{7}),
                .may_submit = settings.has("submit"),
                .may_operate = settings.has("operate")};
    if (revoked->empty())
        fail(Code::usage, "--revoke names no token",
             "give an id from 'berth token --list', or all");
    if (*revoked == "all") return {Action::revoke};
    const Strings parts = items(*revoked, "_");
    return {Action::revoke, parts.size() == 3 ? parts[1] : *revoked};
}

std::string label_of(const Token& token) {
    const std::string rights = token.extra_rights();
    if (rights.empty()) return token.label;
    return formatted("{}{}({})", token.label, token.label.empty() ? "" : " ", rights);
}

int token_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const TokenRequest request = token_request(line.settings);
    const TokenReply reply = local_cluster(Home::from_environment())->tokens(request);
    if (line.settings.has("json")) {
        print(json::tokens(reply));
        return 0;
    }

    views::Table table;
    table.add_header({"ID", "USER", "EXPIRES", "LABEL"});
    for (const Token& token : reply.tokens) {
        const std::string expiry = format_time(token.expires, "%F %H:%M");
        table.add({{token.id}, {token.owner.name}, {expiry}, {label_of(token)}});
        if (request.action == TokenRequest::Action::revoke) remark("revoked " + token.id);
        if (!reply.secret.empty())
            remark(formatted("this is shown only once, and lasts until {}", expiry));
    }
    if (request.action == TokenRequest::Action::list) print(table.render(output_palette()));
    if (!reply.secret.empty()) print(reply.secret + "\n");
    return 0;
}

}  // namespace

const Command kTokenCommand{
    "token",
    {.command = "berth token",
     .summary = "Print a new token for the dashboard and the API, or list or revoke yours.",
     .options = kTokenOptions,
     .examples = "berth token --for 30d --label grafana\nberth token --submit --for 1d\nberth "
                 "token --revoke all"},
    token_command};

}  // namespace berth::cli
