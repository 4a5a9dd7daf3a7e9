// berth reserve, unreserve and reservations.
#include <grp.h>

#include <algorithm>

#include "apps/berth/console.h"
#include "client/views/json.h"
#include "apps/berth/sharing/commands.h"
#include "apps/berth/commands/dates.h"
#include "base/format.h"
#include "base/host_list.h"
#include "client/connection/cluster.h"
#include "os/account.h"
#include "os/clock.h"
#include "os/system.h"

namespace berth {
namespace {

Instant parse_moment(std::string_view text) {
    if (text == "now") return now();
    return text.starts_with('+')
               ? now() + std::min<Seconds>(parse_duration(text.substr(1)), kForEver)
               : from_local_calendar(parse_date(text));
}

std::string whom_for(const NodeReservation& reservation) {
    Strings people = reservation.users;
    for (const auto& account : reservation.accounts) people.push_back("account " + account);
    return people.empty() ? "maintenance" : join(people, ", ");
}

std::string to_the_minute(Instant moment) { return format_time(moment, "%F %H:%M"); }

int report_reservation(const CommandLine& line, const Done& done, const std::string& news) {
    print_error(render_findings(done.findings, "berth", {}));
    print(line.settings.has("json") ? json::variables({{"done", news}}) : printable(news) + "\n");
    return 0;
}

}  // namespace

int reserve_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const Settings& settings = line.settings;
    NodeReservation wanted{.name = line.operands[0],
                           .nodes = settings.read("nodes", expand_hosts).value_or(Strings{}),
                           .from = settings.read("from", parse_moment).value_or(now()),
                           .users = settings.list("users"),
                           .accounts = settings.list("accounts"),
                           .reason = settings.text("reason").value_or("")};
    if (settings.has("for") == settings.has("until"))
        fail(Code::usage, "a reservation needs one end", "give --for DURATION or --until TIME");
    if (settings.has("maintenance") != wanted.is_for_maintenance())
        fail(Code::usage, "a reservation is either for some people or for maintenance",
             "give --users or --accounts, or else --maintenance");
    if (wanted.name.empty() || (settings.has("nodes") && wanted.nodes.empty()))
        fail(Code::usage, "the name or the list of nodes is empty", "give one");
    wanted.until =
        settings.read("until", parse_moment)
            .value_or(wanted.from +
                      std::min<Seconds>(settings.read("for", parse_duration).value_or(Seconds{0}),
                                        kForEver));
    for (const auto& user : wanted.users) {
        if (user.starts_with('@') && getgrnam(user.substr(1).c_str()) == nullptr)
            fail(Code::bad_value, "there is no group " + in_quotes(user), "check the name");
        if (!user.starts_with('@') && !find_user(user))
            fail(Code::bad_value, "there is no user " + in_quotes(user),
                 "check the name; a group starts with @");
    }
    const Done done = local_cluster(Home::from_environment())
                          ->administer({.operation = Operation::reserve, .reservation = wanted});
    return report_reservation(
        line, done,
        formatted("reserved {} for {}, from {} until {}",
                  wanted.nodes.empty() ? "every node" : compress_hosts(wanted.nodes),
                  whom_for(wanted), to_the_minute(wanted.from), to_the_minute(wanted.until)));
}

int unreserve_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const Done done = local_cluster(Home::from_environment())
                          ->administer({.operation = Operation::unreserve,
                                        .reservation = {.name = line.operands[0]}});
    return report_reservation(line, done, "removed the reservation " + line.operands[0]);
}

int reservations_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    auto all = local_cluster(Home::from_environment())->describe().reservations;
    std::ranges::stable_sort(all, {}, &NodeReservation::from);
    Table table;
    table.add_header({"NAME", "NODES", "FROM", "UNTIL", "FOR", "REASON"});
    for (const NodeReservation& one : all) {
        table.add({{one.name},
                   {compress_hosts(one.nodes)},
                   {to_the_minute(one.from)},
                   {to_the_minute(one.until)},
                   {whom_for(one)},
                   {one.reason}});
    }
    print(line.settings.has("json") ? json::reservations(all) : table.render(output_palette()));
    return 0;
}

}  // namespace berth
