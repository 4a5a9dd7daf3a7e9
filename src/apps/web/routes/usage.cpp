// What has been used, and the fair share that follows from it.
#include <algorithm>
#include <cmath>
#include <map>

#include "apps/web/routes/routes.h"
#include "client/views/json/values.h"
#include "os/clock.h"

namespace berth::web {
namespace {

using json::Json;
using json::list_of;
using std::chrono::days;

std::string date_of(Instant day) { return format_utc_time(day).substr(0, 10); }

// Each user's part of all the bills so far, as they had decayed by the end of each day.
Json share_history(const std::vector<Charge>& charges, Instant first, Instant today,
                   Seconds half_life) {
    const double kept = std::pow(0.5, 24 / in_hours(half_life));
    std::map<Instant, std::map<std::string, double>> bills;
    for (const Charge& charge : charges) bills[charge.day][charge.user] += charge.billed;
    Json history = Json::array();
    std::map<std::string, double> usage;
    for (Instant day = bills.empty() ? first : std::min(first, bills.begin()->first); day <= today;
         day += days{1}) {
        for (auto& [user, amount] : usage) amount *= kept;
        for (const auto& [user, amount] : bills[day]) usage[user] += amount;
        double total = 0;
        for (const auto& [user, amount] : usage) total += amount;
        for (const auto& [user, amount] : day < first || total <= 0 ? decltype(usage){} : usage)
            history.push_back(
                {{"day", date_of(day)}, {"user", user}, {"used_share", amount / total}});
    }
    return history;
}

Json charge_json(const Charge& charge) {
    Json one;
    one["day"] = date_of(charge.day);
    one["user"] = charge.user;
    one["account"] = charge.account;
    one["queue"] = charge.queue;
    one["model"] = charge.model;
    one["jobs"] = charge.jobs;
    one["gpu_hours"] = charge.gpu_hours;
    one["idle_gpu_hours"] = charge.idle_gpu_hours;
    one["cpu_hours"] = charge.cpu_hours;
    one["billed"] = charge.billed;
    return one;
}

Json share_line_json(const ShareLine& line) {
    Json one;
    one["account"] = line.account;
    one["user"] = line.user;
    one["depth"] = line.depth;
    one["share"] = line.share;
    one["used_share"] = line.used_share;
    one["factor"] = line.factor;
    return one;
}

std::string usage_json(BerthCluster& cluster, int count) {
    const Seconds half_life = cluster.describe().scheduling.half_life;
    const Instant today = std::chrono::floor<days>(now());
    const Instant first = today - days{count - 1};
    // Earlier days still weigh on the shares of these.
    UsageReport usage_report = cluster.usage_report(
        {.since = first - std::min<Seconds>(5 * half_life, days{398 - count}), .by_day = true});
    const Json shares = share_history(usage_report.charges, first, today, half_life);
    std::erase_if(usage_report.charges, [&](const Charge& charge) { return charge.day < first; });

    Json usage;
    usage["first_day"] = date_of(first);
    usage["days"] = count;
    usage["usage"] = list_of(usage_report.charges, charge_json);
    usage["shares"] = list_of(usage_report.shares, share_line_json);
    usage["share_history"] = shares;
    return json::dump(usage);
}

WebResponse report_usage(const Call& call) {
    const auto count = static_cast<int>(call.request.number("days", 30, 1, 366));
    return {.body = usage_json(*call.cluster, count)};
}

}  // namespace

Endpoints usage_endpoints() { return {{"GET", "usage", report_usage}}; }

}  // namespace berth::web
