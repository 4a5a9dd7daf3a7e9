#include "controller/core/controller.h"

#include <set>

#include "config/site/site_file.h"
#include "controller/store/store.h"
#include "protocol/codec/codec.h"
#include "support.h"

namespace berth::controller {
namespace {

// The controller over a real store, with the test in the place of its one node's agent.
class Bench {
public:
    Bench() { restart(); }

    State& state() { return *state_; }
    const std::vector<JobRef>& launched() const { return launched_; }
    std::vector<JobView> jobs(JobId id) { return list_jobs(*state_, {.jobs = {{.id = id}}}); }
    Wait wait(JobId id) { return jobs(id).back().wait; }

    // Loses what was not committed, as a crash does.
    void restart(const std::string& spool = "spool") {
        store_.roll_back();
        state_ =
            std::make_unique<State>(detected_site("n1"), store_, 0, 2);  // so that jobs are folded
        Hello hello{"n1", spool, node_with("n1", 8, 2).hardware};
        for (const AttemptId attempt : running_) hello.attempts.push_back({attempt});
        node_joined(*state_, hello, now_);
        settle();
    }

    JobId add(JobSpec spec, std::string key = {}) {
        const JobId id = submit(*state_, {}, {std::move(key), std::move(spec)}, now_).id;
        settle();
        return id;
    }

    void order(Verb verb, const JobRef& job) {
        act(*state_, {}, {verb, {.jobs = {job}}}, now_);
        settle();
    }

    // A refusal is as good as a change, since either must leave the state whole.
    void try_change(const JobRef& job, JobChange change) {
        try {
            change_job(*state_, {}, {job, std::move(change)}, now_);
        } catch (const Failure& failure) {
            EXPECT_NE(failure.error().code, Code::internal);
        }
        settle();
    }

    // Everything that a listing can show, but for what only the last pass knows.
    std::string picture() {
        JobPage page{list_jobs(*state_, {.finished_since = Instant{}})};
        for (JobView& view : page.jobs) {
            if (view.wait == Wait::resources) view.wait = Wait::priority;
            for (Part& part : view.job.attempt.parts) part.heard = {};
        }
        return encode(Reply(page));
    }

    // Ends the attempt that started first.
    void end_one(int code, Cause cause = Cause::exited) {
        if (running_.empty()) return;
        const AttemptId attempt = running_.front();
        running_.erase(running_.begin());
        node_reported(
            *state_, "n1",
            {.attempt = attempt, .outcome = Outcome{cause, {code}, {}, now_}, .sent = now_}, now_);
        settle();
    }

    void advance(Seconds time) {
        now_ += time;
        settle();
    }

    void lose_running_jobs() { running_.clear(); }

private:
    void settle() {
        state_->check_invariants();
        dispatch(*state_, now_);
        state_->check_invariants();
        store_.commit();
        for (const auto& [node, order] : state_->take_effects().orders) {
            if (const auto* launch = std::get_if<Launch>(&order)) {
                running_.push_back(attempt_of(launch->view.job));
                launched_.push_back(launch->view.job.ref());
            }
        }
    }

    Store store_{":memory:"};
    Instant now_ = kNoon;
    std::unique_ptr<State> state_;
    std::vector<AttemptId> running_;
    std::vector<JobRef> launched_;
};

JobSpec after(Milestone milestone, JobRef job) {
    JobSpec spec = asking(0);
    spec.dependency = Dependency::of({milestone, std::move(job)});
    return spec;
}

JobSpec array_of(std::string_view indices, int gpus) {
    JobSpec spec = asking(gpus);
    spec.array = IndexSet::parse(indices);
    return spec;
}

TEST(Controller, QueuesARetriedSubmissionOnce) {
    Bench bench;
    const JobId id = bench.add(asking(1), "key");
    bench.restart();
    EXPECT_EQ(bench.add(asking(1), "key"), id);
    EXPECT_EQ(bench.launched().size(), 1U);
}

TEST(Controller, BoundsWhatOneUserHasQueued) {
    Bench bench;
    JobSpec bulky = asking(0);
    bulky.hold = true;
    const JobId slight = bench.add(bulky, "slight");
    bulky.program.arguments = {std::string(std::size_t{51} << 20U, 'x')};
    for (const char* key : {"1", "2", "3", "4", "5"}) bench.add(bulky, key);

    bench.restart();
    EXPECT_THROW(bench.add(bulky, "6"), Failure);
    const JobChange growth{.streams = Streams{.input = bulky.program.arguments[0]}};
    EXPECT_THROW(change_job(bench.state(), {}, {{.id = slight}, growth}, kNoon), Failure);
    EXPECT_NO_THROW(submit(bench.state(), {.user = {.uid = 1000}}, {"other", bulky}, kNoon));

    bench.order(Verb::cancel, {.id = slight + 1});
    EXPECT_NO_THROW(bench.add(bulky, "6"));
}

TEST(Controller, SendsALaunchAgainOnlyIfTheSameSpoolNeverSawIt) {
    Bench bench;
    const JobId id = bench.add(asking(1));
    bench.lose_running_jobs();
    bench.restart();
    EXPECT_EQ(bench.launched().size(), 2U);
    bench.lose_running_jobs();
    bench.restart("a new spool");
    EXPECT_EQ(bench.launched().size(), 2U);
    EXPECT_EQ(bench.jobs(id).at(0).job.state, JobState::node_failed);
}

TEST(Controller, PlacesADeclinedJobAgain) {
    Bench bench;
    const JobId id = bench.add(asking(1));
    bench.end_one(0, Cause::declined);
    EXPECT_EQ(bench.jobs(id).at(0).job.attempt.number, 2);
}

TEST(Controller, KeepsACancellationThatTheJobBeatToTheEnd) {
    Bench bench;
    const JobId id = bench.add(asking(1));
    bench.order(Verb::cancel, {.id = id});
    bench.end_one(0);
    EXPECT_EQ(bench.jobs(id).at(0).job.state, JobState::cancelled);
}

TEST(Controller, CountsARepeatedCancellationAsDone) {
    Bench bench;
    ActRequest request{Verb::cancel, {.jobs = {{bench.add(asking(1))}}}};
    bench.order(Verb::cancel, request.filter.jobs[0]);
    bench.end_one(0);
    EXPECT_TRUE(act(bench.state(), {}, request, kNoon).results.at(0).error);
    request.repeated = true;
    EXPECT_FALSE(act(bench.state(), {}, request, kNoon).results.at(0).error);
}

TEST(Controller, KeepsTheWaitingTasksOfAnArrayAsOneRecord) {
    Bench bench;
    const auto jobs = bench.jobs(bench.add(array_of("1-1000000", 1)));
    ASSERT_EQ(jobs.size(), 3U);
    EXPECT_EQ(jobs.back().job.tasks.text(), "3-1000000");
}

TEST(Controller, JudgesDependenciesAcrossARestart) {
    Bench bench;
    const JobId array = bench.add(array_of("1-2", 2));
    const JobId on_first = bench.add(after(Milestone::succeeded, {array, IndexSet::of({1})}));
    const JobId on_success = bench.add(after(Milestone::succeeded, {array}));
    const JobId on_failure = bench.add(after(Milestone::failed, {array}));
    bench.end_one(0);
    bench.restart();
    EXPECT_EQ(bench.wait(on_first), Wait::none);
    EXPECT_EQ(bench.wait(on_success), Wait::dependency);
    bench.end_one(1);
    EXPECT_EQ(bench.wait(on_success), Wait::dependency_never);
    EXPECT_EQ(bench.wait(on_failure), Wait::none);
    EXPECT_EQ(refusal_of([&] { bench.add(after(Milestone::ended, {99})); }).code,
              Code::bad_dependency);
}

TEST(Controller, RunsNamesakesOneAtATime) {
    Bench bench;
    bench.add(asking(0));
    const JobId second = bench.add(after(Milestone::namesakes_ended, {}));
    EXPECT_EQ(bench.wait(second), Wait::dependency);
    bench.end_one(1);
    EXPECT_EQ(bench.wait(second), Wait::none);
}

TEST(Controller, WakesForAStartTime) {
    Bench bench;
    JobSpec spec = asking(0);
    spec.not_before = kNoon + Seconds{60};
    const JobId id = bench.add(spec);
    EXPECT_EQ(next_wake(bench.state()), spec.not_before);
    bench.advance(Seconds{59});
    EXPECT_EQ(bench.wait(id), Wait::start_time);
    bench.advance(Seconds{1});
    EXPECT_EQ(bench.wait(id), Wait::none);
}

void apply_any_event(Bench& bench, std::map<JobId, int>& sizes) {
    const int kind = sizes.empty() ? 0 : any(0, 7);
    const JobId known = sizes.empty() ? 0 : (*rc::gen::elementOf(sizes)).first;
    if (kind == 0) {
        JobSpec spec = array_of("1-4", any(0, 2));
        spec.array_limit = any(0, 2);
        sizes[bench.add(spec)] = 4;
    } else if (kind == 1) {
        sizes[bench.add(after(Milestone::ended, {known}))] = 1;
    } else if (kind <= 4) {
        const IndexSet tasks = any(0, 1) == 0 ? IndexSet{} : IndexSet::of({any(1, 4)});
        bench.order(static_cast<Verb>(kind - 2), {known, tasks});
    } else if (kind == 5) {
        bench.restart();
    } else {
        bench.end_one(any(0, 1));
    }
}

TEST(Controller, FinishesEveryTaskAndLaunchesNoneTwiceWhateverHappens) {
    EXPECT_TRUE(rc::check([] {
        Bench bench;
        std::map<JobId, int> sizes;
        for (int left = any(1, 30); left > 0; --left) {
            apply_any_event(bench, sizes);
            std::set<std::string> held;
            const ClusterView cluster = describe_cluster(bench.state(), kNoon);
            for (const auto& holder : cluster.nodes.at(0).holders) {
                RC_ASSERT(held.insert(holder.uuid).second);
            }
        }
        for (const auto& [id, size] : sizes) bench.order(Verb::release, {id});
        while (!bench.state().on_nodes().empty()) bench.end_one(0);

        for (const auto& [id, size] : sizes) {
            int finished = 0;
            for (const JobView& view : bench.jobs(id)) {
                finished += view.job.finished() ? view.job.size() : 0;
            }
            RC_ASSERT(finished == size);
        }
        std::set<std::string> seen;
        for (const JobRef& task : bench.launched()) RC_ASSERT(seen.insert(task.text()).second);
    }));
}

Dependency any_dependency(JobId known) {
    return Dependency::of({.milestone = static_cast<Milestone>(any(0, 7)),
                           .job = {known},
                           .pairwise = any(0, 3) == 0});
}

void apply_any_revision(Bench& bench, std::map<JobId, int>& sizes) {
    const auto any_job = [&] { return (*rc::gen::elementOf(sizes)).first; };
    const JobRef job{any_job(), any(0, 1) == 0 ? IndexSet{} : IndexSet::of({any(1, 4)})};
    const int kind = any(0, 4);
    if (kind == 0) {
        JobSpec spec = array_of("1-4", any(0, 1));
        spec.dependency = any_dependency(any_job());
        spec.cancel_if_hopeless = any(0, 1) == 0;
        sizes[bench.add(spec)] = 4;
    } else if (kind == 1) {
        bench.try_change(job, {.dependency = any_dependency(any_job())});
    } else if (kind == 2) {
        bench.try_change(job,
                         {.name = std::to_string(any(0, 1)), .time_limit = Seconds{any(0, 99)}});
    } else {
        bench.order(static_cast<Verb>(any(4, 7)), job);
    }
}

TEST(Controller, ReadsBackWhatItHadInMemoryThroughRequeuesAndChanges) {
    EXPECT_TRUE(rc::check([] {
        Bench bench;
        std::map<JobId, int> sizes;
        for (int left = any(1, 40); left > 0; --left)
            sizes.empty() || any(0, 1) == 0 ? apply_any_event(bench, sizes)
                                            : apply_any_revision(bench, sizes);
        const std::string before = bench.picture();
        bench.restart();
        RC_ASSERT(bench.picture() == before);
        for (const auto& [id, size] : sizes) {
            int tasks = 0;
            for (const JobView& view : bench.jobs(id)) tasks += view.job.size();
            RC_ASSERT(tasks == size);
        }
    }));
}

}  // namespace
}  // namespace berth::controller
