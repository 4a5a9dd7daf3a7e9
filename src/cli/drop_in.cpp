#include "cli/drop_in.h"

#include <algorithm>

#include "cli/console.h"
#include "cli/follow.h"

namespace berth {

int DropIn::run(const Strings& arguments,
                const std::function<int(const CommandLine&, Cluster&)>& body) const {
    try {
        const bool asks_help = arguments == Strings{"--help"};
        const bool asks_version = arguments == Strings{"--version"};
        const CommandLine line =
            parse_command_line(grammar, asks_help || asks_version ? Strings{} : arguments);
        const auto given = [&](std::string_view name) {
            return grammar.find(name) != nullptr && line.settings.has(name);
        };
        if (asks_help || given("help")) {
            print(help_text(grammar));
        } else if (asks_version || given("version")) {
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

int await_status(Cluster& cluster, JobId job, int (*status)(const Job&)) {
    int highest = 0;
    for (const JobView& view : await_job(cluster, {.id = job}))
        highest = std::max(highest, status(view.job));
    return highest;
}

std::vector<JobRef> missing_jobs(const JobFilter& filter, const std::vector<JobView>& found) {
    std::vector<JobRef> missing = filter.jobs;
    std::erase_if(missing, [&](const JobRef& job) {
        return std::ranges::any_of(found,
                                   [&](const JobView& view) { return view.job.matches(job); });
    });
    return missing;
}

}  // namespace berth
