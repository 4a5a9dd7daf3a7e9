// Which jobs, arrays and tasks a listing has, and their states.
#include <algorithm>
#include <map>

#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"

namespace berth::pbs {
namespace {

Row row_of_array(const std::vector<const JobView*>& tasks, std::string_view server) {
    const auto unfinished =
        std::ranges::find_if(tasks, [](const JobView* task) { return !task->job.finished(); });
    const bool begun = std::ranges::any_of(
        tasks, [](const JobView* task) { return task->job.attempt.started.has_value(); });
    char state = 'F';
    if (unfinished != tasks.end()) state = begun ? 'B' : state_of(**unfinished);

    // The last task to start has the array's present request.
    JobView whole = *tasks.back();
    const JobView& leading = unfinished == tasks.end() ? *tasks.back() : **unfinished;
    whole.job = {
        .id = whole.job.submission, .submission = whole.job.submission, .held = leading.job.held};
    whole.wait = leading.wait;
    return {
        .view = whole, .id = job_id(whole.job.ref(), true, server), .state = state, .tasks = tasks};
}

void add_rows(const std::vector<const JobView*>& jobs, const RowChoice& choice,
              std::string_view server, std::vector<Row>& rows) {
    const auto add = [&](const JobView& view) {
        rows.push_back({view, job_id(view.job.ref(), false, server), state_of(view)});
    };
    const IndexSet& array = jobs.front()->spec().array;
    if (array.empty()) {
        if (!choice.only_arrays) add(*jobs.front());
        return;
    }

    int tasks = 0;
    for (const JobView* view : jobs) tasks += view->job.size();
    if (tasks == array.size()) {  // and not only the tasks that were named
        Row whole = row_of_array(jobs, server);
        if (whole.state == 'F' && !choice.finished) return;
        if (!(choice.only_arrays && choice.tasks)) rows.push_back(std::move(whole));
        if (!choice.tasks) return;
    }
    for (const JobView* view : jobs) each_row(*view, true, add);
}

}  // namespace

char state_of(const JobView& view) {
    if (view.job.finished()) return view.job.tasks.empty() ? 'F' : 'X';
    if (view.job.is_suspended()) return 'S';
    if (view.job.on_node()) return view.job.state == JobState::running ? 'R' : 'E';
    if (view.wait == Wait::start_time) return 'W';
    const bool held = view.job.held || view.wait == Wait::approval ||
                      view.wait == Wait::dependency || view.wait == Wait::dependency_never;
    return held ? 'H' : 'Q';
}

std::vector<Row> rows_of(const std::vector<JobView>& jobs, const RowChoice& choice,
                         std::string_view server) {
    std::map<JobId, std::vector<const JobView*>> submissions;
    for (const JobView& view : jobs) submissions[view.job.submission].push_back(&view);
    std::vector<Row> rows;
    for (const auto& [id, members] : submissions) add_rows(members, choice, server, rows);
    std::erase_if(rows, [&](const Row& row) {
        return row.state == 'F' ? !choice.finished : choice.only_finished && row.state != 'X';
    });
    return rows;
}

std::vector<Row> qstat_rows(const std::vector<JobView>& jobs, const Settings& settings,
                            std::string_view server) {
    const RowChoice choice{.finished = settings.last_of({"x", "H"}) != nullptr,
                           .only_finished = settings.has("H"),
                           .tasks = settings.has("t"),
                           .only_arrays = settings.has("J")};
    std::vector<Row> rows = rows_of(jobs, choice, server);
    std::erase_if(rows, [&](const Row& row) {
        return settings.has(contains("RESB", {&row.state, 1}) ? "i" : "r");
    });
    return rows;
}

std::string qselect_listing(const std::vector<JobView>& jobs, const Settings& settings,
                            std::string_view server) {
    const RowChoice choice{.finished = settings.last_of({"x", "H"}) != nullptr,
                           .only_finished = settings.has("H"),
                           .tasks = settings.has("T"),
                           .only_arrays = settings.has("J")};
    const auto states = settings.text("s");
    std::string text;
    for (const Row& row : rows_of(jobs, choice, server)) {
        if (!states || contains(*states, {&row.state, 1})) text += row.id + "\n";
    }
    return text;
}

}  // namespace berth::pbs
