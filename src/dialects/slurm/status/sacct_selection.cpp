// The jobs and steps that sacct and sstat are asked about.
#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/job_words.h"
#include "model/runs.h"

namespace berth::slurm {
namespace {

bool was_in_state(const JobView& view, const std::string& state, const Period& period,
                  bool looks_back) {
    const Job& job = view.job;
    const Instant ended = job.outcome ? job.outcome->at : Instant::max();
    if (looks_back && state == "PENDING") return job.attempt.started.value_or(ended) >= period.from;
    if (looks_back && state == "RUNNING")
        return job.attempt.started && *job.attempt.started <= period.until;
    const std::string_view present =
        job.state == JobState::stopping ? "CANCELLED" : state_name(job).name;
    return state == present && (!job.finished() || ended <= period.until);
}

using JobTest = std::function<bool(const JobView&)>;

void add_state_tests(const Settings& settings, Instant now, std::vector<JobTest>& tests) {
    const Period period = period_of(settings, now);
    tests.emplace_back([=](const JobView& view) {
        return view.submission->submitted <= period.until &&
               (!view.job.outcome || view.job.outcome->at >= period.from);
    });
    if (const Strings states = parse_states(settings.list("state")); !states.empty()) {
        tests.emplace_back([=, looks_back = settings.has("starttime")](const JobView& view) {
            return std::ranges::any_of(states, [&](const std::string& state) {
                return was_in_state(view, state, period, looks_back);
            });
        });
    }
    if (const Strings reasons = items(lower(join(settings.list("reason"), ","))); !reasons.empty())
        tests.emplace_back(
            [=](const JobView& view) { return is_among(lower(reason(view)), reasons); });
}

void add_size_tests(const Settings& settings, std::vector<JobTest>& tests) {
    for (const auto& [option, amount] :
         {std::pair("ncpus", &JobView::cpus), std::pair("nnodes", &JobView::nodes)}) {
        if (const auto range = settings.read(option, parse_node_range)) {
            tests.emplace_back([range = *range, amount = amount](const JobView& view) {
                return range.least <= (view.*amount)() && (view.*amount)() <= range.most;
            });
        }
    }

    const auto least = settings.read("timelimit-min", parse_time_limit);
    const auto most = settings.read("timelimit-max", parse_time_limit);
    if (!least && !most) return;
    tests.emplace_back([=](const JobView& view) {
        const Seconds limit = view.spec().time_limit.value_or(Seconds::max());
        return most ? least.value_or(Seconds{0}) <= limit && limit <= *most : limit == least;
    });
}

void add_name_tests(const Settings& settings, const Viewpoint& from, std::vector<JobTest>& tests) {
    if (const auto nodes = settings.read("nodelist", expand_hosts))
        tests.emplace_back(
            [nodes = *nodes](const JobView& view) { return runs_on_any(view.job, nodes); });
    if (const Strings names = settings.list("qos"); !names.empty())
        tests.emplace_back(
            [=](const JobView& view) { return is_among(qos_of(view.spec()), names); });
    if (const Strings groups = settings.list("group"); !groups.empty()) {
        tests.emplace_back([=, &from](const JobView& view) {
            const gid_t gid = view.submission->owner.gid;
            return is_among(std::to_string(gid), groups) || is_among(from.group_name(gid), groups);
        });
    }
    for (const std::string& feature : settings.list("constraints")) {
        tests.emplace_back([=](const JobView& view) {
            return is_among(feature, items(features_text(view.spec().resources.features), "&|()"));
        });
    }
}

}  // namespace

Period period_of(const Settings& settings, Instant now) {
    const auto moment = [&](std::string_view text) { return parse_past(text, now); };
    Instant usual = settings.has("state") ? now : moment("midnight");
    if (settings.has("jobs")) usual = {};
    // Times are given to the second, so the whole of the last one counts.
    const auto until = settings.read("endtime", moment);
    const auto from = settings.read("starttime", moment);
    if (from && until && *from > *until)
        fail(Code::bad_value, "Start time requested is after end time");
    return {from.value_or(usual), until ? *until + Millis{999} : Instant::max()};
}

void truncate_to(const Period& period, JobView& view) {
    const auto cut_down = [&](Instant& at) {
        at = std::max(period.from, std::min(at, period.until));
    };
    Job& job = view.job;
    std::erase_if(view.steps, [&](const StepRecord& step) {
        return step.started > period.until || (step.outcome && step.outcome->at < period.from);
    });
    for (StepRecord& step : view.steps) {
        cut_down(step.started);
        if (step.outcome) cut_down(step.outcome->at);
    }
    if (job.attempt.started > period.until) job.attempt.started.reset();
    if (job.attempt.started) cut_down(*job.attempt.started);
    if (job.outcome) cut_down(job.outcome->at);
}

std::vector<StepRef> named_steps(const Settings& settings, Strings operands) {
    settings.each("jobs",
                  [&](std::string_view list, const Setting&) { operands.emplace_back(list); });
    return parse_steps(join(operands, ","), "Bad job/step specified: ");
}

JobFilter sacct_filter(const CommandLine& line, const Viewpoint& from) {
    const Settings& settings = line.settings;
    if (!line.operands.empty())
        fail(Code::bad_value, "Unknown arguments: " + join(line.operands, " "));
    JobFilter filter{.jobs = jobs_of(named_steps(settings)),
                     .users = settings.list("user"),
                     .names = settings.list("name"),
                     .queues = settings.list("partition"),
                     .accounts = settings.list("accounts"),
                     .finished_since = period_of(settings, from.now).from};
    const bool everyones = from.uid == 0 || settings.has("allusers") || settings.has("jobs");
    if (filter.users.empty() && !everyones) filter.users = {std::to_string(from.uid)};
    return filter;
}

std::vector<JobView> sacct_selection(std::vector<JobView> jobs, const Settings& settings,
                                     const Viewpoint& from) {
    std::vector<JobTest> tests;
    add_state_tests(settings, from.now, tests);
    add_size_tests(settings, tests);
    add_name_tests(settings, from, tests);
    if (settings.has("duplicates")) jobs = with_earlier_runs(std::move(jobs));
    std::erase_if(jobs, [&](const JobView& view) {
        return !std::ranges::all_of(tests, [&](const JobTest& test) { return test(view); });
    });
    return jobs;
}

}  // namespace berth::slurm
