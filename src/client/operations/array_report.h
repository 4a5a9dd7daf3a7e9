// Groups an array's failed tasks by the cause that `berth why` gives for each.
//
// Only a bounded number of logs is read. They are shared out among the ways in which tasks ended,
// so that a rare exit code is not crowded out by a common one. The other tasks are grouped by what
// their ending alone shows.
#pragma once

#include "client/operations/explain.h"
#include "client/views/array_report.h"

namespace berth::operations {

views::ArrayReport report_on_array(Cluster& cluster, TaskSummary summary,
                                   const LogReader& read_log);

}  // namespace berth::operations
