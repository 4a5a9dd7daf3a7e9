#include "client/views/json/arrays.h"

namespace berth::json {
namespace {

Json failure_group_json(const views::FailureGroup& group) {
    Json json;
    json["cause"] = group.cause.cause;
    json["message"] = group.cause.message;
    json["fix"] = group.cause.fix;
    json["evidence"] = group.cause.evidence;
    json["evidence_stream"] = evidence_stream_json(group.cause);
    json["last_lines"] = group.cause.last_lines;
    json["count"] = group.tasks.size();
    json["unread"] = group.unread;
    json["tasks"] = group.tasks.text();
    json["example"] = group.example.text();
    return json;
}

}  // namespace

Json task_counts_json(const TaskSummary& summary) {
    return list_of(summary.counts, [](const TaskCount& count) {
        return Json{{"state", count.word}, {"count", count.tasks}};
    });
}

Json array_report_json(const views::ArrayReport& report) {
    Json json;
    json["total"] = report.summary.total();
    json["counts"] = task_counts_json(report.summary);
    json["failures"] = list_of(report.failures, failure_group_json);
    json["unread"] = report.unread;
    return json;
}

Json evidence_stream_json(const checks::Diagnosis& cause) {
    if (cause.evidence_stream == checks::EvidenceStream::unknown) return {};
    return cause.evidence_stream == checks::EvidenceStream::error ? "stderr" : "stdout";
}

std::string array_report(const views::ArrayReport& report) {
    return dump(array_report_json(report));
}

}  // namespace berth::json
