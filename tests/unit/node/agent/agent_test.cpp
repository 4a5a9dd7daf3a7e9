#include "node/agent/agent.h"

#include "../../../fixed_gpus.h"
#include "support.h"

namespace berth::node {
namespace {

struct FakeMachine final : Machine {
    Hardware present = node_with("n1", 8, 2).hardware;
    Hardware announced;
    bool disk_full = false;
    std::vector<Launch> started;
    std::vector<Outcome> outcomes;
    std::vector<NodeCheck> checks;
    int sweeps = 0;
    FixedGpus driver;

    Hardware hardware() override { return present; }
    GpuSource& gpus() override { return driver; }
    void send_to_controller(const NodeMessage& message) override {
        if (const auto* hardware = std::get_if<Hardware>(&message)) announced = *hardware;
        const auto* report = std::get_if<Report>(&message);
        if (report != nullptr && report->outcome) outcomes.push_back(*report->outcome);
    }
    void start_supervisor(const Launch& launch) override {
        if (disk_full) fail(Code::disk_full, "the disk is full");
        started.push_back(launch);
    }
    void send_to_supervisor(AttemptId /*attempt*/, const Order& /*order*/) override {}
    bool kill_leftovers(const Report& /*last_known*/) override { return ++sweeps > 0; }
    void discard(AttemptId /*attempt*/) override {}
    LaunchRecord launch_record(AttemptId /*attempt*/) override { return {}; }
    void start_check(const NodeCheck& check) override { checks.push_back(check); }
};

struct AgentTest : testing::Test {
    FakeMachine machine;
    Agent agent{"n1", "spool", machine};
    AttemptId attempt{7, 1};
    Launch launch{
        {{.id = 7,
          .attempt = {.number = 1,
                      .allocation = {{.node = "n1", .gpus = {machine.present.gpus.at(1)}}}}},
         std::make_shared<Submission>()}};
};

TEST_F(AgentTest, StartsARepeatedLaunchOnce) {
    agent.ordered(launch, kNoon);
    agent.ordered(launch, kNoon);
    agent.tick(kNoon);
    EXPECT_EQ(machine.started.size(), 1U);
}

TEST_F(AgentTest, DoesNotStartWhatAnEarlierAgentStarted) {
    agent.adopt(attempt);
    agent.ordered(launch, kNoon);
    EXPECT_TRUE(machine.started.empty());
}

TEST_F(AgentTest, StartsAJobOnlyOnAReadingThatIsNewerThanItsLaunch) {
    machine.driver.is_slow = true;
    machine.driver.read = machine.driver.ask();
    agent.ordered(launch, kNoon);
    agent.gpus_read(kNoon);
    EXPECT_TRUE(machine.started.empty());

    machine.driver.read = machine.driver.asked;
    agent.gpus_read(kNoon);
    EXPECT_EQ(machine.started.size(), 1U);
}

TEST_F(AgentTest, NeverStartsAJobThatWasStoppedWhileItsGpuWasBeingRead) {
    machine.driver.is_slow = true;
    agent.ordered(launch, kNoon);
    agent.ordered(Stop{attempt}, kNoon);
    machine.driver.read = machine.driver.asked;
    agent.gpus_read(kNoon);
    EXPECT_TRUE(machine.started.empty());
    EXPECT_EQ(machine.outcomes.at(0).cause, Cause::declined);
}

TEST_F(AgentTest, TellsOfAGpusFaultBeforeTheEndOfItsJob) {
    agent.ordered(launch, kNoon);
    machine.driver.is_slow = true;
    const Report ended{.attempt = attempt,
                       .outcome = Outcome{.status = {1}},
                       .ready = true,
                       .gpus = {machine.present.gpus.at(1).uuid}};
    agent.supervisor_reported(ended, kNoon);
    agent.supervisor_gone(attempt, ended, kNoon);
    EXPECT_TRUE(machine.outcomes.empty());

    machine.present.gpus.at(1).fault = "it needs a reset";
    machine.driver.read = machine.driver.asked;
    agent.gpus_read(kNoon);
    EXPECT_EQ(machine.announced.gpus.at(1).fault, "it needs a reset");
    ASSERT_EQ(machine.outcomes.size(), 1U);
    EXPECT_EQ(machine.outcomes[0].status.code, 1);
}

TEST_F(AgentTest, FindsTheGpuByItsUuid) {
    machine.present.gpus.at(1).cuda_name = "5";
    agent.ordered(launch, kNoon);
    EXPECT_EQ(machine.started.at(0).view.job.attempt.allocation.at(0).gpus.at(0).cuda_name, "5");
}

TEST_F(AgentTest, DeclinesAGpuThatWasTakenMeanwhile) {
    machine.present.gpus.at(1).occupied = true;
    agent.ordered(launch, kNoon);
    EXPECT_TRUE(machine.started.empty());
    EXPECT_EQ(machine.outcomes.at(0).cause, Cause::declined);
}

TEST_F(AgentTest, GivesAJobBackAndStaysOutUntilItsCheckPasses) {
    machine.disk_full = true;
    agent.ordered(launch, kNoon);
    EXPECT_EQ(machine.outcomes.at(0).cause, Cause::declined);
    EXPECT_EQ(machine.announced.problem, "the disk is full");

    agent.tick(kNoon);
    agent.checked(machine.checks.at(0), "it is still full");
    EXPECT_EQ(machine.announced.problem, "it is still full");
    agent.tick(kNoon);
    agent.checked(machine.checks.at(1), "");
    EXPECT_EQ(machine.announced.problem, "");
}

TEST_F(AgentTest, GivesAJobBackIfTheSupervisorDiedBeforeItsClaim) {
    agent.ordered(launch, kNoon);
    agent.supervisor_gone(attempt, std::nullopt, kNoon);
    EXPECT_EQ(machine.outcomes.at(0).cause, Cause::declined);
    EXPECT_NE(machine.announced.problem, "");
}

TEST_F(AgentTest, NeverTriesAgainAfterAClaim) {
    agent.ordered(launch, kNoon);
    agent.supervisor_gone(attempt, Report{attempt}, kNoon);
    agent.tick(kNoon);
    EXPECT_EQ(machine.started.size(), 1U);
    EXPECT_EQ(machine.sweeps, 1);
    EXPECT_EQ(machine.outcomes.at(0).cause, Cause::lost);
}

}  // namespace
}  // namespace berth::node
