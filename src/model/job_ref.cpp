#include "model/job_ref.h"

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace berth {

std::optional<JobRef> JobRef::parse(std::string_view text) {
    text = text.substr(0, text.find_first_of(".@"));
    const std::string_view digits = text.substr(0, text.find_first_of("_["));
    const auto id = to_number(digits);
    if (!id) return std::nullopt;

    std::string_view tasks = text.substr(digits.size());
    if (tasks == "_") return std::nullopt;
    if (tasks.starts_with('_')) tasks.remove_prefix(1);
    if (tasks.starts_with('[') && tasks.ends_with(']')) tasks = tasks.substr(1, tasks.size() - 2);
    tasks = cut(tasks, '%').before;  // squeue prints the throttle there

    if (tasks.empty() || tasks == "*") return JobRef{.id = *id};
    try {
        return JobRef{*id, IndexSet::parse(tasks)};
    } catch (const Failure&) {
        return std::nullopt;
    }
}

std::string JobRef::text() const {
    if (tasks.empty()) return std::to_string(id);
    if (tasks.size() == 1) return formatted("{}_{}", id, tasks.first());
    return formatted("{}_[{}]", id, tasks.text());
}

Error error_about(const JobRef& job, Code code, std::string_view problem, std::string fix) {
    return {.code = code,
            .message = formatted("job {} {}", job.text(), problem),
            .fix = std::move(fix),
            .subject = job.text()};
}

Error no_such_job(const JobRef& job) {
    return {.code = Code::no_such_job,
            .message = "there is no job " + job.text(),
            .fix = "'berth queue --all' lists recent jobs",
            .subject = job.text()};
}

}  // namespace berth
