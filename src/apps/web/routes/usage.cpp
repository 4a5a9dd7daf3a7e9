// What has been used, and the fair share that follows from it.
#include "client/views/usage.h"

#include "apps/web/routes/routes.h"
#include "client/views/json/usage.h"
#include "os/clock.h"

namespace berth::web {
namespace {

using json::Json;
using json::list_of;

std::string date_of(Instant day) { return format_utc_time(day).substr(0, 10); }

Json day_total_json(const DayTotal& total) {
    Json one;
    one["day"] = date_of(total.day);
    one["gpu_hours"] = total.gpu_hours;
    one["idle_gpu_hours"] = total.idle_gpu_hours;
    return one;
}

Json day_share_json(const DayShare& share) {
    Json one;
    one["day"] = date_of(share.day);
    one["user"] = share.user;
    one["used_share"] = share.used_share;
    return one;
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

Instant first_day_asked(const WebRequest& request) {
    const std::chrono::days period{
        request.number("days", views::kUsualUsagePeriod.count(), 1, 366)};
    return views::first_day_of_last(period, now());
}

Strings keys_asked(const WebRequest& request) {
    return views::usage_keys(items(request.text("by")));
}

WebResponse report_usage(const Call& call) {
    constexpr int kUsersInBrief = 6;
    const Instant since = first_day_asked(call.request);
    const Strings keys = keys_asked(call.request);
    const bool is_brief = call.request.flag("brief");

    // First, since it is the one that may be refused for its size.
    const UsageReport by_day =
        is_brief ? UsageReport{} : call.cluster->usage_report({.since = since, .by_day = true});
    const UsageReport report = call.cluster->usage_report(
        {.since = since, .with_trends = true, .heaviest_users = is_brief ? kUsersInBrief : 0});
    if (report.days.empty()) {
        fail(Code::unsupported,
             "the controller is older than this server, and gives no usage by day",
             "an administrator can upgrade and restart it; until then, use: berth usage");
    }

    Json usage;
    usage["first_day"] = date_of(since);
    usage["days"] = report.days.size();
    usage["daily"] = list_of(report.days, day_total_json);
    if (!is_brief) usage["usage"] = list_of(by_day.charges, charge_json);
    usage["shares"] = list_of(report.shares, share_line_json);
    usage["share_history"] = list_of(report.share_history, day_share_json);
    if (call.request.query.contains("by")) {
        usage["rows"] = json::usage_rows_json(views::group_usage(report.charges, keys), keys);
        usage["budgets"] = json::budgets_json(report.budgets);
    }
    return {.body = json::dump(usage)};
}

WebResponse report_usage_as_csv(const Call& call) {
    const Instant since = first_day_asked(call.request);
    const Strings keys = keys_asked(call.request);
    const UsageReport report = call.cluster->usage_report({.since = since});
    return {.body = views::usage_csv(views::group_usage(report.charges, keys), keys),
            .type = "text/csv; charset=utf-8",
            .file_name = "usage-since-" + date_of(since) + ".csv"};
}

}  // namespace

Endpoints usage_endpoints() {
    return {{"GET", "usage", report_usage}, {"GET", "usage.csv", report_usage_as_csv}};
}

}  // namespace berth::web
