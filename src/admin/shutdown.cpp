#include "admin/shutdown.h"

#include <algorithm>
#include <csignal>
#include <set>

#include "admin/systemd.h"
#include "base/format.h"
#include "base/paths.h"
#include "node/cgroups/jobs_unit.h"
#include "node/supervisor/spool.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/log.h"
#include "os/lost_files.h"
#include "os/process_tree.h"

namespace berth {
namespace {

constexpr Millis kPauseBetweenLooks{100};
// Together, less than the 90 s that systemd allows.
constexpr Seconds kJobsEndTimeout{75};
constexpr Seconds kReportTimeout{5};

// A supervisor keeps its claim open. The helpers that it forks have it as their parent.
std::set<pid_t> supervisors_of(const Home& home) {
    std::set<pid_t> holders;
    for (const OpenFile& file :
         files_open_below(home.spools(), base_name(Installation().supervisor())))
        holders.insert(file.pid);

    std::set<pid_t> supervisors;
    for (const pid_t pid : holders) {
        const auto process = process_info(pid);
        if (process && !holders.contains(process->parent)) supervisors.insert(pid);
    }
    return supervisors;
}

void stop_supervisors(std::set<pid_t> supervisors) {
    if (supervisors.empty()) return;
    log_info(formatted("ending {}", counted(std::ssize(supervisors), "job")));
    for (const pid_t pid : supervisors) kill(pid, SIGTERM);

    for (const Deadline deadline(kJobsEndTimeout); !deadline.passed();
         pause_for(kPauseBetweenLooks)) {
        std::erase_if(supervisors, [](pid_t pid) { return !process_info(pid); });
        if (supervisors.empty()) return;
    }
    log_warning(formatted("{} did not end within {}", counted(std::ssize(supervisors), "job"),
                          format_duration(kJobsEndTimeout)));
}

// The agent removes a claim once the controller has recorded the job's end.
bool has_claims(const Home& home) {
    return std::ranges::any_of(list_folder(home.spools()), [&](const std::string& node) {
        return !node::Spool(home.spool(node)).attempts().empty();
    });
}

}  // namespace

void end_jobs_if_shutting_down(const Home& home) {
    if (!systemd::is_shutting_down()) return;
    node::close_jobs_unit("the host is shutting down");
    stop_supervisors(supervisors_of(home));

    for (const Deadline deadline(kReportTimeout); has_claims(home) && !deadline.passed();)
        pause_for(kPauseBetweenLooks);
}

void end_jobs_of_unit(const Home& home) {
    node::close_jobs_unit(formatted("{} is stopping", systemd::kJobsUnit));
    std::set<pid_t> supervisors = supervisors_of(home);
    // The unit also stops when it has become empty, which is nothing to jobs that are outside it.
    if (!systemd::is_shutting_down())
        std::erase_if(supervisors, [](pid_t pid) { return !node::is_in_jobs_unit(pid); });
    stop_supervisors(supervisors);
}

}  // namespace berth
