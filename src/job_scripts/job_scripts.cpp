#include "job_scripts/job_scripts.h"

#include <array>
#include <utility>

#include "base/error.h"

namespace berth {
namespace {

constexpr auto kJobScripts = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "job_scripts.inc"
});

}  // namespace

std::string_view job_script(std::string_view name) {
    for (const auto& [path, text] : kJobScripts) {
        if (path.substr(1) == name) return text;
    }
    fail(Code::internal, "there is no job script " + in_quotes(name));
}

std::string_view job_script_body(std::string_view name) {
    return cut(job_script(name), '\n').after;
}

Strings snapshot_start_words(const Snapshot& snapshot) {
    return {"/bin/bash", snapshot.store + "/snapshot_start.sh"};
}

Strings snapshot_finish_words(const Snapshot& snapshot) {
    return {"/bin/bash", snapshot.store + "/snapshot_finish.sh"};
}

Strings health_check_words(const ServiceCheck& check) {
    return {"/bin/bash",
            "-c",
            std::string(job_script("health_check.sh")),
            "berth-health-check",
            check.command,
            std::to_string(check.interval.count()),
            std::to_string(check.start.count())};
}

}  // namespace berth
