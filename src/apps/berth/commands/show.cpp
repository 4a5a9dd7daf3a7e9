// berth show.
#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "client/operations/array_report.h"
#include "client/operations/jobs.h"
#include "client/views/job_details.h"
#include "client/views/json.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

// The array's own keys come first and follow from all its tasks, so a long array is read twice.
void print_json(Cluster& cluster, const JobRef& job) {
    constexpr std::size_t kMostHeld = 1000;
    TaskCounter counter;
    std::vector<JobView> tasks;
    cluster.each_page({.jobs = {job}}, [&](JobPage page) {
        for (JobView& task : page.jobs) {
            counter.add(task);
            if (tasks.size() <= kMostHeld) tasks.push_back(std::move(task));
        }
    });
    const TaskSummary summary = counter.summary_of(job);
    if (tasks.size() <= kMostHeld) {
        print(json::job(tasks, now()));
        return;
    }

    LongOutput output;
    json::Writer writer = json::Writer::for_array(summary, now());
    cluster.each_page({.jobs = {job}}, [&](const JobPage& page) {
        for (const JobView& task : page.jobs) output.add(writer.add(task, now()));
    });
    output.add(writer.finish());
    output.flush();
}

void print_details(Cluster& cluster, const JobRef& job) {
    TaskCounter counter;
    views::JobDetails details;
    cluster.each_page({.jobs = {job}}, [&](JobPage page) {
        for (JobView& task : page.jobs) {
            counter.add(task);
            details.add(std::move(task));
        }
    });

    views::ArrayReport report{.summary = counter.summary_of(job)};
    if (views::has_several_jobs(report.summary))
        report = operations::report_on_array(cluster, report.summary,
                                             operations::own_log_reader(cluster));
    print(details.render(report, output_palette()));
}

int show_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const auto cluster = open_cluster(line.settings);
    const JobRef job = operations::resolve_job(*cluster, line.operands.front());

    if (line.settings.has("json")) {
        print_json(*cluster, job);
    } else {
        print_details(*cluster, job);
    }
    return 0;
}

}  // namespace

const Command kShowCommand{"show",
                           {.command = "berth show",
                            .operands = "JOB",
                            .summary = "Describe one job.",
                            .options = kSiteAndJson,
                            .examples = "berth show 12\nberth show 13_4"},
                           show_command};

}  // namespace berth::cli
