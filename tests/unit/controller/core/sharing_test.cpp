// The controller's scheduling, over pretend nodes and a pretend clock.
#include <random>
#include <set>

#include "node/agent/activity_window.h"
#include "scheduling_rig.h"

namespace berth::controller {
namespace {

JobSpec any_job(int nodes) {
    JobSpec spec = asking(any(0, 4), any(1, 30));
    Resources& resources = spec.resources;
    resources.chunks[0].cpus = any(1, 8);
    resources.chunks[0].memory = Mib{any(0, 1)} * any(1, 60000);
    resources.exclusive = any(0, 9) == 0;
    if (any(0, 3) == 0) {
        resources.chunks[0].count = any(1, nodes);
        resources.spread = Spread::scatter;
    }
    return spec;
}

std::string any_user() { return formatted("user{}", any(1, 3)); }

void require_nothing_twice(State& state) {
    std::set<std::string> gpus;
    for (const NodeView& node : describe_cluster(state, kNoon).nodes) {
        RC_ASSERT(node.used_cpus <= node.node.hardware.cpus);
        RC_ASSERT(node.used_memory <= node.node.hardware.memory);
        for (const auto& holder : node.holders) RC_ASSERT(gpus.insert(holder.uuid).second);
    }
}

TEST(Sharing, GivesNothingTwicePassesNoLimitAndFinishesEveryJob) {
    EXPECT_TRUE(rc::check([] {
        const int nodes = any(1, 3);
        Rig rig(nodes,
                std::string(kLevels) +
                    "[[rules]]\nname = \"cap\"\nmax_running_jobs = 2\nmax_running_gpus = 12\n");
        const auto look = [&] {
            require_nothing_twice(rig.state());
            std::map<std::string, std::pair<int, int>> held;
            for (const JobView& view : list_jobs(rig.state(), {.states = {JobState::running}})) {
                auto& [jobs, gpus] = held[view.submission->owner.name];
                RC_ASSERT(++jobs <= 2);
                RC_ASSERT((gpus += view.gpus()) <= 12);
                RC_ASSERT(view.gpus() >= view.spec().resources.gpus());
            }
        };
        for (int left = any(1, 12); left > 0; --left) {
            JobSpec spec = any_job(nodes);
            spec.qos = *rc::gen::element<std::string>("low", "normal", "high");
            rig.add(spec, any_user(), minutes{any(1, 5)});
            rig.pass(minutes{any(0, 2)}, look);
            if (any(0, 9) == 0) rig.restart();
        }
        for (int left = 200; left > 0 && !rig.state().jobs().empty(); --left)
            rig.pass(minutes{1}, look);
        RC_ASSERT(rig.state().jobs().empty());
    }));
}

TEST(Sharing, KeepsEveryStartThatItHasPromised) {
    EXPECT_TRUE(rc::check([] {
        const int nodes = any(1, 3);
        Rig rig(nodes, "[scheduling]\noverdue = \"10m\"\n");
        std::map<JobId, Instant> firm_bookings;
        const auto look = [&] {
            for (const scheduler::Booking& booking : rig.state().schedule().bookings()) {
                if (booking.is_firm) firm_bookings.try_emplace(booking.job, booking.opening.start);
            }
            for (const auto& [id, start] : firm_bookings)
                RC_ASSERT(rig.job(id).job.attempt.started.value_or(rig.now()) <= start);
        };
        for (int left = any(2, 15); left > 0; --left) {
            const JobSpec spec = any_job(nodes);
            rig.add(spec, any_user(),
                    minutes{any(
                        1, static_cast<int>(spec.time_limit.value_or(Seconds{}).count() / 60))});
            look();
            rig.pass(minutes{any(0, 3)}, look);
            if (any(0, 9) == 0) rig.restart();
        }
        rig.pass(minutes{30}, look);
    }));
}

TEST(Sharing, LeavesNoJobWaitingThatCouldStart) {
    EXPECT_TRUE(rc::check([] {
        const int nodes = any(1, 3);
        Rig rig(nodes, "[scheduling]\norder = \"arrival\"\n");  // which time does not change
        for (int left = any(2, 12); left > 0; --left) {
            rig.add(any_job(nodes), any_user());
            rig.pass(minutes{any(0, 3)});
            // What it keeps from pass to pass must agree with a fresh look.
            const auto running = rig.state().on_nodes();
            rig.state().schedule().invalidate();
            rig.settle();
            RC_ASSERT(rig.state().on_nodes() == running);
            RC_ASSERT(rig.state().jobs().empty() == rig.state().on_nodes().empty());
        }
    }));
}

TEST(Sharing, ConvergesOnTheAccountsSharesAndThenTheUsers) {
    std::mt19937 random(1);
    const auto from = [&](unsigned least, unsigned most) {
        return static_cast<int>(least + (random() % (most - least + 1)));
    };
    for (int round = 0; round < 12; ++round) {
        const int shares = from(1, 4);
        Rig rig(1, formatted("[scheduling]\noverdue = \"{}m\"\n[[accounts]]\nname = \"a\"\nshares "
                             "= {}\n[[accounts]]\nname = \"b\"\n",
                             from(5, 300), shares));
        for (const auto& [user, account] : {std::pair("ann", "a"), {"abe", "a"}, {"bea", "b"}}) {
            JobSpec spec = asking(1, from(2, 10));
            spec.account = account;
            spec.array = IndexSet::parse("1-1000");
            rig.add(spec, user);
        }
        rig.pass(hours{5});
        std::map<std::string, double> used;
        for (const Charge& charge : report_usage(rig.state(), {}, rig.now()).charges)
            used[charge.user] += charge.gpu_hours / (4 * 5);
        EXPECT_NEAR(used["bea"], 1.0 / (shares + 1), 0.05) << round;
        EXPECT_NEAR(used["ann"], used["abe"], 0.1) << round;
    }
}

TEST(Sharing, LetsAJobGoAroundOnlyIfItDelaysNobody) {
    Rig rig(1);
    rig.add(asking(2, 60));
    const JobId large = rig.add(asking(4, 60));
    EXPECT_EQ(rig.job(large).wait, Wait::resources);
    EXPECT_EQ(rig.job(rig.add(asking(1), "newcomer")).wait, Wait::priority);
    EXPECT_EQ(rig.job(rig.add(asking(1, 61), "newcomer")).wait, Wait::priority);
    EXPECT_TRUE(rig.runs(rig.add(asking(0))));
    EXPECT_TRUE(rig.runs(rig.add(asking(1, 60))));
    rig.pass(minutes{60});
    EXPECT_TRUE(rig.runs(large));
}

TEST(Sharing, BooksTheGpusThatAreBusyAnyway) {
    Rig rig(1);
    JobSpec hungry = asking(2);
    hungry.resources.memory_per_host = 40000;
    rig.add(hungry);
    EXPECT_FALSE(rig.runs(rig.add(hungry)));
    EXPECT_TRUE(rig.runs(rig.add(asking(2))));
}

TEST(Sharing, IdlesNoGpuForAJobThatNeedsOneInOutsideUse) {
    Rig rig(1);
    Hardware hardware = rig.state().nodes()[0].hardware;
    hardware.gpus[0].occupied = true;
    node_changed(rig.state(), "n1", hardware, kNoon);
    EXPECT_EQ(rig.job(rig.add(asking(4))).wait, Wait::nodes_unavailable);
    EXPECT_TRUE(rig.runs(rig.add(asking(1))));
}

TEST(Sharing, StartsAHeavyUsersLargeJobThoughSmallOnesNeverStop) {
    Rig rig(1, "[scheduling]\noverdue = \"1h\"\n");
    rig.add(asking(4, 600), "heavy");
    const JobId large = rig.add(asking(4, 600), "heavy");
    int user = 0;
    rig.pass(minutes{640}, [&] {
        if (rig.state().jobs().size() < 10)
            rig.add(asking(1, 7 + (user % 5)), formatted("user{}", user));
        ++user;
    });
    EXPECT_TRUE(rig.job(large).job.attempt.started);
}

TEST(Sharing, GivesANewcomerATurnAmongJobsThatAreAllOverdue) {
    Rig rig(1, "[scheduling]\noverdue = \"5m\"\n");
    for (int left = 50; left > 0; --left) rig.add(asking(4, 2), "flood");
    rig.pass(minutes{30});
    const JobId late = rig.add(asking(4, 100), "newcomer");
    rig.pass(minutes{4});
    EXPECT_TRUE(rig.runs(late));
}

TEST(Sharing, GainsNobodyAnythingByInventingAccounts) {
    Rig rig(1);
    rig.add(asking(4, 10), "ann");
    JobSpec relabelled = asking(4, 10);
    relabelled.account = "fresh";
    rig.add(relabelled, "ann");
    const JobId other = rig.add(asking(4, 10), "bea");
    rig.pass(minutes{10});
    EXPECT_TRUE(rig.runs(other));
}

TEST(Sharing, PacksSmallJobsSoThatWholeNodesStayFree) {
    Rig rig(3);
    for (int left = 4; left > 0; --left)
        EXPECT_EQ(rig.job(rig.add(asking(1))).job.attempt.allocation.at(0).node, "n1");
}

TEST(Sharing, BooksForEachSetOfNodesThatHasAJobWaiting) {
    Rig rig(2,
            "[[queues]]\nname = \"a\"\nnodes = \"n1\"\n[[queues]]\nname = \"b\"\nnodes = \"n2\"\n");
    for (const char* queue : {"a", "b"}) {
        const auto add = [&](JobSpec spec) {
            spec.queue = queue;
            return rig.add(std::move(spec));
        };
        add(asking(2, 10));
        add(asking(4, 10));
        EXPECT_FALSE(rig.runs(add(asking(1, 20)))) << queue;
    }
}

TEST(Sharing, PreemptsTheFewestAndTheYoungest) {
    Rig rig(1, kLevels);
    std::vector<JobId> low;
    JobSpec spec = asking(1, 100);
    spec.qos = "low";
    for (int left = 4; left > 0; --left, rig.pass(minutes{1})) low.push_back(rig.add(spec));
    spec.qos = "high";
    const JobId urgent = rig.add(spec);
    rig.restart();
    EXPECT_FALSE(rig.runs(urgent));
    rig.pass(minutes{1});
    EXPECT_TRUE(rig.runs(urgent));
    for (const JobId id : low) EXPECT_EQ(rig.job(id).job.preemptions, id == low.back() ? 1 : 0);
    EXPECT_EQ(rig.job(low.back()).job.state, JobState::pending);
}

TEST(Sharing, HalvesUsageInEachHalfLifeAndKeepsItOverARestart) {
    Rig rig(1, "[scheduling]\nhalf_life = \"1h\"\n[billing]\ncpu = 0\n");
    rig.add(asking(2, 1));
    rig.pass(minutes{1});
    const auto usage = [&] { return report_usage(rig.state(), {}, rig.now()).shares.at(0).usage; };
    const double fresh = usage();
    EXPECT_NEAR(fresh, 2.0 / 60, 0.001);
    rig.pass(hours{1});
    rig.restart();
    EXPECT_NEAR(usage(), fresh / 2, 1e-9);
}

TEST(Sharing, SpendsNoMoreThanABudgetAndGoesOnWhenItIsRenewed) {
    Rig rig(1,
            "[billing]\ncpu = 0\n[[accounts]]\nname = \"lab\"\nbudget = 2.5\nbudget_period = "
            "\"month\"\n[[accounts]]\nname = \"team\"\nparent = \"lab\"\n");
    JobSpec spec = asking(1, 60);
    spec.account = "team";
    rig.add(spec);
    rig.add(spec);
    const JobId third = rig.add(spec);
    EXPECT_EQ(rig.job(third).wait, Wait::over_budget);
    rig.pass(hours{2});
    rig.restart();
    EXPECT_EQ(rig.job(third).wait, Wait::over_budget);
    rig.pass(hours{34});
    EXPECT_TRUE(rig.runs(third));
}

TEST(ActivityWindows, CallAGpuIdleOnlyOverAWholeWindowOfSamples) {
    const IdleTest test{.window = Seconds{60}};
    node::ActivityWindow window;
    Instant now = kNoon;
    const auto is_idle_after = [&](int seconds, std::optional<GpuSample> sample) {
        for (; seconds > 0; --seconds) window.add({sample}, test, now += Seconds{1});
        return window.activity(test, now).gpus.at(0).is_idle;
    };
    EXPECT_FALSE(is_idle_after(60, GpuSample{0}));
    EXPECT_TRUE(is_idle_after(1, GpuSample{0}));
    EXPECT_FALSE(is_idle_after(2, GpuSample{100}));
    EXPECT_TRUE(is_idle_after(59, GpuSample{0}));
    EXPECT_FALSE(is_idle_after(1, std::nullopt));
    EXPECT_FALSE(is_idle_after(60, GpuSample{0}));
    now += Seconds{40};
    EXPECT_FALSE(is_idle_after(30, GpuSample{0}));
}

}  // namespace
}  // namespace berth::controller
