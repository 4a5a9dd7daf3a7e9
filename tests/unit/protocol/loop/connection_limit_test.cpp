#include "protocol/loop/connection_limit.h"

#include <set>

#include "manual_loop.h"

namespace berth {
namespace {

struct ConnectionLimitTest : testing::Test {
    std::shared_ptr<RecordingLink> connect(uid_t user) {
        auto link = std::make_shared<RecordingLink>();
        limit.note_activity(link, user);
        return link;
    }

    std::set<LinkPtr> busy;
    ConnectionLimit limit{3,
                          {.is_busy = [this](const LinkPtr& link) { return busy.contains(link); },
                           .on_closed = [](const LinkPtr&) {}}};
};

TEST_F(ConnectionLimitTest, ClosesTheQuietestLinkOfTheUserWithTheMost) {
    const auto modest = connect(1);
    const auto lively = connect(2);
    const auto quiet = connect(2);
    limit.note_activity(lively, 2);
    const auto newcomer = connect(3);
    EXPECT_TRUE(quiet->is_closed);
    EXPECT_EQ(quiet->sent.size(), 1U);
    EXPECT_FALSE(modest->is_closed || lively->is_closed || newcomer->is_closed);
}

TEST_F(ConnectionLimitTest, NeverTellsABusyLinkThatItsRequestHadNoEffect) {
    const auto first = connect(1);
    busy = {first, connect(1), connect(1)};
    EXPECT_FALSE(connect(1)->is_closed);
    EXPECT_TRUE(first->is_closed);
    EXPECT_TRUE(first->sent.empty());
}

}  // namespace
}  // namespace berth
