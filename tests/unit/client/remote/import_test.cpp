// What an import from Slurm makes of licences and generic resources.
#include "client/remote/import.h"

#include <gtest/gtest.h>

#include "client/remote/slurm.h"
#include "config/site/site_file.h"
#include "model/site_resources.h"

namespace berth::remote {
namespace {

TEST(SlurmImport, DeclaresLicencesShardsAndTheNodesResources) {
    Import import = slurm_text::import_settings(
        "Licenses=matlab:10,Ansys@lm.example,mem:3\n"
        "NodeName=n1 TmpDisk=2048 "
        "Gres=gpu:a100:2(S:0,1),shard:a100:16(S:0,1),fpga:u250:2,nvme:800G\n"
        "NodeName=n2 Gres=nvme:4,bandwidth:no_consume:4G\n",
        true);
    const Site site = parse_site(site_file_from(import), "site.toml", "head");

    EXPECT_EQ(counts_text(site.licenses), "ansys@lm.example:1,matlab:10");
    EXPECT_EQ(counts_text(site.nodes.at(0).counts), "fpga:2,nvme:819200,tmp:2048");
    EXPECT_EQ(counts_text(site.nodes.at(1).counts), "");
    EXPECT_EQ(site.gpu_sharing.shards, 8);
    EXPECT_EQ(site.gpu_sharing.among, GpuSharing::Among::everyone);
    for (const char* left : {"the licence mem:3", "the types of the resource fpga",
                             "the resource nvme", "the resource bandwidth"})
        EXPECT_TRUE(is_among(left, import.left)) << left;
}

}  // namespace
}  // namespace berth::remote
