#include "controller/server/request_queue.h"

#include "manual_loop.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/replies.h"

namespace berth::controller {
namespace {

struct RequestQueueTest : testing::Test {
    // Serving it takes `cost`, and adds `mark` to `served`.
    std::shared_ptr<RecordingLink> ask(uid_t user, char mark, Millis cost,
                                       Pace pace = Pace::ordinary, bool is_new_command = true) {
        const auto link = std::make_shared<RecordingLink>();
        const OpenRequestPtr request = queue.open({.link = link,
                                                   .user = {.uid = user},
                                                   .pace = pace,
                                                   .understands_delays = is_new_command});
        queue.in_turn(request, [=, this] {
            served += mark;
            loop.time.elapsed += cost;
        });
        return link;
    }

    ManualLoop loop;
    RequestQueue queue{loop};
    std::string served;
};

TEST_F(RequestQueueTest, SlowsNobodyWhileThereIsNothingElseToDo) {
    for (int i = 0; i < 5; ++i) ask(1, 'a', Seconds{60});
    loop.run();
    EXPECT_EQ(served, "aaaaa");
    EXPECT_EQ(loop.time.elapsed, Seconds{300});
}

TEST_F(RequestQueueTest, SharesTimeAndNotTurns) {
    for (int i = 0; i < 3; ++i) ask(1, 'A', Millis{30});
    for (int i = 0; i < 6; ++i) ask(2, 'b', Millis{10});
    loop.run();
    EXPECT_EQ(served, "AbbbAbbbA");
}

TEST_F(RequestQueueTest, LetsOtherEventsInBetweenTurns) {
    for (int i = 0; i < 3; ++i) ask(1, 'a', Millis{5});
    loop.post([this] { served += '.'; });
    loop.run();
    EXPECT_EQ(served, "a.aa");
}

TEST_F(RequestQueueTest, ServesACancellationBeforeItsUsersListingsHoweverManyTheyAre) {
    for (int i = 0; i < 2000; ++i) ask(1, 'a', Millis{1});
    EXPECT_EQ(refusal_of([&] { ask(1, 'a', Millis{1}); }).code, Code::too_often);
    ask(1, '!', Millis{1}, Pace::urgent);
    loop.run();
    EXPECT_EQ(served.find('!'), 0U);
}

TEST_F(RequestQueueTest, DropsTheRequestOfALinkThatHasClosed) {
    queue.forget(ask(1, 'a', Millis{1}));
    loop.run();
    EXPECT_EQ(served, "");
}

TEST_F(RequestQueueTest, TellsWhoeverIsKeptWaitingIfTheyCanUnderstand) {
    ask(1, 'a', Seconds{3});
    const auto told = ask(1, 'a', Seconds{3});
    const auto of_first_release = ask(1, 'a', Seconds{3}, Pace::ordinary, false);
    loop.run_one();
    loop.timers.begin()->second();

    ASSERT_EQ(told->sent.size(), 1U);
    EXPECT_TRUE(std::holds_alternative<Delay>(decode<Reply>(told->sent[0])));
    EXPECT_TRUE(is_delay(told->sent[0]));
    EXPECT_TRUE(of_first_release->sent.empty());
}

}  // namespace
}  // namespace berth::controller
