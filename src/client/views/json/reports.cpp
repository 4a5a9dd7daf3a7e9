// The JSON of berth why, token, reservations, replay, usage, quota and envs.
#include <array>
#include <cmath>

#include "client/views/json/arrays.h"
#include "client/views/json/usage.h"
#include "client/views/json/values.h"
#include "client/views/wording.h"

namespace berth::json {
namespace {

Json priority_json(const Priority& parts) {
    Json json;
    json["total"] = parts.total();
    json["fair_share"] = parts.fair_share;
    json["age"] = parts.age;
    json["size"] = parts.size;
    json["qos"] = parts.qos;
    json["nice"] = parts.nice;
    return json;
}

Json shortage_json(const Shortage& shortage) {
    Json json;
    json["resource"] = shortage.resource;
    json["nodes"] = shortage.nodes;
    json["needed"] = shortage.needed;
    json["free"] = shortage.free;
    return json;
}

Json holder_json(const Holder& holder) {
    Json json;
    json["job"] = holder.job.text();
    json["user"] = holder.user;
    json["nodes"] = holder.nodes;
    json["gpus"] = holder.gpus;
    json["gpu_share"] = share_json(holder.gpu_share);
    json["licenses"] = holder.licenses;
    json["cpus"] = holder.cpus;
    json["memory_mib"] = holder.memory;
    json["until"] = timestamp(holder.until);
    return json;
}

Json policy_json(const PolicyResult& result) {
    Json json;
    json["policy"] = result.policy;
    json["jobs"] = result.jobs;
    json["refused"] = result.refused;
    json["preemptions"] = result.preemptions;
    json["mean_bounded_slowdown"] = result.mean_bounded_slowdown;
    json["mean_wait_s"] = result.mean_wait;
    json["median_wait_s"] = std::llround(result.median_wait);
    json["p95_wait_s"] = std::llround(result.wait_of_95_percent);
    json["max_wait_s"] = std::llround(result.longest_wait);
    json["utilisation"] = result.utilisation;
    json["fairness"] = result.fairness;
    json["forecasts"] = result.forecasts;
    json["median_estimated_start_error_s"] = result.worst_case_error;
    json["median_likely_start_error_s"] = result.likely_error;
    return json;
}

}  // namespace

std::string why(const Explanation& explanation, const checks::Diagnosis& cause,
                const views::ArrayReport* array) {
    const JobView& view = explanation.view;
    Json json;
    json["job"] = view.job.ref().text();
    json["state"] = name_of(view.job.state);
    json["status"] = views::describe_status(view);
    json["cause"] = cause.cause;
    json["message"] = cause.message;
    json["fix"] = cause.fix;
    json["evidence"] = cause.evidence;
    json["evidence_stream"] = evidence_stream_json(cause);
    json["last_lines"] = cause.last_lines;

    json["reasons"] = list_of(view.reasons, [](const Reason& reason) {
        return Json{{"cause", reason.cause}, {"text", reason.text}};
    });
    json["shortages"] = list_of(explanation.shortages, shortage_json);
    json["holders"] = list_of(explanation.holders, holder_json);

    json["place"] = or_null(view.place);
    json["queue_length"] = or_null(view.queue_length);
    json["priority"] = view.priority ? priority_json(*view.priority) : Json();
    json["estimated_start"] = view.forecast ? timestamp(view.forecast->start) : Json();
    json["likely_start"] = timestamp(view.likely_start);
    json["remedies"] = list_of(explanation.remedies, [](const Remedy& remedy) {
        return Json{{"kind", remedy.kind}, {"text", remedy.text}, {"command", remedy.command}};
    });
    if (array != nullptr) json["array"] = array_report_json(*array);
    return dump(json);
}

std::string tokens(const TokenReply& reply) {
    Json json;
    json["token"] = or_null(reply.secret);
    json["tokens"] = list_of(reply.tokens, [](const Token& token) {
        Json one;
        one["id"] = token.id;
        one["user"] = token.owner.name;
        one["label"] = token.label;
        one["expires"] = timestamp(token.expires);
        one["may_submit"] = token.may_submit;
        one["may_operate"] = token.may_operate;
        return one;
    });
    return dump(json);
}

std::string reservations(const std::vector<NodeReservation>& reservations) {
    Json json;
    json["reservations"] = list_of(reservations, [](const NodeReservation& reservation) {
        Json one;
        one["name"] = reservation.name;
        one["nodes"] = reservation.nodes;
        one["from"] = timestamp(reservation.from);
        one["until"] = timestamp(reservation.until);
        one["users"] = reservation.users;
        one["accounts"] = reservation.accounts;
        one["reason"] = reservation.reason;
        return one;
    });
    return dump(json);
}

std::string replay(const ReplayReport& report) {
    // The figures of a single policy are at the top as well.
    Json json = report.results.size() == 1 ? policy_json(report.results[0]) : Json::object();
    json["machine"] = report.machine;
    json["notes"] = report.notes;
    json["policies"] = list_of(report.results, policy_json);
    return dump(json);
}

Json usage_rows_json(const UsageRows& rows, const Strings& keys) {
    return list_of(rows, [&](const UsageRows::value_type& row) {
        const auto& [group, sum] = row;
        Json one;
        for (std::size_t i = 0; i < keys.size(); ++i) one[keys[i]] = or_null(group[i]);
        one["jobs"] = sum.jobs;
        one["gpu_hours"] = sum.gpu_hours;
        one["idle_gpu_hours"] = sum.idle_gpu_hours;
        one["cpu_hours"] = sum.cpu_hours;
        one["gigabyte_hours"] = sum.gigabyte_hours;
        one["billed"] = sum.billed;
        return one;
    });
}

Json budgets_json(const std::vector<Budget>& budgets) {
    return list_of(budgets, [](const Budget& budget) {
        Json one;
        one["account"] = budget.account;
        one["budget"] = budget.amount;
        one["spent"] = budget.spent;
        one["committed"] = budget.committed;
        one["renews"] = timestamp(budget.renews);
        return one;
    });
}

std::string usage(const UsageRows& rows, const Strings& keys, const std::vector<Budget>& budgets) {
    return dump({{"usage", usage_rows_json(rows, keys)}, {"budgets", budgets_json(budgets)}});
}

std::string areas(const std::vector<AreaRow>& rows) {
    static constexpr std::array kSources{"kernel", "scan", "partial_scan"};
    Json json;
    json["areas"] = list_of(rows, [](const AreaRow& row) {
        Json one;
        one["name"] = row.name;
        one["path"] = row.path;
        one["backed_up"] = row.backed_up;
        one["used_mib"] = row.use ? Json(row.use->used) : Json();
        one["limit_mib"] = or_null(row.limit);
        one["source"] =
            row.use ? Json(kSources.at(static_cast<std::size_t>(row.use->source))) : Json();
        return one;
    });
    return dump(json);
}

std::string shared(const std::string& queue, const std::vector<SharedRow>& rows) {
    Json json;
    json["queue"] = queue;
    json["shared"] = list_of(rows, [](const SharedRow& row) {
        return Json{
            {"kind", row.kind}, {"path", row.path}, {"fits", row.fits}, {"detail", row.detail}};
    });
    return dump(json);
}

}  // namespace berth::json
