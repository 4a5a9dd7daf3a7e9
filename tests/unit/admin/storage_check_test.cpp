#include "admin/storage_check.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstdlib>

#include "os/files.h"

namespace berth {
namespace {

// The errors' messages, one on a line.
std::string errors_among(const Findings& findings) {
    Strings messages;
    for (const Finding& finding : findings) {
        EXPECT_EQ(finding.rule, "shared-storage");
        if (finding.severity != Severity::error) continue;
        EXPECT_NE(finding.fix, "");
        messages.push_back(finding.message);
    }
    return join(messages, "\n");
}

Findings judge_options(const std::string& type, std::string_view options,
                       const StorageSettings& settings = {}) {
    const Mount mount{.path = "/shared", .type = type, .options = items(options)};
    return judge_shared_mount("/shared/berth", mount, settings);
}

TEST(SharedMount, IsRefusedWithTheCause) {
    struct Case {
        const char* type;
        const char* options;
        const char* cause;
    };
    for (const auto& [type, options, cause] : std::initializer_list<Case>{
             {"nfs", "rw,vers=3,hard,proto=tcp,local_lock=none", "NFSv3"},
             {"nfs", "rw,vers=3,hard,nolock,proto=tcp,local_lock=all", "'nolock'"},
             {"nfs4", "rw,vers=4.2,hard,local_lock=all", "'local_lock=all'"},
             {"nfs4", "rw,vers=4.2,hard,local_lock=posix", "'local_lock=posix'"},
             {"lustre", "rw,localflock,lazystatfs", "'localflock'"},
             {"lustre", "rw,noflock,lazystatfs", "without 'flock'"},
             {"lustre", "rw,lazystatfs", "without 'flock'"},
             {"cifs", "rw,vers=3.1.1,nobrl", "'nobrl'"},
             {"gfs2", "rw,localflocks", "'localflocks'"},
             {"fuse.sshfs", "rw,user_id=0,group_id=0", "sshfs"}}) {
        EXPECT_PRED2(contains, errors_among(judge_options(type, options)), cause);
    }
}

TEST(SharedMount, OnNfs4IsOnlyNoted) {
    for (const char* options : {"rw,vers=4.0,hard,local_lock=none", "vers=4.2,local_lock=flock"}) {
        const Findings findings = judge_options("nfs4", options);
        ASSERT_EQ(findings.size(), 1U);
        EXPECT_EQ(findings[0].severity, Severity::note);
    }
}

TEST(SharedMount, ThatIsSoftGetsAWarning) {
    for (const char* options : {"vers=4.2,soft", "vers=4.2,softerr,softreval"}) {
        const Findings findings = judge_options("nfs4", options);
        ASSERT_EQ(findings.size(), 1U);
        EXPECT_EQ(findings[0].severity, Severity::warning);
    }
}

TEST(SharedMount, OnALocalDiskOrUntestedStorageGetsAWarning) {
    for (const char* type : {"ext4", "xfs", "lustre", "gpfs", "beegfs", "ceph", "fuse.glusterfs"}) {
        const Findings findings = judge_options(type, "rw,flock");
        ASSERT_EQ(findings.size(), 1U);
        EXPECT_EQ(findings[0].severity, Severity::warning) << type;
    }
}

TEST(SharedMount, IsJudgedOnlyByItsOwnClientsSettings) {
    const StorageSettings both{.nfs_recovers_lost_locks = true, .beegfs_locks_are_local = true};
    EXPECT_PRED2(contains, errors_among(judge_options("nfs4", "hard", both)), "recover_lost_locks");
    EXPECT_PRED2(contains, errors_among(judge_options("beegfs", "rw", both)), "BeeGFS");
    EXPECT_EQ(errors_among(judge_options("lustre", "flock", both)), "");
}

class SharedFolderCheck : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_NE(mkdtemp(outer.data()), nullptr);
        folder = outer + "/state";
        make_folders(folder);
    }
    void TearDown() override { remove_tree(outer); }

    std::string errors() const { return errors_among(examine_shared_storage(folder)); }

    std::string outer = "/tmp/berth-storage-XXXXXX";
    std::string folder;
};

TEST_F(SharedFolderCheck, PassesAPrivateFolderAndLeavesNothingInIt) {
    EXPECT_EQ(examine_shared_storage(folder).size(), 1U);
    EXPECT_EQ(errors(), "");
    EXPECT_EQ(list_folder(folder), Strings{});
}

TEST_F(SharedFolderCheck, RefusesAFolderThatIsMissing) {
    remove_tree(folder);
    EXPECT_PRED2(contains, errors(), "No such file");
    EXPECT_FALSE(exists(folder));
}

TEST_F(SharedFolderCheck, RefusesAFolderThatOthersCanChangeOrRename) {
    chmod(outer.c_str(), 01777);
    EXPECT_EQ(errors(), "");

    chmod(outer.c_str(), 0775);
    EXPECT_PRED2(contains, errors(), "others can change '" + real_path(outer) + "'");

    chmod(folder.c_str(), 01777);
    EXPECT_PRED2(contains, errors(), "others can change '" + real_path(folder) + "'");
}

}  // namespace
}  // namespace berth
