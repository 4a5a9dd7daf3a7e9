// berth wait.
#include <algorithm>
#include <limits>

#include "apps/berth/cluster.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/operations/jobs.h"
#include "client/views/json.h"
#include "model/wording.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

void refuse_endless_wait(const JobView& view) {
    if (view.wait != Wait::dependency_never || view.spec().cancel_if_hopeless) return;
    fail(error_about(view.job.ref(), Code::bad_dependency, "cannot start: " + explain_wait(view),
                     "cancel it, or change its dependency"));
}

bool is_pending(const JobView& view) { return view.job.state == JobState::pending; }

// The jobs are awaited one by one. This looks now and then at the later ones that are pending, so
// that one whose dependency can never be met does not go unnoticed behind a long one.
class DependencyWatch {
public:
    explicit DependencyWatch(Cluster& cluster) : cluster_(cluster) {}

    void add(const JobRef& job) { jobs_.push_back(job); }

    void look_if_due() {
        if (jobs_.empty() || !due_.passed()) return;
        due_ = Deadline(std::clamp<Millis>(age_.elapsed() / 4, Seconds{1}, Seconds{30}));

        std::vector<JobView> views;
        try {
            views = cluster_.list({.jobs = jobs_, .states = {JobState::pending}}).jobs;
        } catch (const Failure& failure) {
            if (failure.error().code != Code::unreachable) throw;
            return;
        }
        std::ranges::for_each(views, refuse_endless_wait);
        if (views.empty()) jobs_.clear();
    }

private:
    Cluster& cluster_;
    std::vector<JobRef> jobs_;
    Deadline due_{Seconds{1}};
    Stopwatch age_;
};

int wait_command(const CommandLine& line) {
    require_operands(line, 1, std::numeric_limits<std::size_t>::max());
    const auto cluster = open_cluster(line.settings);
    // All are looked up first, so that a mistake in the last does not show only after hours.
    std::vector<JobRef> jobs;
    DependencyWatch dependencies(*cluster);
    for (const std::string& operand : line.operands) {
        jobs.push_back(operations::resolve_job(*cluster, operand));
        const std::vector<JobView> tasks = operations::find_job(*cluster, jobs.back());
        std::ranges::for_each(tasks, refuse_endless_wait);
        if (jobs.size() > 1 && std::ranges::any_of(tasks, is_pending))
            dependencies.add(jobs.back());
    }

    const auto meanwhile = [&] { dependencies.look_if_due(); };
    int exit_code = 0;
    std::vector<JobView> ended;
    for (const JobRef& job : jobs) {
        for (JobView& view : operations::await_job(*cluster, job, refuse_endless_wait, meanwhile)) {
            exit_code = std::max(exit_code, exit_code_of(view.job));
            if (view.job.state != JobState::completed)
                print_error(formatted("berth: job {} {}\n", view.job.ref().text(),
                                      printable(describe_ending(view))));
            ended.push_back(std::move(view));
        }
    }
    if (line.settings.has("json")) print(json::queue(ended, now()));
    return exit_code;
}

}  // namespace

const Command kWaitCommand{
    "wait",
    {.command = "berth wait",
     .operands = "JOB...",
     .summary = "Wait until jobs have ended, and exit with the highest of their codes.\n"
                "JOB is an id or a name. Ctrl-C leaves the jobs alone.",
     .options = kSiteAndJson,
     .examples = "berth wait 12\nberth wait prepare train && echo done"},
    wait_command};

}  // namespace berth::cli
