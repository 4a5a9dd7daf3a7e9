#include "controller/standby/shared_folder.h"

#include "os/files.h"
#include "os/process.h"
#include "os/system.h"
#include "support.h"

namespace berth::controller {
namespace {

struct SharedFolderTest : testing::Test {
    SharedFolderTest() { make_folders(home.root()); }
    ~SharedFolderTest() override { remove_tree(home.root()); }

    bool can_another_process_lock() const {
        const pid_t other =
            fork_to_run("standby", {}, [&] { return SharedFolder(home).try_lock() ? 0 : 3; });
        return wait_for(other).shell_code() == 0;
    }

    Home home{testing::TempDir() + random_token()};
    SharedFolder folder{home};
};

TEST_F(SharedFolderTest, KeepsTheLockThroughEverythingThatALeaderDoes) {
    folder.add({.name = "a", .address = {.host = "a"}, .key = "key"});
    ASSERT_TRUE(folder.try_lock());
    folder.begin_term({.term = "1", .name = "a"});
    folder.write_status("a", own_status(1, true, {}));
    folder.replace_file(home.site_file(), "name = 'x'");
    EXPECT_TRUE(folder.has_been_led());
    EXPECT_EQ(folder.read_record(), (LeaderRecord{.term = "1", .name = "a"}));
    EXPECT_FALSE(can_another_process_lock());

    folder.unlock();
    EXPECT_TRUE(can_another_process_lock());
}

TEST_F(SharedFolderTest, LetsNoEarlierLeaderReplaceAFile) {
    ASSERT_TRUE(folder.try_lock());
    folder.begin_term({.term = "1", .name = "a"});
    SharedFolder next(home);
    ASSERT_TRUE(next.try_lock());
    next.begin_term({.term = "2", .name = "b"});
    next.replace_file(home.site_file(), "new");

    refusal_of([&] { folder.replace_file(home.site_file(), "old"); });
    EXPECT_EQ(read_file(home.site_file()), "new");
}

TEST_F(SharedFolderTest, TakesARemovedLockForALostOne) {
    ASSERT_TRUE(folder.try_lock());
    remove_tree(home.root() + "/leader");
    EXPECT_EQ(refusal_of([&] { folder.read_record(); }).code, Code::bad_state);
}

TEST_F(SharedFolderTest, DoesNotTakeAMissingMountForAClusterWithNoControllers) {
    EXPECT_EQ(refusal_of([&] { folder.registrations(); }).code, Code::system);
    EXPECT_EQ(list_folder(home.root()), Strings{});
}

TEST_F(SharedFolderTest, PassesOverStrayAndDamagedFiles) {
    const Registration own{.name = "a", .address = {.host = "fd00::1", .port = 9}, .key = "key"};
    folder.add(own);
    for (const auto& [name, content] : {std::pair("a~", "a:1 key"),
                                        {".nfs0001", "a:1 key"},
                                        {"notes", "one two three"},
                                        {"port", "a:none key"}}) {
        write_file(home.root() + "/controllers/" + name, content);
    }
    EXPECT_EQ(folder.registrations(), std::vector{own});

    write_file(home.root() + "/status/a", "\xFF\xFE");
    EXPECT_FALSE(folder.status_of("a"));
}

TEST_F(SharedFolderTest, CutsALongProblemShort) {
    folder.add({.name = "a"});
    folder.write_status("a", own_status(5, false, std::string(5000, 'x')));
    folder.write_status("a", own_status(6, false, "two\nlines"));
    EXPECT_EQ(folder.status_of("a").value_or(ControllerStatus{}).problem, "two lines");
}

}  // namespace
}  // namespace berth::controller
