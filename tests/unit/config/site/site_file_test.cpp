// The site file's keys for GPUs and countable resources.
#include "config/site/site_file.h"

#include <gtest/gtest.h>

#include "base/format.h"
#include "dialects/fixtures.h"
#include "model/emulation.h"
#include "model/site_resources.h"

namespace berth::dialect_tests {
namespace {

Site site_from(const std::string& text) { return parse_site(text, "site.toml", "head"); }

TEST(SiteFile, HasKeysForGpusAndHungJobs) {
    const Site site = site_from(R"(
        gpus = { share = "everyone", shards = 8, mps = true, lsf_gmem = true, pbs_resource = "GShare", timeout = "3s" }
        hung = { action = "restart", window = "90s" })");
    EXPECT_EQ(site.gpu_sharing.among, GpuSharing::Among::everyone);
    EXPECT_EQ(site.gpu_sharing.shards, 8);
    EXPECT_TRUE(site.gpu_sharing.mps && site.gpu_sharing.lsf_gmem);
    EXPECT_EQ(site.gpu_sharing.pbs_resource, "gshare");
    EXPECT_EQ(site.rules.gpu_timeout, Seconds{3});
    EXPECT_EQ(site.if_hung, HangAction::restart);
    EXPECT_EQ(site.rules.hang_window, Seconds{90});
}

TEST(SiteFile, TellsSizesFromCounts) {
    const Site site = site_from(R"(
        licenses = { MATLAB = 10, "ansys@lm.example" = 4 }
        nodes = [{ names = "n[1-2]", resources = { tmp = "2T", fpga = 2, nvme = "1.5 GB" } }])");
    EXPECT_EQ(counts_text(site.licenses), "ansys@lm.example:4,matlab:10");
    EXPECT_EQ(counts_text(site.nodes.at(1).counts), "fpga:2,nvme:1536,tmp:2097152");
    EXPECT_EQ(site.sized_counts, (Strings{"nvme", "tmp"}));
}

TEST(SiteFile, CutsTheLastCardsOfAnEmulatedNodeIntoSlices) {
    const Site site = site_from(R"([[nodes]]
        names = "n1"
        gpus = { model = "a100", count = 2, memory = "40G", slices = ["3g.20gb", "1g.5gb"], sliced = 1 })");
    Strings found;
    for (const Gpu& gpu : emulated_gpus("n1", site.nodes.at(0).gpus.value_or(DeclaredGpus{}))) {
        found.push_back(formatted("{} {} {} {} {}", gpu.index, gpu.model, gpu.memory, gpu.cuda_name,
                                  gpu.slice.value_or(GpuSlice{}).thousandths));
    }
    EXPECT_EQ(found,
              (Strings{"0 a100 40960 0 0", "1 a100 MIG 3g.20gb 20480 MIG-emulated-n1-1-0 428",
                       "2 a100 MIG 1g.5gb 5120 MIG-emulated-n1-1-1 142"}));
}

TEST(SiteFile, RefusesResourcesThatNoJobCouldUseAsMeant) {
    const Cases cases{
        {R"(gpus = { share = "all" })", "not a choice"},
        {"gpus = { shards = 1001 }", "out of range"},
        {R"(gpus = { pbs_resource = "ngpus" })", "cannot be the resource"},
        {"licenses = { matlab = -1 }", "out of range"},
        {"licenses = { matlab = 1, Matlab = 2 }", "declared twice"},
        {"[licenses]\nansys.lm = 1", "is a table"},
        {R"(licenses = { "a:b" = 1 })", "cannot be a name"},
        {R"(nodes = [{ names = "n", resources = { tmp = 500 } }])", "has no unit"},
        {R"(nodes = [{ names = "n", resources = { mem = "1G" } }])", "means something else"},
        {R"(nodes = [{ names = "n", resources = { x = "1G" } }, { names = "m", resources = { x = 1 } }])",
         "a size on some nodes"},
        {"licenses = { x = 1 }\nnodes = [{ names = 'n', resources = { x = 1 } }]", "is a licence"},
        {R"(nodes = [{ names = "n", gpus = { count = 1, slices = ["half"] } }])",
         "not a MIG profile"},
        {R"(nodes = [{ names = "n", gpus = { count = 1, slices = "4g.20gb,4g.20gb" } }])",
         "more than the 7"},
        {R"(nodes = [{ names = "n", gpus = { count = 1, sliced = 1 } }])", "need slices"},
    };
    for (const Case& row : cases) {
        const Error error = error_from([&] { site_from(std::string(row.given)); });
        EXPECT_TRUE(contains(error.message, row.expected)) << row.given << ": " << error.message;
        EXPECT_NE(error.fix, "") << row.given;
        EXPECT_GT(error.place.line, 0) << row.given;
    }
}

}  // namespace
}  // namespace berth::dialect_tests
