// Standby and Leadership, over storage that does what the test says.
#include <map>

#include "controller/standby/leadership.h"
#include "controller/standby/standby.h"
#include "manual_loop.h"

namespace berth::controller {
namespace {

struct ScriptedStorage final : SharedStorage {
    bool is_held_by_another = false;
    bool has_lock = false;
    bool is_failing = false;
    LeaderRecord record;
    std::vector<Registration> registered{{.name = "a"}, {.name = "b"}};
    std::map<std::string, ControllerStatus> statuses;

    bool try_lock() override {
        has_lock = !is_held_by_another;
        return has_lock;
    }
    void unlock() override { has_lock = false; }
    LeaderRecord read_record() override {
        if (is_failing) fail(Code::system, "Input/output error");
        return record;
    }
    void write_record(const LeaderRecord& written) override { record = written; }
    void begin_term(const LeaderRecord& written) override { record = written; }
    std::vector<Registration> registrations() override { return registered; }
    void unregister(const std::string& /*name*/) override {}
    std::optional<ControllerStatus> status_of(const std::string& name) override {
        if (!statuses.contains(name)) return std::nullopt;
        return statuses.at(name);
    }
    void write_status(const std::string& name, const ControllerStatus& status) override {
        statuses[name] = status;
    }
};

// The standby is b.
struct StandbyTest : testing::Test {
    void start(std::string failure = {}) {
        standby.emplace(Standby::Start{.name = "b", .term = "2", .failure = std::move(failure)},
                        storage, loop, [this](const LeaderRecord&) { ++terms; });
        loop.run();
    }
    void pass(Millis time, bool is_leader_writing = false) {
        for (Millis passed{0}; passed < time; passed += Millis{100}) {
            if (is_leader_writing) ++storage.statuses["a"].beat;
            loop.pass(Millis{100});
        }
    }

    ScriptedStorage storage;
    ManualLoop loop;
    int terms = 0;
    std::optional<Standby> standby;
};

TEST_F(StandbyTest, LeadsAsSoonAsTheLockIsFree) {
    storage.record = {.term = "1", .name = "a"};
    storage.statuses["a"] = {.is_leading = true};
    storage.is_held_by_another = true;
    start();
    pass(Seconds{60});
    EXPECT_EQ(terms, 0);

    storage.is_held_by_another = false;
    pass(Millis{100});
    EXPECT_EQ(terms, 1);
    EXPECT_TRUE(storage.has_lock);
    EXPECT_EQ(storage.record, (LeaderRecord{.term = "2", .name = "b"}));
}

TEST_F(StandbyTest, NeverLeadsWhileALeaderRunsWhoseLockIsFree) {
    storage.record = {.term = "1", .name = "a"};
    storage.statuses["a"] = {.is_leading = true};
    start();
    pass(Seconds{60}, true);
    EXPECT_EQ(terms, 0);
    EXPECT_FALSE(storage.has_lock);
    EXPECT_EQ(storage.statuses.at("b").problem, locks_do_not_work("a"));

    pass(Seconds{3});
    EXPECT_EQ(terms, 1);
}

TEST_F(StandbyTest, AHostThatHasBeenReplacedNeitherLeadsNorWritesItsSuccessorsStatus) {
    storage.registered = {{.name = "a"}, {.name = "b", .key = "the new host's"}};
    start();
    pass(Seconds{60});
    EXPECT_EQ(terms, 0);
    EXPECT_FALSE(storage.statuses.contains("b"));
}

TEST_F(StandbyTest, LeavesTheLockToAnotherSuccessorForAWhile) {
    storage.record = {.term = "1", .name = "a", .successor = "c"};
    start();
    pass(Seconds{2});
    EXPECT_EQ(terms, 0);
    EXPECT_FALSE(storage.has_lock);

    pass(Seconds{2});
    EXPECT_EQ(terms, 1);
}

TEST_F(StandbyTest, TakesAHandoverAtOnce) {
    storage.record = {.term = "1", .name = "a", .successor = "b"};
    storage.statuses["a"] = {.is_leading = true};
    start();
    EXPECT_EQ(terms, 1);
}

TEST_F(StandbyTest, DoesNotLeadOnceItIsRemoved) {
    storage.registered.pop_back();
    start();
    pass(Seconds{60});
    EXPECT_EQ(terms, 0);
    EXPECT_FALSE(storage.statuses.contains("b"));
}

TEST_F(StandbyTest, LetsTheOthersGoFirstAfterItsOwnTermHasFailed) {
    start("the port is taken");
    pass(Seconds{4});
    EXPECT_EQ(terms, 0);
    EXPECT_EQ(storage.statuses.at("b").problem, "the port is taken");

    pass(Seconds{2});
    EXPECT_EQ(terms, 1);
}

TEST_F(StandbyTest, GivesTheLockBackWhenTheStorageFails) {
    storage.is_failing = true;
    start();
    pass(Seconds{2});
    EXPECT_EQ(terms, 0);
    EXPECT_FALSE(storage.has_lock);

    storage.is_failing = false;
    pass(Seconds{1});
    EXPECT_EQ(terms, 1);
}

struct LeadershipTest : testing::Test {
    LeadershipTest() { storage.record = own; }

    ControllerInfo standby() { return leadership.exchange_status().at(1).info; }

    LeaderRecord own{.term = "1", .name = "a"};
    ScriptedStorage storage;
    ManualClock clock;
    Leadership leadership{own, storage, clock,
                          [](const std::string& reason) { fail(Code::wrong_state, reason); }};
};

TEST_F(LeadershipTest, StepsDownWhenTheStorageRefusesIt) {
    leadership.confirm();
    storage.is_failing = true;
    EXPECT_EQ(refusal_of([&] { leadership.confirm(); }).message,
              "the lock is lost: Input/output error");
}

TEST_F(LeadershipTest, StepsDownForALaterTermOfTheSameHost) {
    storage.record.term = "2";
    EXPECT_EQ(refusal_of([&] { leadership.confirm(); }).code, Code::wrong_state);
}

TEST_F(LeadershipTest, NamesNoSuccessorOnceItIsDeposed) {
    storage.record = {.term = "2", .name = "b"};
    refusal_of([&] { leadership.hand_over("c", "as asked"); });
    EXPECT_EQ(storage.record.successor, "");
}

TEST_F(LeadershipTest, CountsAStandbyAsReadyOnlyWhileItsStatusChanges) {
    storage.statuses["b"] = own_status(7, false, {});
    EXPECT_EQ(standby().state, ControllerState::not_ready);

    ++storage.statuses["b"].beat;
    EXPECT_EQ(standby().state, ControllerState::ready);

    clock.elapsed += Seconds{4};
    EXPECT_EQ(standby().state, ControllerState::not_ready);
}

TEST_F(LeadershipTest, DoesNotCountAStandbyThatCouldNotOpenTheState) {
    standby();
    storage.statuses["b"] = own_status(7, false, {});
    --storage.statuses["b"].format;
    EXPECT_EQ(standby().problem, "its release of berth is too old to open the state");
}

}  // namespace
}  // namespace berth::controller
