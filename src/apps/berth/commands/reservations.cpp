// berth reserve, unreserve and reservations.

#include <algorithm>
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/commands/dates.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "base/host_list.h"
#include "client/connection/cluster.h"
#include "client/views/findings.h"
#include "client/views/json.h"
#include "client/views/table.h"
#include "os/account.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

constexpr auto kReserveOptions = std::to_array<Option>({
    {"nodes", 0, "LIST", "the nodes (default: all)"},
    {"from", 0, "TIME", "such as 2027-01-30T09:00 or +2h (default: now)"},
    {"for", 0, "DURATION", "how long it lasts"},
    {"until", 0, "TIME", "or when it ends"},
    {"users", 0, "LIST", "the users and @groups whom it is for"},
    {"accounts", 0, "LIST", "the accounts whose jobs it is for"},
    {"maintenance", 0, "", "it is for no job at all"},
    {"reason", 'r', "TEXT", "what users are told"},
});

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
    print_error(views::render_findings(done.findings, "berth", {}));
    print(line.settings.has("json") ? json::variables({{"done", news}}) : printable(news) + "\n");
    return 0;
}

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
        if (user.starts_with('@') && !has_group(user.substr(1)))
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

    views::Table table;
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

}  // namespace

const Command kReserveCommand{
    "reserve",
    {.command = "berth reserve",
     .operands = "NAME",
     .summary = "Keep nodes for some people, or for maintenance.\nIt replaces a reservation of "
                "the same name. Running jobs are left alone.",
     .options = kReserveOptions,
     .shared_options = kPlainOptions,
     .examples = "berth reserve upgrade --maintenance --from 2027-01-30T09:00 --for 4h\nberth "
                 "reserve course --nodes 'gpu[1-2]' --users @students --for 3h"},
    reserve_command};

const Command kUnreserveCommand{"unreserve",
                                {.command = "berth unreserve",
                                 .operands = "NAME",
                                 .summary = "Remove a reservation.",
                                 .options = kPlainOptions,
                                 .examples = "berth unreserve course"},
                                unreserve_command};

const Command kReservationsCommand{"reservations",
                                   {.command = "berth reservations",
                                    .summary = "List the nodes that are reserved, and when.",
                                    .options = kPlainOptions,
                                    .examples = "berth reservations"},
                                   reservations_command};

}  // namespace berth::cli
