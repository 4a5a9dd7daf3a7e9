#include "apps/berth/drop_in/drop_in.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "apps/berth/console.h"
#include "client/operations/jobs.h"
#include "dialects/dispatch/dispatch.h"
#include "os/account.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/signals.h"

namespace berth::cli {

int DropIn::run(const Strings& arguments,
                const std::function<int(const CommandLine&, BerthCluster&)>& body) const {
    try {
        const bool asks_help = arguments == Strings{"--help"};
        const bool asks_version = arguments == Strings{"--version"};
        const CommandLine line =
            parse_command_line(grammar, asks_help || asks_version ? Strings{} : arguments);
        if (asks_help || line.settings.has_if_known("help")) {
            print(help_text(grammar));
        } else if (asks_version || line.settings.has_if_known("version")) {
            print(version);
        } else {
            return body(line, *local_cluster(Home::from_environment()));
        }
        return 0;
    } catch (const Failure& failure) {
        return report(failure.error());
    }
}

int DropIn::report(const Error& error) const {
    const Refusal reply = refusal(grammar.command, error);
    print_error(reply.text);
    if (explains || reply.text.empty() || error.code == Code::unreachable ||
        (error.code == Code::denied && error.subject.empty()))
        print_diagnosis(error, grammar.command);
    return reply.exit_code;
}

Viewpoint current_viewpoint(std::string cluster) {
    // The user database may be a slow server.
    const auto remembered_group = [](gid_t gid) {
        static std::map<gid_t, std::string> names;
        const auto [entry, is_new] = names.try_emplace(gid);
        if (is_new) entry->second = group_name(gid);
        return entry->second;
    };
    return {.now = now(),
            .cluster = std::move(cluster),
            .uid = geteuid(),
            .environment = own_environment(),
            .group_name = remembered_group,
            .expected_logs = expected_logs};
}

void outlive_own_requeue() {
    if (own_variable(kJobFolderVariable).empty()) return;
    for (const int number : {SIGTERM, SIGINT}) ignore_signal(number);
}

int await_status(BerthCluster& cluster, JobId job, int (*status)(const Job&)) {
    int highest = 0;
    for (const JobView& view : operations::await_job(cluster, {.id = job}))
        highest = std::max(highest, status(view.job));
    return highest;
}

std::optional<Error> change_job(operations::Reviser& reviser, const JobRef& job,
                                const std::function<JobChange(const JobView&)>& revise) {
    const operations::Revision revision = reviser.revise(job, revise);
    remark_on(revision.findings, {});
    return revision.refusal;
}

}  // namespace berth::cli
