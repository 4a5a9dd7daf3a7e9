#include "controller/store/store.h"
#include "os/files.h"
#include "os/system.h"
#include "support.h"

namespace berth {
namespace {

// A crash leaves a database and a WAL. Whatever length of the WAL survives, the store has every
// commit or refuses to open.
TEST(LostCommits, AreNoticedWhereverTheWalIsCut) {
    constexpr std::size_t kCommits = 5;
    constexpr std::size_t kStride = 3001;
    const std::string folder = testing::TempDir() + random_token();
    const std::string mark = folder + "/mark";
    make_folders(folder);
    {
        const Store empty(folder + "/live.db");
    }
    Store live(folder + "/live.db", mark);
    for (std::size_t node = 0; node < kCommits; ++node) {
        live.put(Node{.name = std::to_string(node)});
        live.commit();
    }

    const std::string database = read_file(folder + "/live.db");
    const std::string wal = read_file(folder + "/live.db-wal");
    const auto nodes_left = [&](std::size_t length) {
        write_file(folder + "/copy.db", database);
        write_file(folder + "/copy.db-wal", wal.substr(0, length));
        return Store(folder + "/copy.db", mark).nodes().size();
    };
    for (std::size_t length = 0; length < wal.size(); length += kStride)
        EXPECT_EQ(refusal_of([&] { nodes_left(length); }).code, Code::bad_state) << length;
    EXPECT_EQ(nodes_left(wal.size()), kCommits);
    remove_tree(folder);
}

}  // namespace
}  // namespace berth
