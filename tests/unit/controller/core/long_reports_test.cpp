// The reports that are made in stretches or pages, and what a job's history keeps between samples.
#include "controller/core/events.h"
#include "controller/core/pretend_cluster.h"
#include "controller/core/usage_cursor.h"

namespace berth::controller::long_report_tests {
namespace {

using std::chrono::days;

TEST(UsageCursor, CountsAJobOnceThatEndsBetweenTwoStretches) {
    PretendCluster cluster;
    JobSpec spec = asking(1);
    spec.time_limit.reset();
    const JobId id = cluster.add(spec);
    const Instant first_day = std::chrono::floor<days>(cluster.now());
    // Enough other bills that each day is a stretch of its own.
    for (int day = 0; day < 4; ++day) {
        for (int user = 0; user < 2500; ++user)
            cluster.store().add(Charge{.day = first_day + days{day}, .user = std::to_string(user)});
    }
    cluster.advance(days{3});

    UsageCursor cursor(cluster.state(), {.since = first_day}, "ann", cluster.now());
    ASSERT_TRUE(cursor.go_on(cluster.state(), cluster.now()));
    cluster.end({id});
    while (cursor.go_on(cluster.state(), cluster.now())) {
    }

    Charge sum;
    for (const Charge& charge : cursor.take_report(cluster.state(), cluster.now()).charges)
        sum.add(charge);
    EXPECT_EQ(sum.jobs, 1);
    EXPECT_NEAR(sum.gpu_hours, 72, 1e-6);
}

TEST(LatestEvents, FindAQuietNodesEventsBehindManyOthers) {
    PretendCluster cluster(2);
    const auto add = [&](const char* node, int count) {
        for (int i = 0; i < count; ++i)
            cluster.store().add(Event{.kind = Event::Kind::node_lost, .nodes = {node}});
    };
    // Every 20,000th event is near the edge of a piece of the search.
    for (int round = 0; round < 3; ++round) {
        add("n1", 3);
        add("n2", 19'999);
    }

    LatestEvents search(cluster.state(), PretendCluster::user(), {.filter = {.node = "n1"}});
    int stretches = 1;
    while (search.go_on(cluster.state())) ++stretches;
    const EventPage page = search.take_page(cluster.state());

    EXPECT_GE(stretches, 3);
    EXPECT_EQ(std::ranges::count(page.events, Event::Kind::node_lost, &Event::kind), 9);
    EXPECT_TRUE(std::ranges::is_sorted(page.events, {}, &Event::serial));
    EXPECT_FALSE(page.more);
}

TEST(Steps, HaveMoreOnlyIfAnotherPageWouldHoldOne) {
    PretendCluster cluster;
    const JobId id = cluster.add(asking(1));
    for (int number = 0; number < 1000; ++number)
        cluster.store().put(id, 1, StepRecord{.number = number});
    const auto page_from = [&](int first) {
        return find_steps(cluster.state(), PretendCluster::user(),
                          {.job = id, .attempt = 1, .first = first});
    };

    EXPECT_EQ(page_from(0).steps.back().number, 499);
    EXPECT_TRUE(page_from(0).more);
    EXPECT_EQ(page_from(500).steps.back().number, 999);
    EXPECT_FALSE(page_from(500).more);
}

TEST(History, ShowsEachNewPeakOnceAndEndsWithTheLast) {
    PretendCluster cluster;
    const JobId id = cluster.add(asking(1));
    const auto report = [&](Usage usage, std::optional<Outcome> outcome = {}) {
        cluster.advance(Seconds{10});
        if (outcome) outcome->at = cluster.now();
        const Report news{.attempt = attempt_of(cluster.state().job(id)),
                          .outcome = outcome,
                          .ready = true,
                          .sent = cluster.now(),
                          .usage = usage};
        node_reported(cluster.state(), "n1", news, cluster.now());
    };
    report({.memory = 4, .peak_memory = 4});
    report({.memory = 4, .peak_memory = 500});
    report({.memory = 6, .peak_memory = 500});
    report({.memory = 6, .peak_memory = 500},
           Outcome{.cause = Cause::out_of_memory, .peak_memory = 908});

    std::vector<Mib> memory;
    for (const Moment& moment : history_of(cluster.state(), {id}).moments)
        memory.push_back(moment.memory);
    EXPECT_EQ(memory, (std::vector<Mib>{4, 500, 6, 908}));
}

}  // namespace
}  // namespace berth::controller::long_report_tests
