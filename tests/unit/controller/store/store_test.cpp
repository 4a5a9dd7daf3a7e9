#include "controller/store/store.h"

#include "controller/store/migrations.h"
#include "support.h"

namespace berth {
namespace {

std::vector<std::string_view> with_step(std::string_view step) {
    std::vector steps(migrations().begin(), migrations().end());
    steps.push_back(step);
    return steps;
}

TEST(Tokens, AreFoundAsOfTheLastWriteOrRollback) {
    Store store(":memory:");
    store.put(std::vector<Token>{{.id = "kept", .digest = "a"}});
    store.commit();
    EXPECT_EQ(store.token("a").value_or(Token{}).id, "kept");

    store.put(std::vector<Token>{{.id = "undone", .digest = "b"}});
    EXPECT_FALSE(store.token("a"));
    EXPECT_TRUE(store.token("b"));

    store.roll_back();
    EXPECT_TRUE(store.token("a"));
    EXPECT_FALSE(store.token("b"));
}

TEST(Migrations, TakeOnlyTheMissingStepsAndKeepTheRows) {
    Database database(":memory:");
    migrate(database, migrations());
    database.run("INSERT INTO nodes VALUES ('n1', '')");
    const auto newer = with_step("ALTER TABLE nodes ADD rack DEFAULT 4");
    migrate(database, newer);
    migrate(database, newer);
    EXPECT_EQ(database.number("SELECT rack FROM nodes"), 4);
    EXPECT_EQ(refusal_of([&] { migrate(database, migrations()); }).code, Code::bad_state);
}

TEST(Migrations, LeaveNoHalfOfAStepThatFails) {
    Database database(":memory:");
    refusal_of([&] { migrate(database, with_step("DROP TABLE nodes; NONSENSE")); });
    database.run("ROLLBACK");  // as closing it does
    EXPECT_EQ(database.number("PRAGMA user_version"), std::ssize(migrations()));
    EXPECT_EQ(database.number("SELECT count(*) FROM nodes"), 0);
}

TEST(Migrations, RefuseAnotherProgramsDatabase) {
    Database database(":memory:");
    database.run("CREATE TABLE photos (name)");
    EXPECT_EQ(refusal_of([&] { migrate(database, migrations()); }).code, Code::bad_state);
}

TEST(Stores, KeepOnlyWhatWasCommitted) {
    Store store(":memory:");
    for (const JobId id : {1, 2}) {
        store.add({.id = id}, {"script", {{"ID", std::to_string(id)}}}, "");
        store.put(Job{.id = id, .submission = id});
        id == 1 ? store.commit() : store.roll_back();
    }
    EXPECT_EQ(store.last_id(), 1);
    EXPECT_EQ(store.unfinished().size(), 1U);
    EXPECT_EQ(store.payload(1).environment.at("ID"), "1");
}

TEST(Stores, FindNamesAsTextAndByPrefix) {
    Store store(":memory:");
    JobId id = 0;
    for (const char* name : {"a%", "ab", "' OR 1 --", "b"}) {
        store.add({.id = ++id, .spec = {.name = name}}, {}, "");
        store.put(Job{.id = id, .submission = id});
    }
    EXPECT_EQ(store.named(0, "a%", kNoon), std::vector<JobId>{1});
    EXPECT_EQ(store.named(0, "a*", kNoon), (std::vector<JobId>{1, 2}));
    EXPECT_EQ(store.named(0, "' OR 1 --", kNoon), std::vector<JobId>{3});
}

}  // namespace
}  // namespace berth
