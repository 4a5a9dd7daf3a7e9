#include "apps/berth/steps.h"

#include "apps/berth/console.h"
#include "base/format.h"
#include "client/operations/drafting.h"
#include "dialects/common/remote.h"
#include "os/environment.h"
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

Program program_here(Strings words) {
    const Origin origin = operations::current_origin();
    return {.arguments = std::move(words),
            .folder = origin.folder,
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
