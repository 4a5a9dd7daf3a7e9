// fill-state DATABASE JOB COUNT: adds so many jobs like that one to a stopped cluster, from 500
// users and with their own names, commands and time limits.
#include <cstdio>

#include "base/format.h"
#include "base/units.h"
#include "controller/store/store.h"
#include "os/system.h"

namespace berth {
namespace {

void fill(Store& store, JobId model, std::int64_t count) {
    const JobView view = store.family(model).at(0);
    const Payload payload = store.payload(model);
    Submission submission = *view.submission;
    Job job = view.job;
    const JobId last = store.last_id();
    for (JobId id = last + 1; id <= last + count; ++id) {
        job.id = job.submission = submission.id = id;
        const auto uid = static_cast<uid_t>(70'000 + (id % 500));
        submission.owner = {uid, uid, formatted("user{}", uid)};
        submission.spec.name = formatted("sweep-{}", id);
        submission.spec.program.command = formatted("/home/user{}/runs/{}/train.sh", uid, id);
        submission.spec.time_limit = std::chrono::minutes{10 + (id % 1000)};
        store.add(submission, payload, random_token());
        store.put(job);
        if (id % 100'000 == 0) store.commit();
    }
    store.commit();
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
    using namespace berth;
    try {
        const Strings words(argv, argv + argc);
        if (words.size() != 4) fail(Code::usage, "usage: fill-state DATABASE JOB COUNT");
        Store store(words[1]);
        fill(store, parse_positive(words[2]), parse_positive(words[3]));
        return 0;
    } catch (const std::exception& problem) {
        std::puts(problem.what());
        return 1;
    }
}
