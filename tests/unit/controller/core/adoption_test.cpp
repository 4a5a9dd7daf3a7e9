#include "controller/core/adoption.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include "controller/core/attempts.h"
#include "os/files.h"
#include "pretend_cluster.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

using std::chrono::hours;

// A controller that can be backed up and restored, and nodes that keep their spools meanwhile. Each
// node has 8 CPUs and 4 GPUs.
class RestoredCluster : public testing::Test {
protected:
    struct Spooled {
        LaunchRecord record;
        Report report;
    };

    void TearDown() override {
        state.reset();
        store.reset();
        remove_tree(folder_);
    }

    void start(int nodes, const std::string& policy = {}) {
        make_folders(folder_);
        site_ = parse_site(formatted("{}\n[[nodes]]\nnames = \"n[1-{}]\"\n", policy, nodes), "",
                           "host");
        store = std::make_unique<Store>(":memory:");
        state = std::make_unique<State>(site_, *store, 0);
        for (const DeclaredNode& node : site_.nodes) connect(node.name);
    }

    void back_up() {
        store->snapshot(folder_ + "/backup");
        backed_up_ = now;
    }

    // No node is connected afterwards.
    void restore() {
        state.reset();
        store = std::make_unique<Store>(folder_ + "/backup");
        prepare_restored_state(*store, {.backed_up = backed_up_, .now = now});
        restart();
    }

    void restart() {
        store->commit();
        state = std::make_unique<State>(site_, *store, 0);
        state->follow_clock({.boot_id = "boot", .booted = kNoon}, now);
    }

    void greet(const std::string& node, int generation = kAgentGeneration) {
        Hello hello{.node = node,
                    .spool = "spool",
                    .hardware = node_with(node, 8, 4).hardware,
                    .generation = generation};
        for (auto& [id, spooled] : spools[node]) {
            spooled.report.sent = now;
            hello.attempts.push_back(spooled.report);
        }
        node_joined(*state, hello, now);
    }

    void connect(const std::string& node, int generation = kAgentGeneration) {
        greet(node, generation);
        settle();
    }

    JobId add(JobSpec spec) {
        const SubmitRequest request{.spec = std::move(spec), .payload = {.script = "true"}};
        const JobId id = submit(*state, PretendCluster::user(), request, now).id;
        settle();
        return id;
    }

    std::optional<Error> order(Verb verb, const JobRef& ref) {
        Caller root{.user = {.name = "root"}};
        const ActReply reply = act(*state, root, {.verb = verb, .filter = {.jobs = {ref}}}, now);
        settle();
        return reply.results.at(0).error;
    }

    void declare_dead(const std::string& node) {
        node_left(*state, node);
        operate_on_nodes(*state, {.operation = Operation::declare_dead, .nodes = {node}}, "root",
                         now);
        settle();
    }

    // The controller hears of it only if the node is connected.
    void end_on(const std::string& node, JobId id, Outcome outcome = {}) {
        Report& report = spooled_on(node, id).report;
        outcome.at = now;
        report.outcome = outcome;
        send(node, report);
        settle();
    }

    Spooled& spooled_on(const std::string& node, JobId id) {
        return spools.at(node).lower_bound({.job = id})->second;
    }

    Job job(const JobRef& ref) { return list_jobs(*state, {.jobs = {ref}}).at(0).job; }

    Charge total_bill() {
        Charge total;
        for (const Charge& charge : store->charges(Instant{}, now + hours{48})) {
            total.gpu_hours += charge.gpu_hours;
            total.jobs += charge.jobs;
        }
        return total;
    }

    Strings texts_of(Event::Kind kind) {
        Strings texts;
        for (const Event& event : store->events({}, 0).events) {
            if (event.kind == kind) texts.push_back(event.text);
        }
        return texts;
    }

    void settle() {
        for (bool is_busy = true; is_busy;) {
            state->check_invariants();
            dispatch(*state, now);
            const Orders orders = state->take_effects().orders;
            for (const auto& [node, order] : orders) obey(node, order);
            is_busy = !orders.empty() || has_work(*state);
        }
        store->commit();
    }

    Instant now = kNoon;
    std::unique_ptr<Store> store;
    std::unique_ptr<State> state;
    std::map<std::string, std::map<AttemptId, Spooled>> spools;
    std::vector<AttemptId> stopped;
    int launches = 0;
    bool are_records_genuine = true;

private:
    void send(const std::string& node, Report report) {
        report.sent = now;
        if (state->spool_of(node) != nullptr) node_reported(*state, node, report, now);
        state->check_invariants();
    }

    void obey(const std::string& node, const Order& order) {
        if (state->spool_of(node) == nullptr) return;
        std::map<AttemptId, Spooled>& spool = spools[node];
        if (const auto* launch = std::get_if<Launch>(&order)) {
            ++launches;
            const AttemptId id = attempt_of(launch->view.job);
            const JobView launched = present(with_allocation(*state, launch->view));
            spool[id] = {.record = {.job = launch_record_of(*state, launched)},
                         .report = {.attempt = id, .ready = true}};
            if (launch->part >= kMostRecordKeepers)
                spool[id].record = {.keepers = record_keepers_of(launched.job.attempt.allocation)};
            send(node, spool[id].report);
        } else if (const auto* stop = std::get_if<Stop>(&order)) {
            if (!spool.contains(stop->attempt)) return;
            Report& report = spool.at(stop->attempt).report;
            if (!report.outcome) stopped.push_back(stop->attempt);
            report.outcome = report.outcome.value_or(Outcome{.cause = Cause::cancelled, .at = now});
            send(node, report);
        } else if (const auto* find = std::get_if<FindRecord>(&order)) {
            RecordFound answer{spool.at(find->attempt).record, spool.at(find->attempt).report};
            node_found_record(*state, node, answer, are_records_genuine, now);
            state->check_invariants();
        } else if (const auto* forget = std::get_if<Forget>(&order)) {
            spool.erase(forget->attempt);
        }
    }

    std::string folder_ = formatted("{}berth-adoption-{}", testing::TempDir(), getpid());
    Site site_;
    Instant backed_up_;
};

JobSpec on_gpus(int gpus, std::string_view indices = {}) {
    JobSpec spec = asking(gpus);
    if (!indices.empty()) spec.array = IndexSet::parse(indices);
    return spec;
}

JobSpec on_nodes(int count) {
    JobSpec spec = asking(4);
    spec.resources.chunks.at(0).count = count;
    return spec;
}

JobSpec retried() {
    JobSpec spec = asking(4);
    spec.requeue = true;
    spec.requeue_codes = {9};
    return spec;
}

TEST_F(RestoredCluster, ANewerJobKeepsItsGpusAndIsBilledOnceForItsWholeRun) {
    start(1);
    back_up();
    const JobId id = add(on_gpus(4));
    now += hours{1};
    restore();

    const JobId next = add(on_gpus(4));
    greet("n1");
    dispatch(*state, now);
    EXPECT_EQ(job({next}).state, JobState::pending);
    settle();
    EXPECT_TRUE(job({id}).is_open());
    EXPECT_EQ(job({next}).state, JobState::pending);

    restart();
    connect("n1");
    now += hours{1};
    end_on("n1", id);
    EXPECT_EQ(job({id}).state, JobState::completed);
    EXPECT_EQ(job({next}).state, JobState::running);
    EXPECT_DOUBLE_EQ(total_bill().gpu_hours, 8);
    EXPECT_EQ(total_bill().jobs, 1);
    EXPECT_EQ(texts_of(Event::Kind::adopted).size(), 1U);
    EXPECT_TRUE(stopped.empty());
}

TEST_F(RestoredCluster, AWideJobsOtherNodesWaitForOneThatKeepsItsRecord) {
    start(10);
    back_up();
    const JobId id = add(on_nodes(10));
    now += hours{1};
    restore();

    for (int number = 1; number <= 8; ++number)
        node_silent(*state, formatted("n{}", number), hours{1}, now);
    connect("n9");
    connect("n10");
    const JobId next = add(on_gpus(4));
    EXPECT_EQ(job({next}).state, JobState::pending);

    connect("n8");
    EXPECT_EQ(job({id}).state, JobState::running);
    EXPECT_EQ(job({id}).attempt.parts.at(9).stage, Stage::ready);
    EXPECT_TRUE(stopped.empty());
    EXPECT_TRUE(state->record_waits().empty());
    EXPECT_TRUE(texts_of(Event::Kind::not_adopted).empty());
}

TEST_F(RestoredCluster, AWideJobIsStoppedOnceNoKeeperOfItsRecordIsLeft) {
    start(9);
    back_up();
    add(on_nodes(9));
    restore();
    connect("n9");

    spools.erase("n1");
    connect("n1");
    for (int number = 2; number < 8; ++number)
        node_silent(*state, formatted("n{}", number), hours{1}, now);
    settle();
    EXPECT_TRUE(stopped.empty());

    node_silent(*state, "n8", hours{1}, now);
    settle();
    EXPECT_EQ(stopped.size(), 1U);
    EXPECT_EQ(texts_of(Event::Kind::not_adopted),
              Strings{"it started after the backup, and is being stopped: it has not been adopted "
                      "from n[1-8]"});
    EXPECT_FALSE(state->find_node("n9")->has_strays);
}

TEST_F(RestoredCluster, AWideJobIsStoppedIfNoKeeperOfItsRecordIsBackInAnHour) {
    start(9);
    back_up();
    add(on_nodes(9));
    restore();
    for (int number = 1; number <= 8; ++number)
        node_silent(*state, formatted("n{}", number), hours{1}, now);

    now += std::chrono::minutes{59};
    connect("n9");
    EXPECT_TRUE(stopped.empty());
    now += std::chrono::minutes{1};
    settle();
    EXPECT_EQ(stopped.size(), 1U);
}

TEST_F(RestoredCluster, AJobThatWasPendingRunsOnAndFreesItsDependents) {
    start(1);
    const JobId first = add(on_gpus(4));
    const JobId second = add(on_gpus(4));
    now += hours{1};
    back_up();
    end_on("n1", first);
    now += hours{5};
    restore();
    const JobId third = add(waiting_for({.job = {second}}));

    connect("n1");
    EXPECT_EQ(job({first}).state, JobState::node_failed);
    EXPECT_DOUBLE_EQ(total_bill().gpu_hours, 4);  // up to the backup
    EXPECT_EQ(job({second}).state, JobState::running);
    EXPECT_FALSE(job({second}).held);

    end_on("n1", second);
    EXPECT_EQ(job({third}).state, JobState::running);
    // Its script is in the backup.
    EXPECT_FALSE(order(Verb::requeue, {second}));
    EXPECT_GT(job({second}).attempt.number, 1000);
}

TEST_F(RestoredCluster, AJobThatEndedMeanwhileIsRecordedAndBilledOnce) {
    start(1);
    back_up();
    const JobId id = add(on_gpus(2));
    now += hours{1};
    restore();
    end_on("n1", id, {.status = {3}});
    now += hours{7};

    const auto before_forget = spools;
    connect("n1");
    spools = before_forget;
    connect("n1");
    EXPECT_EQ(exit_code_of(job({id})), 3);
    EXPECT_DOUBLE_EQ(total_bill().gpu_hours, 2);
    EXPECT_EQ(launches, 1);
    EXPECT_TRUE(spools.at("n1").empty());
}

TEST_F(RestoredCluster, ALaterAttemptTakesOverAndTheRunsBetweenAreBilled) {
    start(1);
    const JobId id = add(retried());
    now += hours{1};
    back_up();
    for (int run = 0; run < 2; ++run) {
        now += hours{1};
        end_on("n1", id, {.status = {9}});
    }
    now += hours{1};
    restore();

    connect("n1");
    EXPECT_EQ(job({id}).attempt.number, 3);
    EXPECT_TRUE(texts_of(Event::Kind::ended).empty());
    end_on("n1", id);
    EXPECT_DOUBLE_EQ(total_bill().gpu_hours, 16);
    EXPECT_EQ(total_bill().jobs, 1);
}

// Attempt 1 runs on n1, which is declared dead after the backup. Attempt 2 then runs on n2.
class MovedJob : public RestoredCluster,
                 public testing::WithParamInterface<std::tuple<Strings, bool>> {};

TEST_P(MovedJob, OnlyTheLaterAttemptGoesOn) {
    const auto& [order_of_nodes, has_rebooted] = GetParam();
    start(2);
    const JobId id = add(retried());
    now += hours{1};
    back_up();
    now += hours{1};
    declare_dead("n1");
    if (has_rebooted) spools.at("n1").clear();
    now += hours{1};
    restore();

    for (const std::string& node : order_of_nodes) connect(node);
    EXPECT_EQ(stopped.size(), has_rebooted ? 0U : 1U);
    EXPECT_TRUE(spools.at("n1").empty());
    EXPECT_TRUE(state->find_node("n1")->takes_jobs());
    end_on("n2", id);
    EXPECT_EQ(job({id}).state, JobState::completed);
    EXPECT_DOUBLE_EQ(total_bill().gpu_hours, 12);
    EXPECT_EQ(total_bill().jobs, 1);
}

INSTANTIATE_TEST_SUITE_P(InEitherOrder, MovedJob,
                         testing::Combine(testing::Values(Strings{"n1", "n2"}, Strings{"n2", "n1"}),
                                          testing::Bool()));

// Each node runs one task. The array is in the backup, or is not.
class AdoptedArray : public RestoredCluster,
                     public testing::WithParamInterface<std::tuple<Strings, bool>> {};

TEST_P(AdoptedArray, TasksKeepTheIdsThatTheirNodesKnow) {
    const auto& [order_of_nodes, is_in_backup] = GetParam();
    start(3);
    JobSpec spec = on_gpus(4, "1-4");
    spec.hold = true;
    if (!is_in_backup) back_up();
    const JobId array = add(spec);
    if (is_in_backup) back_up();
    order(Verb::release, {array});
    end_on("n1", job(task(array, 1)).id);
    std::map<int, JobId> ids;
    for (const int index : {2, 3, 4}) ids[index] = job(task(array, index)).id;
    restore();

    for (const std::string& node : order_of_nodes) connect(node);
    restart();
    for (const std::string& node : order_of_nodes) connect(node);
    for (const auto& [index, id] : ids) {
        EXPECT_EQ(job(task(array, index)).id, id);
        EXPECT_EQ(job(task(array, index)).state, JobState::running);
    }
    const Job lost = job(task(array, 1));
    EXPECT_EQ(lost.state, is_in_backup ? JobState::pending : JobState::cancelled);
    EXPECT_TRUE(lost.held || lost.finished());
    EXPECT_EQ(launches, 4);
    EXPECT_TRUE(stopped.empty());
}

INSTANTIATE_TEST_SUITE_P(InEitherOrder, AdoptedArray,
                         testing::Combine(testing::Values(Strings{"n1", "n2", "n3"},
                                                          Strings{"n3", "n2", "n1"}),
                                          testing::Bool()));

TEST_F(RestoredCluster, ATaskThatWasGivenANewIdMeanwhileGetsItsOwnBack) {
    start(2);
    back_up();
    const JobId array = add(on_gpus(4, "1-2"));
    restore();

    connect("n2");  // which has the last task, under the array's id
    connect("n1");
    EXPECT_EQ(store->family(array).size(), 2U);
    EXPECT_EQ(state->entry(array).tally.running, 2);
}

TEST_F(RestoredCluster, OneNodesRecordHoldsTheGpusOfAllTheJobsNodes) {
    start(2);
    add(on_gpus(4));
    const JobId earlier = add(on_gpus(4));
    back_up();
    order(Verb::cancel, {earlier - 1});
    order(Verb::cancel, {earlier});
    const JobId id = add(on_nodes(2));
    stopped.clear();
    restore();

    connect("n2");
    EXPECT_EQ(state->view(job({id})).wait, Wait::out_of_contact);
    const JobId next = add(on_gpus(1));
    connect("n1");
    EXPECT_TRUE(job({id}).is_open());
    EXPECT_EQ(job({next}).state, JobState::pending);
    EXPECT_TRUE(stopped.empty());

    order(Verb::cancel, {id});
    EXPECT_EQ(stopped.size(), 2U);
    EXPECT_EQ(job({id}).state, JobState::cancelled);
}

TEST_F(RestoredCluster, NodesThatAnswerTogetherAdoptTheJobOnce) {
    start(2);
    back_up();
    const JobId id = add(on_nodes(2));
    restore();

    greet("n1");
    connect("n2");
    EXPECT_TRUE(job({id}).is_open());
    EXPECT_EQ(texts_of(Event::Kind::adopted).size(), 1U);
    EXPECT_FALSE(state->find_node("n2")->has_strays);
}

TEST_F(RestoredCluster, AJobWithAPartMissingIsEndedAndNeverRunAgain) {
    start(2);
    back_up();
    const JobId id = add(on_nodes(2));
    spools.at("n1").clear();
    restore();

    connect("n1");
    connect("n2");
    EXPECT_EQ(job({id}).state, JobState::node_failed);
    EXPECT_EQ(launches, 2);
}

TEST_F(RestoredCluster, AnAttemptThatWasGivenUpIsNotAdopted) {
    start(1);
    back_up();
    const JobId id = add(on_gpus(1));
    restore();
    connect("n1");
    declare_dead("n1");

    connect("n1");
    EXPECT_EQ(job({id}).state, JobState::node_failed);
    EXPECT_EQ(stopped.size(), 1U);
    EXPECT_EQ(texts_of(Event::Kind::adopted).size(), 1U);
}

TEST_F(RestoredCluster, AJobThatTheHistoryHasDroppedDoesNotComeBack) {
    start(1, "history = \"1h\"");
    back_up();
    const JobId id = add(on_gpus(1));
    const auto kept = spools;
    restore();
    connect("n1");
    end_on("n1", id);
    now += hours{2};
    store->forget_finished(now - hours{1}, 0, {});

    spools = kept;
    connect("n1");
    EXPECT_FALSE(store->job(id));
    EXPECT_EQ(stopped.size(), 1U);
}

TEST_F(RestoredCluster, ACancellationOrANewStartSinceTheRestoreStands) {
    start(2);
    JobSpec spec = on_gpus(1);
    spec.hold = true;
    const JobId cancelled = add(spec);
    const JobId released = add(spec);
    back_up();
    for (const JobId id : {cancelled, released}) order(Verb::release, {id});
    now += hours{1};
    restore();

    connect("n2");
    order(Verb::cancel, {cancelled});
    order(Verb::release, {released});
    connect("n1");
    EXPECT_EQ(stopped.size(), 2U);
    EXPECT_EQ(job({cancelled}).state, JobState::cancelled);
    EXPECT_DOUBLE_EQ(total_bill().gpu_hours, 1);
    EXPECT_EQ(nodes_of(job({released}).attempt.allocation), Strings{"n2"});
    EXPECT_EQ(
        texts_of(Event::Kind::not_adopted),
        Strings{"it started after the backup, and is being stopped: it has been started again"});
}

TEST_F(RestoredCluster, ARunThatWasGivenUpAfterTheRestoreIsNotCalledLost) {
    start(2);
    JobSpec spec = retried();
    spec.hold = true;
    const JobId id = add(spec);
    back_up();
    restore();
    connect("n1");
    order(Verb::release, {id});

    connect("n2");
    declare_dead("n1");
    connect("n1");
    EXPECT_EQ(nodes_of(job({id}).attempt.allocation), Strings{"n2"});
    EXPECT_EQ(stopped.size(), 1U);
    EXPECT_EQ(texts_of(Event::Kind::not_adopted), Strings{});
}

TEST_F(RestoredCluster, AJobWithNoScriptCannotRunAgain) {
    start(1);
    back_up();
    const JobId id = add(retried());
    restore();
    connect("n1");

    EXPECT_EQ(order(Verb::requeue, {id}).value_or(Error{}).code, Code::unsupported);
    EXPECT_THROW(payload_for(*state, PretendCluster::user(), {id}), Failure);
    end_on("n1", id, {.status = {9}});
    EXPECT_EQ(job({id}).state, JobState::failed);
    EXPECT_TRUE(order(Verb::requeue, {id}));
    EXPECT_EQ(launches, 1);
}

TEST_F(RestoredCluster, WhatWasChangedWhileTheJobRanIsKept) {
    start(1);
    back_up();
    const JobId id = add(on_gpus(1));
    spooled_on("n1", id).report.adjustment = {.time_limit = hours{9}, .suspended = true};
    restore();
    connect("n1");

    EXPECT_EQ(state->spec_of(state->job(id)).time_limit, hours{9});
    EXPECT_TRUE(job({id}).is_suspended());
}

TEST_F(RestoredCluster, AJobWithNoGoodRecordIsStoppedAndLeavesAnEvent) {
    start(4);
    back_up();
    const JobId array = add(on_gpus(4, "1-4"));
    spools.at("n2").begin()->second.record = {};
    spools.at("n3").begin()->second.record = spools.at("n1").begin()->second.record;
    restore();

    connect("n1", kGenerationWithSnapshots);
    connect("n2");
    connect("n3");
    are_records_genuine = false;
    connect("n4");
    EXPECT_EQ(stopped.size(), 4U);
    EXPECT_FALSE(store->job(array));
    const Strings texts = texts_of(Event::Kind::not_adopted);
    ASSERT_EQ(texts.size(), 4U);
    EXPECT_TRUE(contains(texts[0], "n1 has an older berth"));
    EXPECT_TRUE(contains(texts[1], "n2 has no record"));
    EXPECT_TRUE(contains(texts[2], "another launch"));
    EXPECT_TRUE(contains(texts[3], "has not signed"));
    for (const Node& node : state->nodes()) EXPECT_TRUE(node.takes_jobs());
}

TEST_F(RestoredCluster, TheEpochPassesAnyThatAnAgentHasSeen) {
    start(1);
    back_up();
    restore();
    const std::int64_t seconds = std::chrono::floor<Seconds>(now.time_since_epoch()).count();
    EXPECT_EQ(state->epoch(), seconds);

    prepare_restored_state(*store, {.now = now - hours{1}});
    EXPECT_EQ(store->commitments().epoch, seconds + 1);
}

}  // namespace
}  // namespace berth::controller
