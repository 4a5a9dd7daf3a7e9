#include "apps/berth/steps.h"

#include "apps/berth/console.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"
#include "client/operations/drafting.h"
#include "dialects/common/remote.h"
#include "os/environment.h"
#include "os/files.h"
#include "steps/client/own_display.h"

namespace berth::cli {

std::optional<steps::JobConnection> surrounding_job() {
    const std::string folder = own_variable(kJobFolderVariable);
    if (folder.empty()) return std::nullopt;
    return steps::JobConnection(Home::from_environment(), folder);
}

steps::JobConnection enter_job(BerthCluster& cluster, const JobRef& job) {
    return {Home::from_environment(), cluster.ticket(job), false};
}

steps::JobConnection connect_to_job(BerthCluster& cluster, const JobRef& job) {
    const std::string folder = own_variable(kJobFolderVariable);
    if (!base_name(folder).starts_with(job.text() + ".")) return enter_job(cluster, job);
    return {Home::from_environment(), folder};
}

StepName parse_step_name(std::string_view text) {
    const auto [job_text, step_text, has_step] = cut(text, '.');
    const auto job = JobRef::parse(job_text);
    if (job && is_among(step_text, {"batch", "extern"}))
        fail(Code::unsupported, in_quotes(text) + " is not a step that srun has started",
             formatted("follow the script's output with: berth logs -f {}", job->text()));
    if (!job || (has_step && !all_digits(step_text)))
        fail(Code::bad_value, in_quotes(text) + " is not a job or a step", "write it like 12.0");
    return {*job, has_step ? std::optional(parse_count(step_text)) : std::nullopt};
}

int own_failure_code(int usual) {
    constexpr std::int64_t kHighestCode = 255;
    const std::int64_t chosen = to_number(own_variable("SLURM_EXIT_ERROR")).value_or(0);
    return chosen > 0 && chosen <= kHighestCode ? static_cast<int>(chosen) : usual;
}

Refusal step_tool_refusal(std::string_view /*command*/, const Error& /*error*/) {
    return {.exit_code = own_failure_code(1)};
}

Program program_here(Strings words) {
    const Origin origin = operations::current_origin();
    return {.arguments = std::move(words),
            .folder = current_folder(),
            .umask = origin.umask,
            .open_files = origin.open_files,
            .stack_bytes = origin.stack_bytes};
}

bool forwards_display(const Session& session) {
    try {
        if (session.display) steps::OwnDisplay();
        return session.display;
    } catch (const Failure& failure) {
        remark(formatted("X11 is not forwarded: {}", failure.what()));
        return false;
    }
}

std::size_t chosen_part(const steps::JobConnection& job_connection, const Settings& settings) {
    const auto node = settings.text("node");
    return node ? require_part(job_connection.facts().ticket, *node) : 0;
}

}  // namespace berth::cli
