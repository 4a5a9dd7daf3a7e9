#include "apps/berth/running_job.h"

#include <unistd.h>

#include <algorithm>

#include "apps/berth/console.h"
#include "base/format.h"
#include "client/operations/drafting.h"
#include "client/operations/jobs.h"
#include "client/views/wording.h"
#include "dialects/common/remote.h"
#include "os/environment.h"
#include "os/files.h"

namespace berth::cli {
namespace {

constexpr Millis kRunningCheck{200};
// A job that starts at once is not worth a word.
constexpr Millis kUnremarkableWait{500};

// A foreign scheduler does not tell how far a job's launch has come.
bool takes_steps(const Job& job) {
    if (job.state != JobState::running || job.attempt.allocation.empty()) return false;
    return job.attempt.parts.empty() || job.is_open();
}

std::string why_not_running(const JobFeed& feed, const JobView& view) {
    if (!feed.connected()) return feed.outage();
    if (view.job.state != JobState::pending || !view.submission) return {};
    return formatted("job {} is pending: {}", view.job.ref().text(), views::describe_status(view));
}

}  // namespace

remote::ForeignCluster* as_slurm(Cluster& cluster, std::string_view command) {
    auto* foreign = dynamic_cast<remote::ForeignCluster*>(&cluster);
    const Dialect kind = foreign == nullptr ? Dialect::berth : foreign->site().site.engine.kind;
    if (kind == Dialect::pbs || kind == Dialect::lsf) {
        fail(Code::unsupported,
             formatted("berth {} cannot enter a job that {} runs; it needs berth or Slurm", command,
                       title_of(kind)),
             "see the job's node with 'berth show', and use the site's own ssh to that node");
    }
    return foreign;
}

JobView require_own_unfinished(Cluster& cluster, const JobRef& job) {
    std::vector<JobView> tasks = operations::find_job(cluster, job);
    const JobView last = tasks.back();
    if (last.submission->owner.uid != geteuid()) {
        fail(error_about(job, Code::denied, "belongs to " + last.submission->owner.name,
                         "only they can enter it"));
    }

    std::erase_if(tasks, [](const JobView& view) { return view.job.finished(); });
    if (tasks.empty()) {
        fail(error_about(job, Code::job_finished, describe_ending(last),
                         "see your jobs with: berth queue" + cluster.site_option()));
    }
    const bool names_one_task = !job.tasks.empty() && job.tasks.size() == 1;
    if (!names_one_task && (tasks.size() > 1 || tasks[0].job.size() > 1)) {
        fail(error_about(
            job, Code::usage, "is an array",
            formatted("name one task, such as {}_{}", job.id, tasks[0].job.tasks.first())));
    }
    if (names_one_task) tasks[0].job.tasks = job.tasks;
    return tasks[0];
}

JobView await_running(Cluster& cluster, const JobRef& job, const std::function<void()>& meanwhile) {
    const Deadline quiet(kUnremarkableWait);
    JobView view;
    std::string told;
    for (const auto feed = cluster.watch({job});; meanwhile()) {
        const auto page = feed->next(kRunningCheck);
        if (page && !page->jobs.empty()) view = page->jobs.back();
        if (view.job.finished() || takes_steps(view.job)) return view;
        if (page && !page->more) fail(no_such_job(job));

        const std::string reason = why_not_running(*feed, view);
        if (reason.empty() || reason == told || !quiet.passed()) continue;
        print_error(formatted("berth: {}\n", printable(reason)));
        told = reason;
    }
}

std::size_t part_chosen_in(const JobView& view, const Settings& settings) {
    const auto node = settings.text("node");
    return node ? require_part({.view = view}, *node) : 0;
}

ssh::Proxy proxy_into_jobs(Cluster& cluster, const Settings& settings) {
    auto* slurm = dynamic_cast<remote::ForeignCluster*>(&cluster);
    Strings words;
    for (const char* name : {"XDG_STATE_HOME", "XDG_CONFIG_HOME", "SLURM_CONF"}) {
        if (const std::string value = own_variable(name); !value.empty())
            words.push_back(formatted("{}={}", name, value));
    }
    if (slurm == nullptr && !own_variable("BERTH_HOME").empty())
        words.push_back("BERTH_HOME=" + Home::from_environment().root());
    if (!words.empty()) words.insert(words.begin(), "env");

    words.insert(words.end(), {Installation().program(), "ssh", "--stdio"});
    if (slurm != nullptr) {
        const std::string site = slurm->site().route.name;
        words.insert(words.end(), {"--site", is_regular_file(site) ? real_path(site) : site});
    }
    if (const auto node = settings.text("node")) words.insert(words.end(), {"--node", *node});
    return {
        .words = words,
        .user = slurm == nullptr ? operations::own_user_name() : slurm->shell().remote_user().name};
}

Strings ssh_into(Cluster& cluster, const JobRef& job, const Settings& settings) {
    ssh::Proxy proxy = proxy_into_jobs(cluster, settings);
    proxy.words.push_back(job.text());
    return ssh::client_command(ssh::settings_here(proxy, ssh::Keys()));
}

}  // namespace berth::cli
