#include "controller/core/job_cursor.h"

#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/store/store.h"
#include "support.h"

namespace berth::controller {
namespace {

// Counts the jobs that are read from it.
struct TaskCountingStore final : Store {
    TaskCountingStore() : Store(":memory:") {}

    TaskBatch single_tasks(JobId submission, IndexRange tasks, Instant since, int most) override {
        TaskBatch batch = Store::single_tasks(submission, tasks, since, most);
        jobs_read += batch.jobs.size();
        return batch;
    }

    std::size_t jobs_read = 0;
};

struct JobCursorTest : testing::Test {
    JobCursorTest() { node_joined(state, {"n1", "spool", node_with("n1", 8, 2).hardware}, kNoon); }

    JobId add_held(std::string_view tasks) {
        JobSpec spec = asking(0);
        if (!tasks.empty()) spec.array = IndexSet::parse(tasks);
        spec.hold = true;
        return submit(state, {}, {.spec = spec}, kNoon).id;
    }

    // So that each task becomes a job of its own.
    void cancel_one_by_one(JobId array, const std::vector<int>& tasks) {
        for (const int task : tasks)
            act(state, {}, {.filter = {.jobs = {{array, IndexSet::of({task})}}}}, kNoon);
    }

    std::vector<int> listed_tasks(const JobFilter& filter) {
        std::vector<int> tasks;
        for (const JobView& view : list_jobs(state, filter))
            std::ranges::copy(view.job.tasks.list(), std::back_inserter(tasks));
        return tasks;
    }

    TaskCountingStore store;
    State state{detected_site("n1"), store, 0};
};

TEST_F(JobCursorTest, ReadsOnlyTheTasksThatAreNamed) {
    const JobId array = add_held("1-700");
    cancel_one_by_one(array, IndexSet::parse("1-700").list());

    JobFilter filter;
    for (const int task : {650, 3, 3, 700, 90})
        filter.jobs.push_back({array, IndexSet::of({task})});
    store.jobs_read = 0;
    EXPECT_EQ(listed_tasks(filter), (std::vector{3, 90, 650, 700}));
    EXPECT_LE(store.jobs_read, 5U);
}

TEST_F(JobCursorTest, MissesNoTaskThatSplitsOffWhileItLists) {
    const JobId array = add_held("1-3000");
    cancel_one_by_one(array, IndexSet::parse("1-1500").list());

    std::vector<int> tasks;
    const auto note = [&](const JobView& view) {
        std::ranges::copy(view.job.tasks.list(), std::back_inserter(tasks));
    };
    JobCursor cursor(state, {.jobs = {{.id = array}}});
    int next = 3000;
    while (cursor.go_on(state, note, [](const BriefJob&) {})) cancel_one_by_one(array, {next--});

    ASSERT_LT(next, 2999);
    std::ranges::sort(tasks);
    EXPECT_EQ(tasks, IndexSet::parse("1-3000").list());
}

TEST_F(JobCursorTest, ListsALargeArrayInOrderAndInShortStretches) {
    const JobId array = add_held("1-1500");
    std::vector<int> backwards = IndexSet::parse("1-1500").list();
    std::ranges::reverse(backwards);
    cancel_one_by_one(array, backwards);

    for (const JobFilter& filter :
         {JobFilter{.jobs = {{.id = array}}}, JobFilter{.finished_since = Instant{}}}) {
        EXPECT_EQ(listed_tasks(filter), IndexSet::parse("1-1500").list());
        JobCursor cursor(state, filter);
        for (bool has_more = true; has_more;) {
            int visited = 0;
            has_more = cursor.go_on(state, [&](const JobView&) { ++visited; });
            EXPECT_LE(visited, JobCursor::kStretch);
        }
    }
}

TEST_F(JobCursorTest, ListsEachTaskOnceThoughTheArrayChangesMeanwhile) {
    const JobId array = add_held("1-900");
    cancel_one_by_one(array, IndexSet::parse("1-600").list());

    std::vector<int> tasks;
    const auto note = [&](const JobView& view) {
        std::ranges::copy(view.job.tasks.list(), std::back_inserter(tasks));
    };
    JobCursor cursor(state, {.jobs = {{.id = array}}});
    ASSERT_TRUE(cursor.go_on(state, note));
    cancel_one_by_one(array, IndexSet::parse("601-900").list());
    while (cursor.go_on(state, note)) {
    }
    EXPECT_EQ(tasks, IndexSet::parse("1-900").list());
}

TEST_F(JobCursorTest, TakesOverlappingRangesAndATasksOwnId) {
    const JobId array = add_held("1-20");
    cancel_one_by_one(array, {19});
    const JobFilter filter{.jobs = {{array, IndexSet::parse("2-8:2")},
                                    {array, IndexSet::parse("3-5")},
                                    {.id = state.last_id()},
                                    {.id = 999}}};
    EXPECT_EQ(listed_tasks(filter), (std::vector{2, 3, 4, 5, 6, 8, 19}));

    const JobRef huge{array, IndexSet::parse("0-4000000")};
    EXPECT_EQ(refusal_of([&] { list_jobs(state, {.jobs = {huge, huge}}); }).code, Code::too_large);
}

TEST_F(JobCursorTest, FindsEveryJobThatEndedInTheSameMillisecond) {
    constexpr std::size_t kJobs = 2100;
    for (std::size_t i = 0; i < kJobs; ++i) add_held({});
    act(state, {}, {}, kNoon);
    EXPECT_EQ(list_jobs(state, {.finished_since = kNoon}).size(), kJobs);
    EXPECT_TRUE(list_jobs(state, {.finished_since = kNoon + Millis{1}}).empty());
}

}  // namespace
}  // namespace berth::controller
