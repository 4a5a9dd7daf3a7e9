#include "name_service/name_cache.h"

#include "manual_loop.h"

namespace berth {
namespace {

struct NameCacheTest : testing::Test {
    void learn(const std::string& name) {
        service.answer_all({.result = NameAnswer::Result::complete, .exists = true, .name = name});
    }

    ManualLoop loop;
    ManualNameService service;
    NameCache cache{service, loop};
    NameCache::Questions about_ada{NameQuestion::of_uid(1000)};
};

TEST_F(NameCacheTest, AsksOnceHoweverManyWait) {
    EXPECT_FALSE(cache.is_ready(about_ada));
    EXPECT_FALSE(cache.is_ready(about_ada));
    EXPECT_EQ(service.unanswered.size(), 1U);
    learn("ada");
    EXPECT_TRUE(cache.is_ready(about_ada));
    EXPECT_TRUE(service.unanswered.empty());
}

TEST_F(NameCacheTest, WaitsOnlyAMomentForAnOldAnswerToBeRenewed) {
    cache.is_ready(about_ada);
    learn("ada");
    loop.pass(std::chrono::hours{24});
    EXPECT_FALSE(cache.is_ready(about_ada));
    loop.pass(Millis{250});
    EXPECT_TRUE(cache.is_ready(about_ada));
    learn("renamed");
    EXPECT_EQ(cache.find(about_ada[0])->name, "renamed");
}

TEST_F(NameCacheTest, KeepsItsAnswerThroughEitherKindOfOutage) {
    cache.is_ready(about_ada);
    learn("ada");
    for (const auto result : {NameAnswer::Result::failed, NameAnswer::Result::source_down}) {
        loop.pass(Seconds{60});
        cache.is_ready(about_ada);
        service.answer_all({.result = result, .problem = "an outage"});
        EXPECT_TRUE(cache.is_ready(about_ada));
        EXPECT_EQ(cache.find(about_ada[0])->name, "ada");
    }
}

TEST_F(NameCacheTest, GivesUpOnSilenceWithoutInventingAnAnswer) {
    std::optional<Error> reason;
    cache.await(about_ada, [&](std::optional<Error> error) { reason = std::move(error); });
    loop.pass(Seconds{19});
    EXPECT_FALSE(reason);
    loop.pass(Seconds{2});
    EXPECT_EQ(reason.value_or(Error{}).code, Code::unreachable);
    EXPECT_EQ(cache.find(about_ada[0]), nullptr);
}

}  // namespace
}  // namespace berth
