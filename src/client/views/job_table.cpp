#include "client/views/job_table.h"

#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "base/utf8.h"
#include "client/views/table.h"
#include "client/views/wording.h"
#include "os/clock.h"

namespace berth::views {

std::string job_table(const std::vector<SiteJobs>& sites, Palette palette) {
    constexpr std::size_t kLongestName = 24;
    const Instant at = now();
    const bool several_users = std::ranges::any_of(sites, [](const SiteJobs& site) {
        return std::ranges::any_of(
            site.jobs, [](const JobView& view) { return view.submission->owner.uid != geteuid(); });
    });

    Table table;
    table.add_header({sites.empty() || !sites[0].site.empty() ? "SITE" : "", "JOB", "NAME",
                      several_users ? "USER" : "", "STATE", "GPUS", "CPUS", "TIME", "DETAIL"});
    for (const SiteJobs& site : sites) {
        for (const JobView& view : site.jobs) {
            const std::string& name = view.spec().name;
            table.add({{site.site},
                       {view.job.ref().text()},
                       {count_characters(name) > kLongestName
                            ? formatted("{}...", first_characters(name, kLongestName - 3))
                            : name},
                       {several_users ? view.submission->owner.name : ""},
                       {state_word(view.job), colour_of(view.job.state)},
                       {gpus_cell(view)},
                       {std::to_string(view.cpus())},
                       {time_used(view, at)},
                       {describe_status(view)}});
        }
    }
    return table.render(palette);
}

std::string approval_table(const std::vector<JobView>& jobs, Palette palette) {
    Table table;
    table.add_header({"JOB", "USER", "QUEUE", "TASKS", "ASKS FOR", "TIME", "HELD BY"});
    for (const JobView& view : jobs) {
        const JobSpec& spec = view.spec();
        table.add({{std::to_string(view.job.submission)},
                   {view.submission->owner.name},
                   {spec.queue},
                   {std::to_string(std::max(spec.array.size(), 1))},
                   {describe(spec.resources)},
                   {spec.time_limit ? format_duration(*spec.time_limit) : "-"},
                   {join(view.submission->awaited, ", ")}});
    }
    return table.render(palette);
}

}  // namespace berth::views
