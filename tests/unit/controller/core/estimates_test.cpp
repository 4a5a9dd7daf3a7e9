// What the scheduler does with the run times that it has learnt. The node has 4 GPUs.
#include "controller/core/forecast.h"
#include "pretend_cluster.h"

namespace berth::controller {
namespace {

using std::chrono::hours;
using std::chrono::minutes;

JobSpec named_job(std::string name, int gpus, int limit_in_minutes) {
    JobSpec spec = asking(gpus, limit_in_minutes);
    spec.name = std::move(name);
    return spec;
}

JobSpec trial_job(int number = 1) { return named_job(formatted("trial-{}", number), 2, 600); }

// Two trials run, each for five minutes of its ten hours.
void teach(PretendCluster& cluster, int exit_code = 0) {
    for (int number = 1; number <= 2; ++number) {
        const JobId id = cluster.add(trial_job(number));
        cluster.advance(minutes{5});
        cluster.end({id}, exit_code);
    }
}

struct Gap {
    JobId running = 0;
    JobId booked = 0;
};

// Leaves 2 GPUs idle for an hour, until another user's wide job is to start.
Gap open_gap(PretendCluster& cluster, JobSpec wide = named_job("wide", 4, 60)) {
    const Caller other = PretendCluster::user("bob");
    const JobId running = cluster.add(named_job("running", 2, 60), other);
    return {.running = running, .booked = cluster.add(std::move(wide), other)};
}

bool starts_at_once(PretendCluster& cluster, JobSpec spec, const std::string& user = "ann") {
    const JobId id = cluster.add(std::move(spec), PretendCluster::user(user));
    return cluster.job({id}).job.state == JobState::running;
}

TEST(Estimates, LetAJobStartInAGapThatItsLimitDoesNotFit) {
    PretendCluster cluster;
    teach(cluster);
    open_gap(cluster);
    EXPECT_TRUE(starts_at_once(cluster, trial_job(30)));
}

TEST(Estimates, LeaveABookingOpenToShorterJobsForAnHour) {
    PretendCluster cluster;
    const JobSpec wide = named_job("wide", 4, 600);
    const JobId earlier = cluster.add(wide);
    cluster.advance(hours{5});
    cluster.end({earlier});
    cluster.add(named_job("running", 2, 600));
    cluster.add(wide);

    const auto is_firm = [&] {
        cluster.state().schedule().note_more_room();
        cluster.settle();
        return cluster.state().schedule().situation(cluster.now()).bookings.at(0).is_firm;
    };
    cluster.advance(minutes{59});
    EXPECT_FALSE(is_firm());
    cluster.advance(minutes{1});
    EXPECT_TRUE(is_firm());
}

TEST(Estimates, OutlastARestart) {
    PretendCluster cluster;
    teach(cluster);
    cluster.restart();
    open_gap(cluster);
    EXPECT_TRUE(starts_at_once(cluster, trial_job()));
}

TEST(Estimates, HoldOnlyForTheSameOwnerNameAndLimit) {
    PretendCluster cluster;
    teach(cluster);
    open_gap(cluster);
    EXPECT_FALSE(starts_at_once(cluster, trial_job(), "bob"));
    EXPECT_FALSE(starts_at_once(cluster, named_job("training", 2, 600)));
    EXPECT_FALSE(starts_at_once(cluster, named_job("trial-3", 2, 900)));
}

TEST(Estimates, FromRunsThatFailedGiveNoEarlyStart) {
    PretendCluster cluster;
    teach(cluster, 1);
    open_gap(cluster);
    EXPECT_FALSE(starts_at_once(cluster, trial_job()));
}

TEST(Estimates, CanBeSwitchedOff) {
    for (const char* setting :
         {"learn_run_times = false", "backfill = false", "order = 'arrival'"}) {
        PretendCluster cluster(1, formatted("[scheduling]\n{}", setting));
        teach(cluster);
        open_gap(cluster);
        EXPECT_FALSE(starts_at_once(cluster, trial_job())) << setting;
    }
}

TEST(Estimates, NeverPutOffAJobOfHigherQos) {
    PretendCluster cluster(1, "[[qos]]\nname = 'high'\npriority = 10");
    teach(cluster);
    JobSpec wide = named_job("wide", 4, 60);
    wide.qos = "high";
    open_gap(cluster, wide);
    EXPECT_FALSE(starts_at_once(cluster, trial_job()));
}

TEST(Estimates, NeverPutOffAJobPastThreeTimesTheOverdueTime) {
    PretendCluster cluster(1, "[scheduling]\noverdue = '3h30m'");
    teach(cluster);
    open_gap(cluster);
    // The trial's limit would now end just after the wide job has waited ten and a half hours.
    cluster.advance(minutes{31});
    EXPECT_FALSE(starts_at_once(cluster, trial_job()));
}

TEST(Estimates, NeverLetAJobRunIntoAReservation) {
    PretendCluster cluster;
    teach(cluster);
    open_gap(cluster);
    reserve_nodes(
        cluster.state(),
        {.name = "upgrade", .from = cluster.now() + hours{5}, .until = cluster.now() + hours{6}},
        cluster.now());
    EXPECT_FALSE(starts_at_once(cluster, trial_job()));
}

TEST(Estimates, EndNoJobButCostItsOwnerTheirEarlyStartsForAWhile) {
    PretendCluster cluster;
    teach(cluster);
    const Gap gap = open_gap(cluster);
    const JobId long_one = cluster.add(trial_job());
    cluster.advance(hours{1});
    cluster.end({gap.running});
    cluster.advance(hours{1});
    EXPECT_EQ(cluster.job({long_one}).job.state, JobState::running);
    const JobId refused = cluster.add(named_job("trial-4", 1, 600));
    EXPECT_EQ(cluster.job({refused}).job.state, JobState::pending);
    cluster.order(Verb::cancel, {{refused}});

    // It has delayed the wide job by an hour. Teaching berth again does not help for three.
    cluster.end({long_one});
    cluster.end({gap.booked});
    teach(cluster);
    const Gap second = open_gap(cluster);
    const JobId too_soon = cluster.add(trial_job());
    EXPECT_EQ(cluster.job({too_soon}).job.state, JobState::pending);
    cluster.order(Verb::cancel, {{too_soon}});
    cluster.end({second.running});
    cluster.end({second.booked});

    cluster.advance(hours{3});
    open_gap(cluster);
    EXPECT_TRUE(starts_at_once(cluster, trial_job()));
}

TEST(Estimates, MakeAJobThatIsKnownToBeShortAgeFaster) {
    PretendCluster cluster;
    teach(cluster);
    const JobId blocker = cluster.add(named_job("blocker", 4, 60));
    const JobId unknown = cluster.add(named_job("training", 4, 600));
    const JobId known = cluster.add(named_job("trial-3", 4, 600));
    cluster.advance(minutes{30});
    cluster.end({blocker});
    EXPECT_EQ(cluster.job({known}).job.state, JobState::running);
    EXPECT_EQ(cluster.job({unknown}).job.state, JobState::pending);
}

TEST(Estimates, GiveALikelyStartBesideTheWorstCase) {
    PretendCluster cluster;
    teach(cluster);
    cluster.add(named_job("trial-3", 4, 600));
    cluster.add(named_job("trial-4", 4, 600));
    const JobId last = cluster.add(named_job("training", 4, 600));
    const Instant start = cluster.now();
    const auto explained = [&] {
        return explain(cluster.state(), PretendCluster::user(), cluster.job({last}), cluster.now(),
                       {})
            .view;
    };
    EXPECT_EQ(explained().forecast.value_or(Forecast{}).start, start + hours{20});
    EXPECT_EQ(explained().likely_start, start + minutes{10});

    // The running trial has outlived its estimate, and is expected to take as long again.
    cluster.advance(minutes{20});
    EXPECT_EQ(explained().likely_start, start + minutes{45});
}

TEST(Preemption, TakesTheJobThatLosesTheLeastWork) {
    PretendCluster cluster(2, "[[qos]]\nname = 'high'\npriority = 10\npreempts = ['normal']");
    const JobId narrow = cluster.add(asking(1));
    cluster.advance(minutes{10});
    // These two are younger, but have done more between their GPUs.
    cluster.add(asking(3));
    cluster.advance(minutes{5});
    cluster.add(asking(4));
    cluster.advance(minutes{45});

    JobSpec urgent = asking(1);
    urgent.qos = "high";
    cluster.add(urgent);
    EXPECT_EQ(cluster.state().giving_way(), std::set{narrow});
}

}  // namespace
}  // namespace berth::controller
