#include "admin/login_check.h"

#include <unistd.h>

#include "base/format.h"
#include "node/cgroups/hierarchy.h"
#include "node/cgroups/job_cgroup.h"
#include "node/cgroups/jobs_unit.h"
#include "node/supervisor/spool.h"
#include "os/account.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/system.h"

namespace berth {
namespace {

std::optional<Traces> newest_job_of(uid_t uid, const Home& home) {
    std::optional<Traces> found;
    for (const auto& node : list_folder(home.spools())) {
        const node::Spool spool(home.spool(node));
        for (const AttemptId attempt : spool.attempts()) {
            const Report claim = spool.read_claim(attempt).value_or(Report{});
            if (claim.ready && !claim.outcome && claim.traces && claim.traces->owner.uid == uid)
                found = claim.traces;
        }
    }
    return found;
}

}  // namespace

void admit_login(const Home& home) {
    const std::string name = own_variable("PAM_USER");
    const std::string stage = own_variable("PAM_TYPE");
    const auto user = find_user(name);
    if (stage == "close_session" || (user && user->uid == 0)) return;
    const auto job = user ? newest_job_of(user->uid, home) : std::nullopt;
    if (!job) {
        fail(Code::denied, formatted("{} has no job on {}", in_quotes(name), host_name()),
             "submit one from a login node, and log in while it runs");
    }
    if (stage != "open_session") return;

    // Our parent is the process of sshd's from which the login's shell will descend.
    const pid_t login = getppid();
    if (contains(join(job->cgroups, " "), node::kJobsUnitCgroup)) node::move_to_jobs_unit(login);
    node::JobCgroup(job->cgroups).admit(login);
}

}  // namespace berth
