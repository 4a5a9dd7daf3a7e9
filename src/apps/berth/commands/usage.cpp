// berth usage.
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/commands/dates.h"
#include "apps/berth/console.h"
#include "client/connection/cluster.h"
#include "client/views/json.h"
#include "client/views/usage.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

constexpr auto kUsageOptions = std::to_array<Option>({
    {"by", 0, "LIST", "any of user, account, queue and model (default: user,account)"},
    {"since", 0, "DATE|DURATION", "the first day, in UTC (default: 30d)"},
    {"until", 0, "DATE", "the last day"},
    {"csv", 0, "", "print CSV"},
});

Instant utc_day(std::string_view text) {
    std::tm calendar = parse_date(text);
    return std::chrono::floor<std::chrono::days>(Instant{Seconds{timegm(&calendar)}});
}

int usage_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Settings& settings = line.settings;
    const Strings keys = views::usage_keys(settings.list("by"));

    const auto first_day = [](std::string_view text) {
        return contains(text, "-") ? utc_day(text)
                                   : views::first_day_of_last(parse_duration(text), now());
    };
    const Instant usual = views::first_day_of_last(views::kUsualUsagePeriod, now());
    UsageRequest request{.since = settings.read("since", first_day).value_or(usual),
                         .until = settings.read("until", utc_day)};
    if (request.until) *request.until += std::chrono::days{1};

    const UsageReport usage_report = local_cluster(Home::from_environment())->usage_report(request);
    const json::UsageRows rows = views::group_usage(usage_report.charges, keys);
    if (settings.has("json")) {
        print(json::usage(rows, keys, usage_report.budgets));
    } else {
        print(settings.has("csv")
                  ? views::usage_csv(rows, keys)
                  : views::usage_tables(rows, keys, usage_report, output_palette()));
    }
    return 0;
}

}  // namespace

const Command kUsageCommand{
    "usage",
    {.command = "berth usage",
     .summary = "Show who has used what, and what is left of the budgets.",
     .options = kUsageOptions,
     .shared_options = kPlainOptions,
     .examples = "berth usage\nberth usage --by account,model --since 2027-01-01 --csv"},
    usage_command};

}  // namespace berth::cli
