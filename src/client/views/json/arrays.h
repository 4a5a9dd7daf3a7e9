// The parts of an array's JSON that several documents have.
#pragma once

#include "client/views/json/values.h"

namespace berth::json {

Json task_counts_json(const TaskSummary& summary);
Json array_report_json(const views::ArrayReport& report);
// "stdout", "stderr" or null.
Json evidence_stream_json(const checks::Diagnosis& cause);

}  // namespace berth::json
