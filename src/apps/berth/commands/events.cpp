// berth events.
#include <algorithm>
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/commands/dates.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "base/host_list.h"
#include "client/connection/cluster.h"
#include "client/operations/jobs.h"
#include "client/views/json.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

constexpr auto kEventsOptions = std::to_array<Option>({
    {"job", 'j', "JOB", "only this job's, or this task's"},
    {"node", 'w', "NODE", "only this node's, and those of the jobs on it"},
    {"user", 'u', "NAME", "only this user's jobs, and what this user did"},
    {"since", 0, "DATE|DURATION", "only from then on, as 2027-01-30T14:00 or 2h"},
    {"follow", 'f', "", "go on showing new ones"},
});

JobRef job_in(std::string_view text) { return operations::parse_job(std::string(text)); }

Instant moment_in(std::string_view text) {
    if (contains(text, "-")) return from_local_calendar(parse_date(text));
    return now() - std::min<Seconds>(parse_duration(text), kForEver);
}

// "2027-01-30 14:00:05  started         job 12 of ada on n1".
std::string line_for(const Event& event) {
    Strings subject;
    if (event.job) subject.push_back("job " + event.job->text());
    // The owner of a job that could not be adopted may be unknown.
    if (event.job && !event.owner.empty()) subject.push_back("of " + event.owner);
    if (event.gpu) subject.push_back(formatted("GPU {}", *event.gpu));
    if (!event.nodes.empty())
        subject.push_back((subject.empty() ? "" : "on ") + compress_hosts(event.nodes));
    if (!event.by.empty() && event.kind != Event::Kind::submitted)
        subject.push_back("by " + event.by);

    const std::string& text = event.fullest_text();
    return printable(formatted("{}  {:<14}  {}{}{}", format_time(event.at, "%F %T"),
                               name_of(event.kind), join(subject, " "),
                               text.empty() || subject.empty() ? "" : ": ", text)) +
           "\n";
}

// Gives `show` the events that there are now, a page at a time, and moves the request past them.
void read_on(BerthCluster& cluster, EventsRequest& request,
             const std::function<void(const std::vector<Event>&)>& show) {
    for (bool more = true; more;) {
        const EventPage page = cluster.events(request);
        if (!page.events.empty()) show(page.events);
        request.after = page.reached;
        more = page.more;
    }
}

void print_lines(const std::vector<Event>& events) {
    std::string text;
    for (const Event& event : events) text += line_for(event);
    print(text);
}

void print_json(BerthCluster& cluster, EventsRequest request) {
    json::Writer writer = json::Writer::for_events();
    read_on(cluster, request, [&](const std::vector<Event>& events) {
        std::string text;
        for (const Event& event : events) text += writer.add(event);
        print(text);
    });
    print(writer.finish());
}

[[noreturn]] void follow(BerthCluster& cluster, EventsRequest request, bool as_json) {
    constexpr Millis kBetweenLooks{500};
    const auto show = [&](const std::vector<Event>& events) {
        if (as_json) {
            print(json::event_line(events));
        } else {
            print_lines(events);
        }
    };
    read_on(cluster, request, show);
    for (;;) {
        pause_for(kBetweenLooks);
        try {
            read_on(cluster, request, show);
        } catch (const Failure& failure) {
            // Nothing is missed while the controller is away.
            if (failure.error().code != Code::unreachable) throw;
        }
    }
}

int events_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Settings& settings = line.settings;
    EventsRequest request{
        .filter = {.job = settings.read("job", job_in),
                   .node = settings.text("node").value_or(""),
                   .user = settings.text("user").value_or(""),
                   .since = settings.read("since", moment_in).value_or(Instant{})}};

    const auto cluster = local_cluster(Home::from_environment());
    if (settings.has("follow")) follow(*cluster, request, settings.has("json"));
    if (settings.has("json")) {
        print_json(*cluster, request);
    } else {
        read_on(*cluster, request, print_lines);
    }
    return 0;
}

}  // namespace

const Command kEventsCommand{
    "events",
    {.command = "berth events",
     .summary = "Show what has happened to jobs and nodes, oldest first.",
     .options = kEventsOptions,
     .shared_options = kPlainOptions,
     .examples = "berth events --job 12\nberth events --node gpu3 --since 2d\n"
                 "berth events --since 5m --follow"},
    events_command};

}  // namespace berth::cli
