// How values look in Slurm's JSON.
#pragma once

#include "client/views/json/values.h"
#include "model/job.h"

namespace berth::json {

// A number that may also be unset or infinite.
Json slurm_number(std::optional<std::int64_t> value);
Json slurm_infinity();
// Seconds since 1970, and 0 for no time.
std::int64_t epoch_seconds(std::optional<Instant> at);
Json slurm_time(std::optional<Instant> at);
// In minutes, and infinite if there is none.
Json slurm_limit(std::optional<Seconds> limit);
Json slurm_exit_code(ExitStatus status);
Json slurm_memory_per_cpu(const JobView& view);
Json slurm_memory_per_node(const JobView& view);
// Slurm's listings say "(null)" where its JSON has an empty string.
std::string without_null(const std::string& text);
// Gives each of the keys, which blanks separate, the same value.
void set_each(Json& object, std::string_view keys, const Json& value);

}  // namespace berth::json
