// sreport's usage reports, from the ledger's charges.
#include <algorithm>
#include <array>
#include <map>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/columns.h"

namespace berth::slurm {
namespace {

using std::chrono::days;

enum class Report : std::uint8_t { by_account, by_user, whole_cluster, top_users };

struct ReportName {
    std::string_view group;
    std::string_view name;
    Report report;
    std::string_view title;
    std::string_view format;  // with a # where the name of the resource goes
};

constexpr auto kReports = std::to_array<ReportName>({
    {"cluster", "accountutilizationbyuser", Report::by_account, "Cluster/Account/User Utilization",
     "Cluster,Account,Login,ProperName,#Used,Energy"},
    {"cluster", "utilization", Report::whole_cluster, "Cluster Utilization",
     "Cluster,#Allocated,Down,PLNDDown,Idle,Planned,Reported"},
    {"cluster", "userutilizationbyaccount", Report::by_user, "Cluster/User/Account Utilization",
     "Cluster,Login,ProperName,Account,#Used,Energy"},
    {"user", "topusage", Report::top_users, "Top {} Users",
     "Cluster,Login,ProperName,Account,#Used,Energy"},
});

struct TimeUnit {
    std::string_view name;
    std::string_view title;
    double per_hour;  // 0 for only a percentage
    bool has_percentage;
};

constexpr auto kTimeUnits = std::to_array<TimeUnit>({
    {"minutes", "Minutes", 60, false},
    {"seconds", "Seconds", 3600, false},
    {"hours", "Hours", 1, false},
    {"percent", "Percentage of Total", 0, true},
    {"minper", "Minutes/Percentage of Total", 60, true},
    {"secper", "Seconds/Percentage of Total", 3600, true},
    {"hourper", "Hours/Percentage of Total", 1, true},
});

// What the words after the options ask for. The ledger sums by the days of UTC, so a local date
// stands for the day of UTC that has the same date.
struct ReportQuery {
    const ReportName* name = nullptr;
    Instant since;
    Instant until;
    Strings users;
    Strings accounts;
    std::string format;
    std::size_t top_count = 10;
    bool joins_accounts = false;
    bool is_tree = false;
};

void read_condition(const std::string& word, Instant now, ReportQuery& query) {
    const auto [typed, value, has_value] = cut(word, '=');
    const std::string key = lower(typed);
    const auto is = [&](std::string_view name) { return !key.empty() && name.starts_with(key); };
    if (is("start")) {
        // East of Greenwich, today's date may be one that UTC has yet to reach.
        const Instant start = parse_past(value, now);
        query.since = std::min(local_date(start), std::chrono::floor<days>(std::max(start, now)));
    } else if (is("end")) {
        query.until = local_date(parse_past(value, now) - Millis{1}) + days{1};
    } else if (is("users")) {
        query.users = items(value);
    } else if (is("accounts")) {
        query.accounts = items(value);
    } else if (is("format")) {
        query.format = value;
    } else if (is("tree")) {
        query.is_tree = true;
    } else if (is("topcount")) {
        query.top_count = static_cast<std::size_t>(parse_positive(value));
    } else if (is("group")) {
        query.joins_accounts = true;
    } else if (!is("clusters") && key != "all_clusters") {
        fail(Code::bad_value, "Unknown condition: " + word,
             "'sreport --help' lists the conditions");
    }
}

ReportQuery read_query(const Strings& words, Instant now) {
    const auto* name = std::ranges::find_if(kReports, [&](const ReportName& known) {
        return words.size() >= 2 && !words[0].empty() && !words[1].empty() &&
               known.group.starts_with(lower(words[0])) && known.name.starts_with(lower(words[1]));
    });
    if (name == kReports.end()) {
        fail(Code::unsupported, formatted("berth has no report {}", in_quotes(join(words, " "))),
             "'sreport --help' lists the reports");
    }
    const Instant today = local_date(now);
    ReportQuery query{.name = name, .since = today - days{1}, .until = today};
    for (const std::string& word : std::span(words).subspan(2)) read_condition(word, now, query);
    query.until = std::max(query.until, query.since + days{1});
    return query;
}

Strings chosen_resources(const Settings& settings) {
    Strings resources = items(lower(join(settings.list("tres"), ",")));
    if (resources.empty()) return {"cpu"};
    if (is_among("all", resources)) return {"cpu", "mem", "billing", "gres/gpu"};
    for (const std::string& resource : resources) {
        if (!resource.starts_with("gres/gpu:"))
            require_one_of(resource, {"cpu", "mem", "billing", "gres/gpu"}, "a resource");
    }
    return resources;
}

const TimeUnit& chosen_unit(const Settings& settings) {
    const std::string typed = lower(settings.text("time-format").value_or(""));
    const auto* unit = std::ranges::find_if(
        kTimeUnits, [&](const TimeUnit& known) { return known.name.starts_with(typed); });
    if (unit == kTimeUnits.end()) {
        fail(Code::bad_value, in_quotes(typed) + " is not a unit of time",
             "use Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer");
    }
    return *unit;
}

bool is_of_model(std::string_view resource, std::string_view model) {
    return contains(lower(model), cut(resource, ':').after);
}

double hours_of(const Charge& charge, std::string_view resource) {
    if (resource == "cpu") return charge.cpu_hours;
    if (resource == "mem") return charge.gigabyte_hours * 1024;
    if (resource == "billing") return charge.billed;
    return is_of_model(resource, charge.model) ? charge.gpu_hours : 0;
}

// How much of the resource the nodes have today.
double capacity_of(const ClusterView& cluster, std::string_view resource) {
    double capacity = 0;
    for (const NodeView& view : cluster.nodes) {
        if (view.node.role != Role::compute) continue;
        const Hardware& hardware = view.node.hardware;
        if (resource == "mem") {
            capacity += static_cast<double>(hardware.memory);
        } else if (resource.starts_with("gres/gpu")) {
            for (const Gpu& gpu : hardware.gpus)
                capacity += is_of_model(resource, gpu.model) ? 1 : 0;
        } else {
            capacity += hardware.cpus;
        }
    }
    return capacity;
}

// The sum of some charges.
struct UsageLine {
    std::string account;
    std::string user;  // empty for a whole account
    std::vector<const Charge*> charges;

    double hours(std::string_view resource) const {
        double sum = 0;
        for (const Charge* charge : charges) sum += hours_of(*charge, resource);
        return sum;
    }
};

class UsageLines {
public:
    UsageLines(const ClusterView& cluster, const UsageReport& usage, const ReportQuery& query)
        : cluster_(cluster), query_(query) {
        for (const Charge& charge : usage.charges) {
            const auto is_chosen = [&](const std::string& account) {
                return is_among(account, query.accounts);
            };
            if ((query.users.empty() || is_among(charge.user, query.users)) &&
                (query.accounts.empty() || std::ranges::any_of(ancestry(charge), is_chosen)))
                charges_.push_back(&charge);
        }
    }

    std::vector<UsageLine> lines(std::string_view first_resource) const {
        const Report report = query_.name->report;
        if (report == Report::whole_cluster) return {{.charges = charges_}};
        if (report == Report::by_account) return by_account();

        std::vector<UsageLine> lines = by_user();
        std::ranges::stable_sort(lines, std::greater<>{},
                                 [&](const UsageLine& line) { return line.hours(first_resource); });
        if (report == Report::top_users) lines.resize(std::min(lines.size(), query_.top_count));
        return lines;
    }

private:
    // The charge's account, after all those above it.
    Strings ancestry(const Charge& charge) const {
        Strings names;
        for (std::string name = charge.account;
             !name.empty() && name != "root" && !is_among(name, names);) {
            names.insert(names.begin(), name);
            const Account* account = find_named(cluster_.accounts, name);
            name = account == nullptr ? "" : account->parent;
        }
        names.insert(names.begin(), "root");
        return names;
    }

    // Each account comes before its users, and they before the accounts beneath it.
    std::vector<UsageLine> by_account() const {
        std::map<std::pair<Strings, std::string>, UsageLine> sorted;
        for (const Charge* charge : charges_) {
            Strings path;
            bool is_shown = query_.accounts.empty();
            for (const std::string& account : ancestry(*charge)) {
                path.push_back(account);
                is_shown = is_shown || is_among(account, query_.accounts);
                if (is_shown && query_.users.empty()) sorted[{path, ""}].charges.push_back(charge);
            }
            sorted[{path, charge->user}].charges.push_back(charge);
        }
        std::vector<UsageLine> lines;
        for (auto& [key, line] : sorted) {
            const auto& [path, user] = key;
            const std::size_t depth = path.size() - (user.empty() ? 1 : 0);
            line.account = std::string(query_.is_tree ? depth : 0, ' ') + path.back();
            line.user = user;
            lines.push_back(std::move(line));
        }
        return lines;
    }

    std::vector<UsageLine> by_user() const {
        std::map<std::pair<std::string, std::string>, UsageLine> sorted;
        for (const Charge* charge : charges_) {
            const std::string account = ancestry(*charge).back();
            UsageLine& line = sorted[{charge->user, query_.joins_accounts ? "" : account}];
            line.user = charge->user;
            if (!is_among(account, items(line.account)))
                line.account += (line.account.empty() ? "" : ", ") + account;
            line.charges.push_back(charge);
        }
        std::vector<UsageLine> lines;
        lines.reserve(sorted.size());
        for (auto& [key, line] : sorted) lines.push_back(std::move(line));
        return lines;
    }

    const ClusterView& cluster_;
    const ReportQuery& query_;
    std::vector<const Charge*> charges_;
};

struct UsageRow {
    std::string_view cluster;
    const UsageLine* line;
    std::string_view resource;
    double hours;
    double available_hours;
    const TimeUnit* unit;

    std::string amount(double some_hours) const {
        std::string share =
            formatted("{:.2f}%", available_hours > 0 ? 100 * some_hours / available_hours : 0);
        if (unit->per_hour == 0) return share;
        const std::string count = formatted("{:.0f}", some_hours * unit->per_hour);
        return unit->has_percentage ? formatted("{}({})", count, share) : count;
    }
};

std::string none_used(const UsageRow& row) { return row.amount(0); }

// An amount is never cut short, so each such column is as wide as the largest needs.
std::vector<RuledColumn<UsageRow>> usage_columns(const std::vector<UsageRow>& rows) {
    using U = UsageRow;
    std::size_t widest = 8;
    for (const U& row : rows) widest = std::max(widest, row.amount(row.available_hours).size());
    const int width = static_cast<int>(widest);
    return {
        {{"Account", 15}, [](const U& row) { return row.line->account; }},
        {{"Allocated", width + 1}, [](const U& row) { return row.amount(row.hours); }},
        {{"Cluster", 9}, [](const U& row) { return std::string(row.cluster); }},
        {{"Down", width}, none_used},
        {{"Energy", width}, none_used},
        {{"Idle", width}, [](const U& row) { return row.amount(row.available_hours - row.hours); }},
        {{"Login", 9}, [](const U& row) { return row.line->user; }},
        {{"Planned", width}, none_used},
        {{"PLND Down", width + 1}, none_used},
        {{"Proper Name", 15}},
        {{"Reported", width}, [](const U& row) { return row.amount(row.available_hours); }},
        {{"TRES Name", 14}, [](const U& row) { return std::string(row.resource); }},
        {{"Used", width}, [](const U& row) { return row.amount(row.hours); }},
    };
}

std::string report_heading(const ReportQuery& query, const Settings& settings) {
    const auto text_of = [](Instant at) {
        return std::string(cut(format_utc_time(at), '.').before);
    };
    const std::string rule = std::string(80, '-') + "\n";
    const bool has_length = query.name->report != Report::whole_cluster;
    const auto length = std::chrono::floor<Seconds>(query.until - query.since).count();
    return formatted("{0}{1} {2} - {3}{4}\nUsage reported in {5} {6}\n{0}", rule,
                     replaced(query.name->title, "{}", std::to_string(query.top_count)),
                     text_of(query.since), text_of(query.until - Seconds{1}),
                     has_length ? formatted(" ({} secs)", length) : "",
                     settings.has("tres") ? "TRES" : "CPU", chosen_unit(settings).title);
}

std::string report_format(const ReportQuery& query, const Settings& settings) {
    if (!query.format.empty()) return replaced(lower(query.format), "accounts", "account");
    if (!settings.has("tres")) return replaced(query.name->format, "#", "");
    return replaced(replaced(query.name->format, "#", "TRESName,"), ",Energy", "");
}

}  // namespace

UsageRequest sreport_request(const CommandLine& line, Instant now) {
    const ReportQuery query = read_query(line.operands, now);
    return {query.since, query.until};
}

std::string sreport_listing(const ClusterView& cluster, const UsageReport& usage,
                            const CommandLine& line, Instant now) {
    const Settings& settings = line.settings;
    const ReportQuery query = read_query(line.operands, now);
    const Strings resources = chosen_resources(settings);
    const double period_hours =
        in_hours(std::max(std::min(query.until, now) - query.since, Millis{0}));

    const std::vector<UsageLine> lines = UsageLines(cluster, usage, query).lines(resources.front());
    std::vector<UsageRow> rows;
    for (const UsageLine& sum : lines) {
        for (const std::string& resource : resources) {
            const double hours = sum.hours(resource);
            const double available = std::max(hours, capacity_of(cluster, resource) * period_hours);
            rows.push_back(
                {cluster.name, &sum, resource, hours, available, &chosen_unit(settings)});
        }
    }
    return (settings.has("noheader") ? "" : report_heading(query, settings)) +
           ruled_listing<UsageRow>(usage_columns(rows), report_format(query, settings), settings,
                                   rows);
}

}  // namespace berth::slurm
