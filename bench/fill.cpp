// fill-state DATABASE JOB COUNT: adds so many jobs like that one to a stopped cluster, from 500
// users and with their own names, commands and time limits. Each has that job's steps.
//
// fill-state --tasks DATABASE JOB COUNT: makes that finished job an array of so many tasks. The
// last ends as the job did, and the others succeed.
#include <cstdio>

#include "base/format.h"
#include "base/units.h"
#include "controller/store/store.h"
#include "os/system.h"

namespace berth {
namespace {

void fill(Store& store, JobId model, int count) {
    const JobView view = store.family(model).at(0);
    const Payload payload = store.payload(model);
    const auto steps = store.steps(model, view.job.attempt.number, 0, kMostRecordedSteps);
    Submission submission = *view.submission;
    Job job = view.job;
    const JobId last = store.last_id();
    for (JobId id = last + 1; id <= last + count; ++id) {
        job.id = job.submission = submission.id = id;
        const auto uid = static_cast<uid_t>(70'000 + (id % 500));
        // The jobs of a named user with no account would be held.
        submission.owner = {uid, uid, std::to_string(uid)};
        submission.spec.name = formatted("sweep-{}", id);
        submission.spec.program.command = formatted("/home/user{}/runs/{}/train.sh", uid, id);
        submission.spec.time_limit = std::chrono::minutes{10 + (id % 1000)};
        store.add(submission, payload, random_token());
        store.put(job);
        for (const StepRecord& step : steps) store.put(id, job.attempt.number, step);
        if (id % 100'000 == 0) store.commit();
    }
    store.commit();
}

void make_array(Store& store, JobId model, int count) {
    const JobView view = store.family(model).at(0);
    Submission submission = *view.submission;
    submission.spec.array = {{{.first = 0, .last = count - 1}}};
    submission.succeeded_tasks = view.job.state == JobState::completed ? count : count - 1;
    store.amend(submission);

    Job last = view.job;
    last.tasks = IndexSet::of({count - 1});
    store.put(last);

    Job task = view.job;
    task.id = store.last_id();
    task.state = JobState::completed;
    if (task.outcome) task.outcome->status = {};
    for (int index = 0; index < count - 1; ++index) {
        ++task.id;
        task.tasks = IndexSet::of({index});
        store.put(task);
    }
    store.commit();
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
    using namespace berth;
    try {
        Strings words(argv, argv + argc);
        const bool makes_array = std::erase(words, "--tasks") > 0;
        if (words.size() != 4) fail(Code::usage, "usage: fill-state [--tasks] DATABASE JOB COUNT");
        Store store(words[1]);
        (makes_array ? make_array : fill)(store, parse_positive(words[2]),
                                          parse_positive(words[3]));
        return 0;
    } catch (const std::exception& problem) {
        std::puts(problem.what());
        return 1;
    }
}
