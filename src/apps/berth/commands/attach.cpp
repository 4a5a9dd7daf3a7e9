// berth attach.
#include <unistd.h>

#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/session.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/drafting.h"
#include "client/operations/jobs.h"
#include "client/views/wording.h"

namespace berth::cli {
namespace {

constexpr std::array kAttachOptions{kHelp};

JobView session_to_attach(Cluster& cluster, const Strings& operands) {
    JobFilter filter;
    if (operands.empty()) {
        filter.users = {operations::own_user_name()};
    } else {
        filter.jobs = {operations::parse_job(operands.front())};
    }

    std::vector<JobView> jobs = cluster.list(filter).jobs;
    if (operands.empty()) {
        std::erase_if(jobs, [](const JobView& view) { return !view.spec().needs_client(); });
        if (jobs.empty())
            fail(Code::no_such_job, "you have no interactive job", "start one with: berth shell");
        Strings ids;
        for (const JobView& view : jobs)
            ids.push_back(formatted("{} ({})", view.job.id, view.spec().name));
        if (ids.size() > 1)
            fail(Code::usage, "you have several interactive jobs",
                 "name one of: " + join(ids, ", "));
    }
    if (jobs.empty()) fail(no_such_job(filter.jobs.front()));

    const JobView& view = jobs.front();
    const JobId id = view.job.submission;
    if (view.submission->owner.uid != geteuid())
        fail(Code::denied, formatted("job {} belongs to {}", id, view.submission->owner.name),
             "only they can enter it");
    if (!view.spec().needs_client()) {
        fail(Code::wrong_state, formatted("job {} has no session to resume", id),
             formatted("follow it with 'berth logs -f {0}', or look inside with 'berth shell {0}'",
                       id));
    }
    if (view.job.finished())
        fail(Code::job_finished, formatted("job {} {}", id, describe_ending(view)),
             "start another with: berth shell");
    return view;
}

int attach_command(const CommandLine& line) {
    require_operands(line, 0, 1);
    const auto cluster = local_cluster(Home::from_environment());
    const JobView view = session_to_attach(*cluster, line.operands);
    if (view.spec().session.value_or(Session{}).terminal && !has_terminal())
        fail(Code::usage, formatted("job {} needs a terminal", view.job.id),
             "over ssh, use 'ssh -t'");

    const auto started = [](const JobView& open, bool) {
        remark(formatted("attached to job {}, {}", open.job.id, views::describe_status(open)));
    };
    return hold_session(*cluster, view.job.id, {.messages = {.started = started}, .resumes = true});
}

}  // namespace

const Command kAttachCommand{"attach",
                             {.command = "berth attach",
                              .operands = "[JOB]",
                              .summary = "Resume an interactive job whose client has gone.\n"
                                         "It takes the job over from a client that is still there.",
                              .options = kAttachOptions,
                              .examples = "berth attach\nberth attach 12"},
                             attach_command};

}  // namespace berth::cli
