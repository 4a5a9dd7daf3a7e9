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

void visit_if_chosen(Row row, const RowChoice& choice, const VisitRow& visit) {
    const bool is_of_age =
        row.state == 'F' ? choice.finished : !choice.only_finished || row.state == 'X';
    const bool has_started = contains("RESB", {&row.state, 1});
    if (row.state == 'B' && !choice.begun_arrays) return;
    if (is_of_age && (has_started ? choice.started : choice.not_started)) visit(std::move(row));
}

Row row_of_job(const JobView& view, std::string_view server) {
    return {.view = view, .id = job_id(view.job.ref(), false, server), .state = state_of(view)};
}

}  // namespace

char state_of(const JobView& view) {
    if (view.job.finished()) return view.job.tasks.empty() ? 'F' : 'X';
    if (view.job.is_suspended()) return 'S';
    // A deleted job is running for as long as its script is.
    if (view.job.on_node()) return 'R';
    if (view.wait == Wait::start_time) return 'W';
    const bool held = view.job.held || view.wait == Wait::approval ||
                      view.wait == Wait::dependency || view.wait == Wait::dependency_never;
    return held ? 'H' : 'Q';
}

bool visit_whole_row(const std::vector<const JobView*>& jobs, const RowChoice& choice,
                     std::string_view server, const VisitRow& visit) {
    const IndexSet& array = jobs.front()->spec().array;
    if (array.empty()) {
        if (!choice.only_arrays) visit_if_chosen(row_of_job(*jobs.front(), server), choice, visit);
        return false;
    }

    int tasks = 0;
    for (const JobView* view : jobs) tasks += view->job.size();
    if (tasks != array.size()) return true;  // only some tasks were named

    Row whole = row_of_array(jobs, server);
    if (whole.state == 'F' && !choice.finished) return false;
    if (!(choice.only_arrays && choice.tasks)) visit_if_chosen(std::move(whole), choice, visit);
    return choice.tasks;
}

void visit_task_rows(const JobView& view, bool has_array_ended, const RowChoice& choice,
                     std::string_view server, const VisitRow& visit) {
    each_row(view, true, [&](const JobView& task) {
        Row row = row_of_job(task, server);
        if (has_array_ended) row.state = 'F';
        visit_if_chosen(std::move(row), choice, visit);
    });
}

std::vector<Row> rows_of(const std::vector<JobView>& jobs, const RowChoice& choice,
                         std::string_view server) {
    std::map<JobId, std::vector<const JobView*>> submissions;
    for (const JobView& view : jobs) submissions[view.job.submission].push_back(&view);

    std::vector<Row> rows;
    const auto keep = [&](Row row) { rows.push_back(std::move(row)); };
    for (const auto& [id, members] : submissions) {
        const bool lists_tasks = visit_whole_row(members, choice, server, keep);
        if (!lists_tasks) continue;
        int ended = 0;
        for (const JobView* view : members) ended += view->job.finished() ? view->job.size() : 0;
        const bool has_ended = ended == members.front()->spec().array.size();
        for (const JobView* view : members) visit_task_rows(*view, has_ended, choice, server, keep);
    }
    return rows;
}

RowChoice qstat_choice(const Settings& settings) {
    return {.finished = settings.last_of({"x", "H"}) != nullptr,
            .only_finished = settings.has("H"),
            .tasks = settings.has("t"),
            .only_arrays = settings.has("J"),
            .started = !settings.has("i"),
            .not_started = !settings.has("r"),
            .begun_arrays = !settings.has("r")};
}

}  // namespace berth::pbs
