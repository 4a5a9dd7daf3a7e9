#include "controller/server/commit_loop.h"

#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "manual_loop.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

struct MemoryHost final : ControllerHost {
    ManualNameService names;
    Store memory{":memory:"};
    bool is_full = false;
    bool is_unreadable = false;
    int commits = 0;

    std::string name() const override { return "n1"; }
    uid_t owner() const override { return 0; }
    NameService& name_service() override { return names; }
    std::size_t most_descriptors() const override { return 1024; }
    const ClusterAuthority* authority() const override { return nullptr; }
    Leadership* leadership() override { return nullptr; }
    Store& store() override { return memory; }
    void commit() override {
        if (is_full) fail(Code::disk_full, "the disk is full");
        memory.commit();
        ++commits;
    }
    void roll_back() override { memory.roll_back(); }
    void run_submit_hook(HookRun /*run*/) override {}
    void require_room(std::size_t /*bytes*/) override {}
    std::string snapshot_path(bool /*is_scheduled*/) const override { return {}; }
    Site stored_site() const override {
        if (is_unreadable) fail(Code::system, "cannot read the site");
        return detected_site("n1");
    }
    Site parse_site(const std::string& /*text*/, const std::string& /*file*/) const override {
        return stored_site();
    }
    Findings store_site(const std::string& /*text*/, const std::string& /*file*/) override {
        return {};
    }
    Done review_site(const Site& /*site*/) const override { return {}; }
    void write_audit_log(const Strings& /*lines*/) override {}
    void send_mail(const Mail& /*mail*/, const Site& /*site*/) override {}
    void start_backup(const Site& /*site*/, OnBackup /*on_result*/) override {}
    void deliver(const Delivery& /*delivery*/, OnDelivery /*on_result*/) override {}
    void start_user_helper(const LinkPtr& /*link*/, const UserHelperTask& /*task*/) override {}
};

struct CommitLoopTest : testing::Test {
    CommitLoopTest() {
        commits.run([&] {
            node_joined(commits.state(), {"n1", "spool", node_with("n1", 8, 2).hardware}, kNoon);
        });
        loop.run();
        host.commits = 0;
    }

    // Queues a job, owes the link a reply, and then does `after` in the same event.
    std::optional<Error> queue_job(const std::function<void()>& after = [] {}) {
        return commits.run([&] {
            submit(commits.state(), {}, {.spec = asking(1)}, kNoon);
            after();
            commits.reply_after_commit(link, "queued");
        });
    }

    MemoryHost host;
    ManualLoop loop;
    std::shared_ptr<RecordingLink> link = std::make_shared<RecordingLink>();
    std::size_t orders = 0;
    CommitLoop commits{host,
                       loop,
                       {.checks_up_to = 100},
                       {.is_watched = [](const Job&) { return false; },
                        .send_orders = [this](const Orders& sent) { orders += sent.size(); },
                        .send_changes = [](const std::vector<JobView>&) {},
                        .on_rollback = [] {}}};
};

TEST_F(CommitLoopTest, GivesEventsThatArriveTogetherOneCommitAndSendsNothingBeforeIt) {
    queue_job();
    queue_job();
    commits.reply_when_safe(link, "listing");
    EXPECT_TRUE(link->sent.empty());
    EXPECT_EQ(orders, 0);

    loop.run();
    EXPECT_EQ(host.commits, 1);
    EXPECT_EQ(link->sent, (Strings{"queued", "queued", "listing"}));
    EXPECT_EQ(orders, 2);
}

TEST_F(CommitLoopTest, RefusesWhatWasWaitingWhenTheCommitFails) {
    queue_job();
    host.is_full = true;
    loop.run();

    ASSERT_EQ(link->sent.size(), 1);
    EXPECT_EQ(std::get<Error>(decode<Reply>(link->sent[0])).code, Code::disk_full);
    EXPECT_EQ(orders, 0);
    EXPECT_TRUE(commits.state().jobs().empty());
}

TEST_F(CommitLoopTest, CommitsNoPartOfAnEventThatBreaksOff) {
    queue_job();
    loop.run();
    link->sent.clear();

    queue_job();
    const auto error = queue_job([] { throw std::out_of_range("map::at"); });
    loop.run();

    EXPECT_EQ(error.value_or(Error{}).message, "map::at");
    EXPECT_EQ(commits.state().jobs().size(), 1);
    EXPECT_EQ(host.memory.unfinished().size(), 1);
    // The request that shared its batch is undone too, and its command is made to ask again.
    EXPECT_TRUE(link->sent.empty());
    EXPECT_TRUE(link->is_hung_up);
}

TEST_F(CommitLoopTest, RollsBackWhenTheStoreFailsHalfWayThroughAnEvent) {
    queue_job([] { fail(Code::system, "cannot read"); });
    loop.run();
    EXPECT_EQ(commits.rollbacks(), 1);
    EXPECT_TRUE(host.memory.unfinished().empty());
}

TEST_F(CommitLoopTest, EndsTheDaemonAndSendsNothingIfTheStateCannotBeReadAgain) {
    queue_job();
    host.is_unreadable = true;
    queue_job([] { throw std::out_of_range("map::at"); });

    EXPECT_TRUE(queue_job()) << "an event ran on a State that is ahead of the disk";
    EXPECT_EQ(refusal_of([&] { loop.run(); }).message, "cannot read the site");
    EXPECT_TRUE(link->sent.empty());
    EXPECT_EQ(orders, 0);
}

TEST_F(CommitLoopTest, LetsARefusalDisturbNobodyElse) {
    queue_job();
    const auto error =
        commits.run([&] { submit(commits.state(), {}, {.spec = asking(99)}, kNoon); });
    loop.run();

    EXPECT_EQ(error.value_or(Error{}).code, Code::short_of_gpus);
    EXPECT_EQ(commits.rollbacks(), 0);
    EXPECT_EQ(link->sent, Strings{"queued"});
}

}  // namespace
}  // namespace berth::controller
