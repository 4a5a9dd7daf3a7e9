// Dependencies that can never be met, circles, and depth.
#include "controller/core/pretend_cluster.h"
#include "dialects/fixtures.h"
#include "protocol/codec/codec.h"

namespace berth::controller::dependency_tests {
namespace {

JobSpec named(std::string name, JobSpec spec) {
    spec.name = std::move(name);
    return spec;
}

JobSpec held(JobSpec spec = asking(0)) {
    spec.hold = true;
    return spec;
}

JobSpec singleton() { return waiting_for({.milestone = Milestone::namesakes_ended}); }

TEST(Dependencies, CancelJustTheTasksWhosePartnersHaveFailed) {
    PretendCluster cluster;
    const JobId first = cluster.add(array_spec("1-3"));
    JobSpec spec = waiting_for({.job = {first}, .pairwise = true}, array_spec("1-4"));
    spec.cancel_if_hopeless = true;
    const JobId second = cluster.add(spec);
    const auto state_of = [&](int index) { return cluster.job(task(second, index)).job.state; };

    cluster.end(task(first, 2), 1);
    EXPECT_EQ(state_of(2), JobState::cancelled);
    EXPECT_EQ(state_of(1), JobState::pending);

    cluster.restart();
    cluster.end(task(first, 1));
    EXPECT_EQ(state_of(1), JobState::running);
    EXPECT_EQ(state_of(4), JobState::pending);

    // Task 4 has no partner, so it needed the whole array.
    cluster.end(task(first, 3));
    EXPECT_EQ(state_of(3), JobState::running);
    EXPECT_EQ(state_of(4), JobState::cancelled);
}

TEST(Dependencies, ReviveATaskWhosePartnerIsRequeued) {
    PretendCluster cluster;
    const JobId first = cluster.add(array_spec("1-2"));
    const JobId second =
        cluster.add(waiting_for({.job = {first}, .pairwise = true}, array_spec("1")));

    cluster.end(task(first, 1), 1);
    EXPECT_EQ(cluster.job({second}).wait, Wait::dependency_never);
    cluster.order(Verb::requeue, {task(first, 1)});
    EXPECT_EQ(cluster.job({second}).wait, Wait::dependency);
    cluster.end(task(first, 1));
    EXPECT_EQ(cluster.job({second}).job.state, JobState::running);
}

TEST(Dependencies, RefuseARequeueThatClosesACircle) {
    PretendCluster cluster;
    const JobId first = cluster.add(held());
    const JobId second = cluster.add(waiting_for({.job = {first}}));
    cluster.order(Verb::cancel, {{second}});
    cluster.change({first}, {.dependency = Dependency::of({.job = {second}})});

    const auto error = cluster.order(Verb::requeue, {{second}}).at(0).error;
    EXPECT_EQ(error.value_or(Error{}).code, Code::bad_dependency);

    cluster.order(Verb::cancel, {{first}});
    const auto both = cluster.order(Verb::requeue, {{first}, {second}});
    EXPECT_FALSE(both.at(0).error);
    EXPECT_TRUE(both.at(1).error);
}

TEST(Dependencies, RefuseACircleThroughASingleton) {
    PretendCluster cluster;
    const auto code_of = [&](JobId id, const JobChange& change) {
        return refusal_of([&] { cluster.change({id}, change); }).code;
    };
    const JobId first = cluster.add(named("a", held()));
    const JobId second = cluster.add(named("a", singleton()));
    const JobChange wait_for_second{.dependency = Dependency::of({.job = {second}})};
    EXPECT_EQ(code_of(first, wait_for_second), Code::bad_dependency);

    cluster.change({first}, {.name = "b"});
    cluster.order(Verb::requeue_held, {{second}});
    cluster.change({first}, wait_for_second);
    EXPECT_EQ(code_of(first, {.name = "a"}), Code::bad_dependency);
    EXPECT_EQ(code_of(second, {.name = "b"}), Code::bad_dependency);

    cluster.order(Verb::cancel, {{first}});
    cluster.change({second}, {.name = "b"});
    EXPECT_TRUE(cluster.order(Verb::requeue, {{first}}).at(0).error);
}

TEST(Dependencies, RefuseASingletonThatIsToComeBeforeItsNamesake) {
    PretendCluster cluster;
    JobSpec later = asking(0);
    later.dependency.operands = {
        Dependency::of({.milestone = Milestone::appointed, .at_least = 1})};
    const JobId first = cluster.add(later);
    JobSpec spec = singleton();
    spec.precedes = {{.job = {first}}};

    EXPECT_EQ(refusal_of([&] { cluster.add(spec); }).code, Code::bad_dependency);
    EXPECT_NO_THROW(cluster.add(named("other", spec)));
}

// `levels` brackets, each opened after `opening(level)`.
JobSpec nested(int levels, const std::function<std::string(int)>& opening) {
    std::string text;
    for (int level = 0; level < levels; ++level) text += opening(level) + "(";
    text += "exit(job,!=3) && done(job[1])" + std::string(static_cast<std::size_t>(levels), ')');
    return dialect_tests::draft_of(Dialect::lsf, formatted("#BSUB -J deep\n#BSUB -w '{}'", text))
        .spec;
}

TEST(Dependencies, NestAsDeepAsTheManualSays) {
    PretendCluster cluster;
    cluster.add(array_spec("1-2", true));
    const auto one_operator = [](int level) -> std::string {
        return level % 2 == 0 ? "done(1) && " : "done(1) || ";
    };
    const auto two_operators = [](int level) -> std::string {
        return level == 0 ? "done(1) || " : "done(1) && !";
    };

    for (const JobSpec& spec : {nested(32, one_operator), nested(24, two_operators)}) {
        const JobId id = cluster.add(
            std::get<SubmitRequest>(decode<Request>(encode(Request(SubmitRequest{.spec = spec}))))
                .spec);
        cluster.restart();
        const JobView view = cluster.job({id});
        EXPECT_NO_THROW(decode<Reply>(encode(Reply(JobPage{{view}}))));
        EXPECT_NO_THROW(decode<Order>(encode(Order(Launch{.view = view}))));
    }
    EXPECT_EQ(refusal_of([&] { nested(33, one_operator); }).code, Code::bad_value);
    EXPECT_EQ(refusal_of([&] { nested(25, two_operators); }).code, Code::bad_value);
}

Condition any_condition(JobId target) {
    Condition condition{.milestone = static_cast<Milestone>(any(0, 7)), .job = {target}};
    if (any(0, 2) == 0) condition.job.tasks = IndexSet::of({any(1, 2), any(3, 6)});
    if (any(0, 2) == 0) condition.at_least = any(0, 6);
    if (any(0, 4) == 0) condition.at_most = any(0, 6);
    if (any(0, 4) == 0) condition.least_code = 2;
    return condition;
}

// Why each job waits, which a restart works out from the ledger alone.
std::string verdicts_in(PretendCluster& cluster) {
    std::string text;
    for (const JobView& view : list_jobs(cluster.state(), {})) {
        text += formatted("{} {}", view.job.ref().text(), view.wait == Wait::dependency_never);
        for (const Truth verdict : view.verdicts) text += std::to_string(static_cast<int>(verdict));
        const auto free = cluster.state().entry(view.job.submission).free_tasks(view.job);
        for (const int index : free.value_or(IndexSet{}).list()) text += formatted(" {}", index);
        text += "\n";
    }
    return text;
}

TEST(Dependencies, KeepTheVerdictsThatCountingAfreshWouldGive) {
    EXPECT_TRUE(rc::check([] {
        PretendCluster cluster;
        JobSpec target = array_spec("1-6");
        target.array_limit = 2;
        const JobId array = cluster.add(target);

        for (int left = any(1, 12); left > 0; --left) {
            const int kind = any(0, 5);
            const std::set<JobId>& running = cluster.state().on_nodes();
            if (kind == 0) {
                JobSpec spec = held();
                spec.dependency = {.junction = static_cast<Junction>(any(0, 2)),
                                   .operands = {Dependency::of(any_condition(array)),
                                                Dependency::of(any_condition(array))}};
                cluster.add(spec);
            } else if (kind == 1) {
                Condition condition = any_condition(array);
                condition.pairwise = true;
                cluster.add(waiting_for(condition, array_spec("2-7", true)));
            } else if (kind <= 3 && !running.empty()) {
                cluster.end(cluster.state().job(*running.begin()).ref(), any(0, 2));
            } else {
                constexpr std::array kVerbs{Verb::cancel, Verb::hold, Verb::release, Verb::requeue};
                cluster.order(
                    *rc::gen::elementOf(kVerbs),
                    {{array, IndexSet::of({any(1, 3), any(4, 6)})}, task(array, any(1, 6))});
            }
        }

        const std::string before = verdicts_in(cluster);
        cluster.restart();
        RC_ASSERT(verdicts_in(cluster) == before);
    }));
}

}  // namespace
}  // namespace berth::controller::dependency_tests
