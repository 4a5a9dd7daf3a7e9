#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/store/store.h"
#include "support.h"

namespace berth::controller {
namespace {

TEST(Invariants, NoticeAGpuWithTwoHolders) {
    Store store{":memory:"};
    State state{detected_site("gpu1"), store, 0};
    node_joined(state,
                {.node = "gpu1", .spool = "spool", .hardware = node_with("gpu1", 8, 2).hardware},
                kNoon);
    const JobId first = submit(state, {}, {.spec = asking(1)}, kNoon).id;
    const JobId second = submit(state, {}, {.spec = asking(1)}, kNoon).id;
    dispatch(state, kNoon);
    state.check_invariants();

    Job thief = state.job(second);
    thief.attempt.allocation = state.job(first).attempt.allocation;
    state.save(thief);
    EXPECT_THROW(state.check_invariants(), BrokenInvariant);
}

}  // namespace
}  // namespace berth::controller
