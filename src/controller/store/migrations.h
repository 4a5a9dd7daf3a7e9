// The state's format, as the steps that build it. Its version is the number of steps taken.
#pragma once

#include <span>
#include <string_view>

#include "controller/store/database.h"
#include "model/job.h"

namespace berth {

// A released step never changes: add a new one, and a test that opens the old state.
std::span<const std::string_view> migrations();

// Takes the steps that the database lacks, each in a transaction of its own.
// Refuses a database that is newer than `steps`, or that is not berth's.
void migrate(Database& database, std::span<const std::string_view> steps);

// The column `task` of the table `jobs`.
std::optional<std::int64_t> single_task_of(const Job& job);

}  // namespace berth
