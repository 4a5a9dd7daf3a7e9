#include "client/views/usage.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/format.h"
#include "base/suggest.h"
#include "client/views/json.h"
#include "client/views/table.h"

namespace berth::views {
namespace {

using json::UsageRows;

std::array<std::pair<const char*, double>, 4> amounts_of(const Charge& charge) {
    return {{{"gpu_hours", charge.gpu_hours},
             {"cpu_hours", charge.cpu_hours},
             {"gigabyte_hours", charge.gigabyte_hours},
             {"billed", charge.billed}}};
}

// A spreadsheet would run a cell that starts like a formula.
std::string csv_cell(const std::string& text) {
    const std::string safe =
        (!text.empty() && contains("=+-@", text.substr(0, 1)) ? "'" : "") + printable(text);
    return safe.find_first_of(",;\"") == std::string::npos
               ? safe
               : "\"" + replaced(safe, "\"", "\"\"") + "\"";
}

}  // namespace

Instant first_day_of_last(Seconds period, Instant now) {
    return std::chrono::floor<std::chrono::days>(now - std::min<Seconds>(period, kForEver));
}

Strings usage_keys(const Strings& names) {
    Strings keys;
    for (const auto& key : names) {
        require_one_of(key, {"user", "account", "queue", "model"}, "something to add up by");
        if (!is_among(key, keys)) keys.push_back(key);
    }
    return keys.empty() ? Strings{"user", "account"} : keys;
}

UsageRows group_usage(const std::vector<Charge>& charges, const Strings& keys) {
    std::map<Strings, Charge> sums;
    for (const Charge& charge : charges) {
        const Environment values{{"user", charge.user},
                                 {"account", charge.account},
                                 {"queue", charge.queue},
                                 {"model", charge.model}};
        Strings group;
        for (const auto& key : keys) group.push_back(variable(values, key));
        sums[group].add(charge);
    }
    UsageRows rows(sums.begin(), sums.end());
    std::ranges::stable_sort(rows, std::greater{},
                             [](const auto& row) { return row.second.billed; });
    return rows;
}

std::string usage_csv(const UsageRows& rows, const Strings& keys) {
    std::string text = join(keys, ",") + ",jobs,gpu_hours,cpu_hours,gigabyte_hours,billed\n";
    for (const auto& [group, sum] : rows) {
        for (const auto& value : group) text += csv_cell(value) + ",";
        text += std::to_string(sum.jobs);
        for (const auto& [name, amount] : amounts_of(sum)) text += formatted(",{:.6f}", amount);
        text += "\n";
    }
    return text;
}

std::string usage_tables(const UsageRows& rows, const Strings& keys,
                         const UsageReport& usage_report, Palette palette) {
    const auto figure = [](double amount) { return Table::Cell{formatted("{:.2f}", amount)}; };
    Table table;
    table.add_header(items(upper(join(keys, ",")) + ",JOBS,GPU HOURS,CPU HOURS,GB HOURS,BILLED"));
    for (const auto& [group, sum] : rows) {
        std::vector<Table::Cell> cells;
        for (const auto& value : group) cells.push_back({value.empty() ? "-" : value});
        cells.push_back({std::to_string(sum.jobs)});
        for (const auto& [name, amount] : amounts_of(sum)) cells.push_back(figure(amount));
        table.add(cells);
    }
    if (usage_report.budgets.empty()) return table.render(palette);

    Table budgets;
    budgets.add_header({"ACCOUNT", "BUDGET", "SPENT", "RUNNING", "LEFT", "RENEWS"});
    for (const Budget& budget : usage_report.budgets) {
        budgets.add({{budget.account},
                     figure(budget.amount),
                     figure(budget.spent),
                     figure(budget.committed),
                     figure(budget.amount - budget.spent - budget.committed),
                     {budget.renews ? format_utc_time(*budget.renews).substr(0, 10) : "never"}});
    }
    return table.render(palette) + "\n" + budgets.render(palette);
}

}  // namespace berth::views
