// qstat's three layouts.
#include <algorithm>
#include <map>

#include "base/format.h"
#include "dialect/pbs/pbs.h"

namespace berth::pbs {
namespace {

// A job, a task, or an array as a whole.
struct Row {
    const JobView& view;
    std::string id;
    char state;
    Instant now;
    std::optional<int> array_status;  // of a whole array that has finished
};

char state_of(const JobView& view) {
    if (view.job.finished()) return view.job.tasks.empty() ? 'F' : 'X';
    if (view.job.on_node()) return view.job.state == JobState::running ? 'R' : 'E';
    if (view.wait == Wait::start_time) return 'W';
    const bool held =
        view.job.held || view.wait == Wait::dependency || view.wait == Wait::dependency_never;
    return held ? 'H' : 'Q';
}

char state_of_array(const std::vector<const JobView*>& tasks) {
    const auto unfinished =
        std::ranges::find_if(tasks, [](const JobView* task) { return !task->job.finished(); });
    if (unfinished == tasks.end()) return 'F';
    const bool begun = std::ranges::any_of(
        tasks, [](const JobView* task) { return task->job.started.has_value(); });
    return begun ? 'B' : state_of(**unfinished);
}

// Cut text ends in a star.
std::string cell(std::string_view text, std::size_t columns) {
    const std::string shown = printable(text);
    if (width(shown) <= columns) return left_aligned(shown, columns);
    return formatted("{}*", first_characters(shown, columns - 1));
}

std::string size_text(Mib size) {
    return size % 1024 == 0 ? formatted("{}gb", size / 1024) : formatted("{}mb", size);
}
std::string hours_and_minutes(Seconds time) {
    return formatted("{:02}:{:02}", time.count() / 3600, time.count() / 60 % 60);
}

std::string cpu_time(const Job& job) {
    return format_clock(
        std::chrono::floor<Seconds>(job.outcome ? job.outcome->cpu_time : Millis{0}));
}

std::string exec_host(const Job& job) {
    Strings hosts;
    for (const Share& share : job.allocation) {
        hosts.push_back(
            formatted("{}/0{}", share.node, share.cpus > 1 ? formatted("*{}", share.cpus) : ""));
    }
    return join(hosts, "+");
}

std::string comment(const Row& row) {
    if (row.state == 'B') return "Job Array Began";
    if (row.array_status) return "Job Array Finished";
    if (row.view.job.started)
        return format_time(*row.view.job.started, "Job run at %a %b %d at %H:%M on ") +
               exec_host(row.view.job);
    return row.view.job.finished() ? "Job deleted"
                                   : formatted("Not Running: {}", explanation_of(row.view.wait));
}

std::string brief_line(const Row& row, bool wide) {
    const JobSpec& spec = row.view.spec();
    const std::size_t name_width = wide ? 15 : 16;
    return formatted("{} {} {}{}{:>8} {} {}\n", cell(row.id, wide ? 30 : 17),
                     cell(spec.name, name_width), cell(row.view.submission->owner.name, name_width),
                     wide ? " " : "  ", row.view.job.started ? cpu_time(row.view.job) : "0",
                     row.state, cell(spec.queue, name_width));
}

std::string brief_header(bool wide) {
    if (wide) {
        return "Job id                         Name            User            Time Use S Queue\n"
               "-----------------------------  --------------- --------------- -------- - "
               "---------------\n";
    }
    return "Job id            Name             User              Time Use S Queue\n"
           "----------------  ---------------- ----------------  -------- - -----\n";
}

std::string wider_header(std::string_view server, bool wide) {
    const std::size_t id = wide ? 30 : 15;
    const std::size_t word = wide ? 15 : 8;
    const std::size_t name = wide ? 15 : 10;
    const auto rule = [](std::size_t length) { return std::string(length, '-'); };
    return formatted("\n{}: \n{}Req'd  Req'd   Elap\n", server,
                     std::string(id + word + word + name + 19, ' ')) +
           formatted("{} {} {} {} SessID NDS TSK Memory Time  S Time\n", cell("Job ID", id),
                     cell("Username", word), cell("Queue", word), cell("Jobname", name)) +
           formatted("{} {} {} {} ------ --- --- ------ ----- - -----\n", rule(id), rule(word),
                     rule(word), rule(name));
}

std::string wider_line(const Row& row, const Settings& settings) {
    const JobSpec& spec = row.view.spec();
    const Job& job = row.view.job;
    const bool wide = settings.has("w");
    const Mib memory = spec.resources.memory();
    std::string line = formatted(
        "{} {} {} {} {:>6} {:>3} {:>3} {:>6.6} {:>5} {} {:>5}", cell(row.id, wide ? 30 : 15),
        cell(row.view.submission->owner.name, wide ? 15 : 8), cell(spec.queue, wide ? 15 : 8),
        cell(spec.name, wide ? 15 : 10), "-- ", spec.resources.pieces(), row.view.cpus(),
        memory > 0 ? size_text(memory) : "-- ",
        spec.time_limit ? hours_and_minutes(*spec.time_limit) : "-- ", row.state,
        job.started ? hours_and_minutes(job.elapsed(row.now)) : "-- ");
    const std::string_view gap = settings.has("1") ? " " : "\n   ";
    if (settings.has("n"))
        line += formatted("{}{}", gap, job.allocation.empty() ? " -- " : exec_host(job));
    if (settings.has("s")) line += formatted("{}{}", gap, comment(row));
    return line + "\n";
}

std::string full_block(const Row& row, std::string_view server) {
    const JobSpec& spec = row.view.spec();
    const Job& job = row.view.job;
    std::string text = formatted("Job Id: {}\n", row.id);
    const auto add = [&](std::string_view name, const auto& value) {
        text += formatted("    {} = {}\n", name, printable(formatted("{}", value)));
    };
    const auto add_time = [&](std::string_view name, Instant at) {
        add(name, format_time(at, "%a %b %e %H:%M:%S %Y"));
    };
    add("Job_Name", spec.name);
    add("Job_Owner", row.view.submission->owner.name + "@" + spec.submit_host);
    if (job.outcome && job.started) add("resources_used.cput", cpu_time(job));
    if (job.started) add("resources_used.walltime", format_clock(job.elapsed(row.now)));
    add("job_state", row.state);
    add("queue", spec.queue);
    add("server", server);
    if (!spec.account.empty()) add("Account_Name", spec.account);
    add_time("ctime", row.view.submission->submitted);
    if (!job.allocation.empty()) add("exec_host", exec_host(job));
    if (job.logs) add("Output_Path", spec.submit_host + ":" + job.logs->output.path);
    if (job.logs && !job.logs->error.path.empty())
        add("Error_Path", spec.submit_host + ":" + job.logs->error.path);
    const char* held_by = job.operator_hold.empty() ? "u" : "o";
    add("Hold_Types", job.held ? held_by : "n");
    if (spec.resources.memory() > 0) add("Resource_List.mem", size_text(spec.resources.memory()));
    add("Resource_List.ncpus", row.view.cpus());
    if (row.view.gpus() > 0) add("Resource_List.ngpus", row.view.gpus());
    add("Resource_List.nodect", spec.resources.pieces());
    if (spec.time_limit) add("Resource_List.walltime", format_clock(*spec.time_limit));
    if (job.started) add_time("stime", *job.started);
    add("comment", comment(row));
    if (job.finished() && job.started) add("Exit_status", exit_status(job));
    if (row.array_status) add("Exit_status", *row.array_status);
    return text + "\n";
}

class Listing {
public:
    Listing(const Settings& settings, std::string_view server, Instant now)
        : settings_(settings),
          server_(server),
          now_(now),
          wider_(settings.last_of({"a", "u", "i", "r", "H", "n", "s"}) != nullptr) {}

    void add_submission(const std::vector<const JobView*>& jobs) {
        const JobView& first = *jobs.front();
        const IndexSet& array = first.spec().array;
        if (array.empty()) {
            if (!settings_.has("J")) add(first, state_of(first), false);
            return;
        }
        int tasks = 0;
        for (const JobView* view : jobs) tasks += view->job.size();
        const bool whole = tasks == array.size();  // and not only the tasks that were named
        const char state = state_of_array(jobs);
        if (whole && state == 'F' && settings_.last_of({"x", "H"}) == nullptr) return;
        if (whole && !(settings_.has("J") && settings_.has("t"))) {
            const bool failed = std::ranges::any_of(
                jobs, [](const JobView* task) { return task->job.state != JobState::completed; });
            add({.job = {.id = first.job.submission, .submission = first.job.submission},
                 .submission = first.submission,
                 .wait = first.wait},
                state, true, state == 'F' ? std::optional(failed ? 1 : 0) : std::nullopt);
        }
        if (whole && !settings_.has("t")) return;
        for (const JobView* view : jobs) {
            each_row(*view, true, [&](const JobView& task) { add(task, state_of(task), false); });
        }
    }

    std::string text() const {
        if (lines_.empty() || settings_.has("f")) return lines_;
        return (wider_ ? wider_header(server_, settings_.has("w"))
                       : brief_header(settings_.has("w"))) +
               lines_;
    }

private:
    void add(const JobView& view, char state, bool is_array, std::optional<int> array_status = {}) {
        const bool running = state == 'R' || state == 'E' || state == 'B';
        if (state == 'F' && settings_.last_of({"x", "H"}) == nullptr) return;
        if ((settings_.has("H") && !contains("FX", {&state, 1})) ||
            (settings_.has("r") && !running) || (settings_.has("i") && running)) {
            return;
        }
        const Row row{view, job_id(view.job.ref(), is_array, server_), state, now_, array_status};
        if (settings_.has("f")) {
            lines_ += full_block(row, server_);
        } else {
            lines_ += wider_ ? wider_line(row, settings_) : brief_line(row, settings_.has("w"));
        }
    }

    const Settings& settings_;
    std::string_view server_;
    Instant now_;
    bool wider_;
    std::string lines_;
};

}  // namespace

std::string qstat_listing(const std::vector<JobView>& jobs, const Settings& settings,
                          std::string_view server, Instant now) {
    std::map<JobId, std::vector<const JobView*>> submissions;
    for (const JobView& view : jobs) submissions[view.job.submission].push_back(&view);
    Listing listing(settings, server, now);
    for (const auto& [id, members] : submissions) listing.add_submission(members);
    return listing.text();
}

}  // namespace berth::pbs
