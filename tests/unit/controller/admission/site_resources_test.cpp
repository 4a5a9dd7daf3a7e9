// From each dialect's words for shares, slices and countable resources to what a site admits, and
// on to what the job and the listings are told.
#include "model/site_resources.h"

#include <gtest/gtest.h>

#include "base/format.h"
#include "config/site/site_file.h"
#include "controller/admission/admission.h"
#include "controller/core/submit_hook.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/fixtures.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"
#include "dialects/native/native.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"
#include "dialects/slurm/status/control.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/nodes.h"
#include "model/asked.h"
#include "model/emulation.h"

namespace berth::dialect_tests {
namespace {

const std::string kTwoCards = R"(
    [[nodes]]
    names = "n[1-2]"
    gpus = { model = "a100", count = 2, memory = "80G" }
)";
const std::string kCounting = kTwoCards + R"(
    resources = { tmp = "1T", fpga = 2, nvme = "100G" }
    [licenses]
    matlab = 4
    "ansys@lm" = 1
)";
const std::string kSharing = kTwoCards + R"(
    [gpus]
    shards = 8
    mps = true
    lsf_gmem = true
    pbs_resource = "gpu_share"
)";
const std::string kSliced = R"(
    [[nodes]]
    names = "n1"
    gpus = { model = "a100", count = 2, memory = "40G", slices = ["3g.20gb", "2g.10gb", "2g.10gb"], sliced = 1 }
)";

// A site whose nodes each have 64 CPUs and 512 GiB. A request is a script's lines, or else options
// of `berth run`.
class DeclaredSite {
public:
    explicit DeclaredSite(const std::string& text) : site_(parse_site(text, "site.toml", "head")) {
        for (const DeclaredNode& declared : site_.nodes) {
            const DeclaredGpus gpus = declared.gpus.value_or(DeclaredGpus{});
            nodes_.push_back({.name = declared.name,
                              .hardware = {.cpus = 64,
                                           .memory = 524288,
                                           .gpus = emulated_gpus(declared.name, gpus)},
                              .online = true,
                              .counts = declared.counts});
        }
    }

    static Draft draft(std::string_view request) {
        static const Grammar kRun{.command = "berth run", .options = native::job_options()};
        const bool is_options = request.starts_with('-');
        const Script script{.path = "job.sh",
                            .text = formatted("#!/bin/sh\n{}\ntrue\n", is_options ? "" : request)};
        Draft draft = draft_job(detect_dialect(script), script, alice());
        if (is_options) native::apply_overrides(command_line_of(kRun, request).settings, draft);
        return draft;
    }

    Submission admit(const JobSpec& spec) const {
        Submission submission{.spec = spec, .asked = std::make_shared<Asked>(asked_in(spec))};
        admission::admit(submission, site_, nodes_, {});
        return submission;
    }

    // The job as it runs on an idle cluster.
    JobView start(std::string_view request) const {
        const Submission submission = admit(draft(request).spec);
        const Resources& resources = submission.spec.resources;
        JobView view = running_job(1, submission.spec,
                                   admission::require_fit(resources, site_.queues.front(), nodes_));
        view.submission = std::make_shared<Submission>(submission);
        return view;
    }

    static Environment facts(const Resources& resources) {
        const std::optional<GpuShare>& share = resources.gpu_share;
        Environment found = facts_of(JobSpec{.resources = resources});
        found["share"] = share ? describe(*share) + (share->is_limit ? "" : " unenforced") : "";
        found["licenses"] = counts_text(resources.licenses);
        found["counts"] = counts_text(node_counts_of(resources, resources.hosts().value_or(1)));
        return found;
    }

    void expect_admitted(Cases cases) const {
        for (const auto& [request, expected] : cases) {
            SCOPED_TRACE(request);
            try {
                const Draft asked = draft(request);
                Submission submission = admit(asked.spec);
                asked.point_at_causes(submission.findings);
                Environment found = facts(submission.spec.resources);
                found["findings"] = rules_and_lines(submission.findings);
                expect_values(found, expected);
            } catch (const Failure& failure) {
                ADD_FAILURE() << "refused: " << failure.what();
            }
        }
    }

    // Each case expects a part of "MESSAGE: FIX".
    void expect_refused(Cases cases) const {
        for (const Case& row : cases) {
            SCOPED_TRACE(row.given);
            const Error error = error_from([&] { admit(draft(row.given).spec); });
            EXPECT_TRUE(contains(error.message + ": " + error.fix, row.expected))
                << error.message << ": " << error.fix;
            EXPECT_NE(error.fix, "");
        }
    }

    void expect_changed(const JobView& view, const JobChange& change,
                        std::string_view expected) const {
        JobSpec spec = view.spec();
        ask_again(spec, asked_of(*view.submission));
        spec.resources = change.resources.value_or(spec.resources);
        expect_values(facts(admit(spec).spec.resources), expected);
    }

    const Node& first_node() const { return nodes_.front(); }

private:
    Site site_;
    std::vector<Node> nodes_;
};

TEST(GpuShares, AreAskedForInEachDialectWhereTheSiteTurnsThemOn) {
    DeclaredSite(kSharing).expect_admitted({
        {"--gpu-share 6G", "gpus=1; share=6G"},
        {"--gpu-share 0.25 --gpus a100:1", "gpus=1; share=0.25; gpu_model=a100"},
        {"--gpu-share 12.5%", "share=0.125"},
        {"--gpu-share 1", "gpus=1; share="},
        {"#SBATCH --gres=gpu:1\n# berth: gpu-share 6G", "gpus=1; share=6G"},
        {"#BSUB -n 2\n# berth: --gpu-share=0.5 # enough", "gpus=1; share=0.5"},
        {"#SBATCH --gres=gpu:1\n# berth: gpu_share 6G", "gpus=1; share=6G"},
        {"#SBATCH --exclusive\n# berth: gpu-share 6G", "share=; findings=whole-gpu@3"},
        {"cat <<END\n# berth: gpu-share 6G\nEND", "gpus=0; share="},
        {"#SBATCH --gres=shard", "gpus=1; share=0.125; findings="},
        {"#SBATCH -N2 --gres=shard:a100:3", "gpus=2; share=0.375; gpu_model=a100"},
        {"#SBATCH --gres=mps:20", "gpus=1; share=0.2"},
        {"#SBATCH --gres=shard:1 --gpus=1", "gpus=1; share="},
        {"#SBATCH --gres=shard:1 --exclusive", "share="},
        {"#BSUB -gpu mode=shared:gmem=6G", "gpus=1; share=6G"},
        {"#BSUB -gpu mode=shared:gmem=6G:j_exclusive=yes", "gpus=1; share="},
        {"#BSUB -gpu num=1:gmem=6G", "gpus=1; share="},
        {"#PBS -l select=1:ncpus=2:gpu_share=6gb", "gpus=1; share=6G; findings="},
        {"#PBS -l select=1:ncpus=2+2:gpu_share=0.5", "gpus=2; share=0.5"},
        {"#PBS -l ngpus=2,gpu_share=0.25", "gpus=2; share=0.25"},
    });
}

TEST(GpuShares, AreWholeCardsWhereTheSiteHasNotTurnedThemOn) {
    DeclaredSite(kTwoCards).expect_admitted({
        {"#SBATCH --gres=shard:v100:900", "gpus=1; share=; gpu_model=; findings=whole-gpu@2"},
        {"#SBATCH --gres=mps:1K", "gpus=1; share=; findings=whole-gpu@2"},
        {"#BSUB -gpu mode=shared:gmem=6G", "gpus=1; share=; findings="},
        {"#PBS -l select=1:ngpus=1:gpu_share=6gb", "gpus=1; share=; findings=site-resource@2"},
    });
    DeclaredSite(kSharing + "share = 'nobody'")
        .expect_admitted({
            {"--gpu-share 6G", "gpus=1; share=; findings=whole-gpu@0"},
            {"#SBATCH --gres=shard:2", "gpus=1; share=; findings=whole-gpu@2"},
        });
}

TEST(GpuShares, ThatCannotBeAreRefused) {
    DeclaredSite(kSharing).expect_refused({
        {"--gpu-share 6", "write 6G or 6M"},
        {"--gpu-share 0", "less than a thousandth"},
        {"--gpu-share half", "not a share of a GPU"},
        {"--gpu-share 0G", "not a share of a GPU"},
        {"--gpu-share 1G --gpus 2", "a share is part of one GPU"},
        {"--gpu-share 6G --gpus 0", "keep only one"},
        {"# berth: gpu-share", "takes one value"},
        {"--gpu-share 82G", "the largest has 80G"},
        {"--gpu-share 100G", "it needs 100G of one GPU, but the largest has 80G"},
        {"#SBATCH --gres=shard:9", "from 1 to 8 shards"},
        {"#SBATCH --gres=mps:0", "from 1 to 100 per cent"},
        {"#SBATCH --gres=shard:v100:1", "of model 'v100'"},
        {"#PBS -l select=1:gpu_share=most", "gpu_share: 'most' is not a share"},
        {"#PBS -l select=1:gpu_share=0.5+1:ngpus=1", "the same share of each"},
    });
    DeclaredSite("nodes = [{ names = 'n1', gpus = 1 }]")
        .expect_refused({{"--gpu-share 0.5", "memory is not known"}});
    DeclaredSite("engine.kind = 'slurm'")
        .expect_refused(
            {{"--gpu-share 6G", "cannot divide"}, {"--if-hung restart", "cannot restart"}});
}

TEST(GpuShares, FollowTheDeclaredMemoryInAQueueThatSharesGpus) {
    DeclaredSite(kTwoCards +
                 "[[queues]]\nname = 'all'\nshare_gpus = true\ndefault_cpus_per_gpu = 8")
        .expect_admitted({
            {"#SBATCH --gres=gpu:1,gpumem:24G", "share=24G unenforced; cpus=8"},
            {"#SBATCH --gres=gpu:1", "share="},
            {"--gpu-share 0.5", "share=0.5; cpus=4"},
        });
}

TEST(GpuShares, AndSlicesGetTheirPartOfAGpusDefaults) {
    const std::string queue =
        "[[queues]]\nname = 'gpu'\ndefault_cpus_per_gpu = 16\ndefault_memory_per_gpu = '80G'";
    DeclaredSite(kSharing + queue)
        .expect_admitted({
            {"--gpus 1", "cpus=16; memory=81920"},
            {"--gpu-share 6G", "cpus=1; memory=6144"},
            {"#SBATCH --gres=shard:2", "cpus=4; memory=20480"},
        });
    DeclaredSite(kSliced + queue)
        .expect_admitted({
            {"--gpus 1", "cpus=16; memory=81920"},
            {"--gpus 2g:1", "cpus=4; memory=23347"},
        });
}

TEST(GpuShares, AreJudgedByRulesAsPartsOfAGpu) {
    const DeclaredSite site(kTwoCards +
                            "[[rules]]\nname = 'few'\nwhen = 'cpus_per_gpu > 8'\naction = "
                            "'refuse'\nfix = 'ask for fewer'");
    site.expect_admitted({{"--gpu-share 0.25 --cpus 2", "cpus=2"}, {"--gpu-share 1G", "cpus=1"}});
    site.expect_refused({{"--gpu-share 0.25 --cpus 3", "12 CPUs for each GPU"}});
}

TEST(GpuShares, AreToldToTheJob) {
    const DeclaredSite site(kSharing);
    const Cases cases{
        {"--gpu-share 6G", "BERTH_GPU_MEMORY_LIMIT_MB=6144; CUDA_VISIBLE_DEVICES=0"},
        {"--gpus 1", "!BERTH_GPU_MEMORY_LIMIT_MB"},
        {"#SBATCH --gres=shard:2",
         "BERTH_GPU_MEMORY_LIMIT_MB=20480; SLURM_SHARDS_ON_NODE=2; SLURM_GPUS_ON_NODE=1"},
        {"#SBATCH --gres=mps:10", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=10; !SLURM_SHARDS_ON_NODE"},
    };
    for (const auto& [request, expected] : cases)
        expect_values(job_variables(runtime_of(site.start(request), "lab"), {}), expected);

    const JobView whole = DeclaredSite(kTwoCards).start("#SBATCH --gres=shard:2");
    expect_values(job_variables(runtime_of(whole, "lab"), {}), "!SLURM_SHARDS_ON_NODE");
}

TEST(GpuShares, AreNotInheritedFromTheSubmittingJob) {
    const Environment of_job{{"BERTH_JOB_ID", "3"},
                             {"BERTH_GPU_MEMORY_LIMIT_MB", "6144"},
                             {"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "10"},
                             {"HIP_VISIBLE_DEVICES", "0"},
                             {"ROCR_VISIBLE_DEVICES", "0"}};
    expect_values(draft_of(Dialect::slurm, "", "", of_job).payload.environment,
                  "!BERTH_GPU_MEMORY_LIMIT_MB; !CUDA_MPS_ACTIVE_THREAD_PERCENTAGE;"
                  "!HIP_VISIBLE_DEVICES; !ROCR_VISIBLE_DEVICES");
}

TEST(HungJobs, MayAskForARestart) {
    EXPECT_EQ(DeclaredSite::draft("--if-hung restart").spec.if_hung, HangAction::restart);
    EXPECT_EQ(DeclaredSite::draft("#PBS -N a\n# berth: if-hung report").spec.if_hung,
              HangAction::report);
    EXPECT_EQ(DeclaredSite::draft("#PBS -N a").spec.if_hung, std::nullopt);
    EXPECT_EQ(
        error_from([] { DeclaredSite::draft("#PBS -N a\n# berth: if-hung kill"); }).place.line, 3);
}

TEST(MigSlices, AreAskedForInEachDialectAndNamedByUuid) {
    const DeclaredSite site(kSliced);
    for (const char* request :
         {"--gpus 3g:1", "#SBATCH --gres=gpu:a100_3g.20gb:1", "#SBATCH --gres=gpu:3g.20gb",
          "#BSUB -gpu num=1:mig=3", "#BSUB -gpu gmodel=a100:mig=3/3",
          "#PBS -l select=1:ngpus=1:gpu_model=3g.20gb"}) {
        const Launch launch{.view = site.start(request)};
        SCOPED_TRACE(request);
        expect_values(render_runtime(launch, {.sees_only_its_gpus = true}).of_node,
                      "CUDA_VISIBLE_DEVICES=MIG-emulated-n1-1-0");
    }
    site.expect_refused({{"#BSUB -gpu mig=4", "of model '4g'"}, {"#BSUB -gpu mig=3/1", "'1c.3g'"}});
    DeclaredSite(kTwoCards).expect_admitted(
        {{"#BSUB -gpu mig=3", "gpus=1; gpu_model=; findings=no-effect@2"}});
}

TEST(MigSlices, AreListedByModel) {
    const DeclaredSite site(kSliced + "resources = { fpga = 2, tmp = '1G' }");
    const Node& node = site.first_node();
    EXPECT_EQ(slurm::gres_text({.node = node}),
              "gpu:a100:1,gpu:a100_MIG_3g.20gb:1,gpu:a100_MIG_2g.10gb:2,fpga:2");

    const NodeView view{.node = node,
                        .holders = {{.uuid = node.hardware.gpus.at(3).uuid}},
                        .used_counts = {{"fpga", 1}}};
    EXPECT_EQ(
        slurm::gres_used(view),
        "gpu:a100:0(IDX:N/A),gpu:a100_MIG_3g.20gb:0(IDX:N/A),gpu:a100_MIG_2g.10gb:1(IDX:3),fpga:1");
    // What is listed can be asked for.
    site.expect_admitted({{"#SBATCH --gres=gpu:a100_MIG_2g.10gb:2", "gpus=2"}});
}

TEST(CountableResources, AreAskedForInEachDialect) {
    DeclaredSite(kCounting).expect_admitted({
        {"--license matlab:2,ansys@lm --tmp 50G --resource fpga=1",
         "licenses=ansys@lm:1,matlab:2; counts=fpga:1,tmp:51200; findings="},
        {"#SBATCH -L matlab@flexlm:2", "licenses=matlab:2"},
        {"#SBATCH -L matlab:3\n#SBATCH -L MATLAB", "licenses=matlab:1"},
        {"#SBATCH -N2 --tmp=1000 --gres=gpu:1,fpga,nvme:10G",
         "gpus=2; counts=fpga:2,nvme:20480,tmp:2000"},
        {"#PBS -l select=2:fpga=1:tmp=1gb -l matlab=3",
         "licenses=matlab:3; counts=fpga:2,tmp:2048"},
        {"#PBS -l select=2 -l nvme=3gb", "counts=nvme:3072"},
        {"#PBS -l cpu_type=rome", "counts=; findings=site-resource@2"},
        {"#BSUB -n 4 -R 'span[ptile=2] rusage[matlab=1:tmp=100:fpga=1/task:duration=5]'",
         "licenses=matlab:1; counts=fpga:4,tmp:200"},
    });
}

TEST(CountableResources, OfAKindThatTheSiteLacksAreNotCounted) {
    DeclaredSite(kTwoCards).expect_admitted({
        {"#SBATCH -L matlab:1|octave:1\n#SBATCH --tmp=50T",
         "licenses=; counts=; findings=no-effect@2 no-effect@3"},
        {"#SBATCH --gres=lscratch:50", "findings=site-resource@2"},
        {"#PBS -l jobfs=60GB\n#PBS -l select=1:fpga=1", "findings=site-resource@3 site-resource@2"},
        {"#BSUB -R rusage[tmp=10GB]", "counts=; findings=site-resource@2"},
    });
    DeclaredSite("licenses.matlab = 1\n" + kTwoCards)
        .expect_admitted({{"#PBS -l jobfs=60GB", "findings=site-resource@2"}});
    DeclaredSite("accept_unknown_names = true\n" + kCounting)
        .expect_admitted({{"#SBATCH -L matlab,comsol", "licenses=matlab:1; findings=no-effect@2"}});
    DeclaredSite("engine.kind = 'slurm'\n" + kCounting)
        .expect_admitted({{"#SBATCH -L comsol --gres=shard:1", "findings="}});
}

TEST(CountableResources, ThatCanNeverBeHadAreRefused) {
    DeclaredSite(kCounting).expect_refused({
        {"#SBATCH -L matlb", "there is no licence 'matlb': did you mean 'matlab'?"},
        {"#SBATCH -L matlab:3,matlab:2", "it needs 5 licences of matlab, but the cluster has 4"},
        {"#SBATCH -L matlab:1|ansys:1", "is not a count of matlab"},
        {"#SBATCH --gres=matlab:1", "is a licence, and not a node's resource"},
        {"#SBATCH --gres=fgpa:1", "did you mean 'fpga'?"},
        {"#SBATCH --gres=fpga:3", "needs 3 of fpga on one node, but the most that a node has is 2"},
        {"#SBATCH --tmp=50T",
         "needs 50T of scratch space on one node, but the most that a node has is 1T"},
        {"#SBATCH --tmp=lots", "'lots' is not a size of tmp"},
        {"#PBS -l select=3:nvme=60gb", "needs 180G of nvme in pieces that too few nodes can hold"},
        {"#PBS -l fpga=yes", "'yes' is not a count of fpga"},
        {"#BSUB -R rusage[comsol=1]", "there is no resource 'comsol'"},
        {"--license matlab:two", "not a list of names and amounts"},
        {"--tmp 50", "has no unit"},
    });
}

TEST(CountableResources, AndSharesCanBeChangedInEachDialect) {
    const DeclaredSite site(kCounting +
                            "[gpus]\nshards = 8\nlsf_gmem = true\npbs_resource = \"gpu_share\"");
    const JobView slurm_job = site.start("#SBATCH -L matlab --tmp=1G --gres=shard:1,fpga:1");
    const Cases updates{
        {"Licenses=ansys@lm", "licenses=ansys@lm:1; counts=fpga:1,tmp:1024; share=0.125"},
        {"Licenses= MinTmpDiskNode=2G", "licenses=; counts=fpga:1,tmp:2048"},
        {"Gres=shard:4", "licenses=matlab:1; counts=tmp:1024; share=0.5"},
        {"Gres=gpu:1", "gpus=1; share="},
        {"NumNodes=2", "counts=fpga:2,tmp:2048; share=0.125"},
    };
    for (const auto& [words, expected] : updates) {
        SCOPED_TRACE(words);
        site.expect_changed(
            slurm_job,
            slurm::job_change(slurm::parse_assignments(words_of(words)), slurm_job, alice()),
            expected);
    }

    const JobView pbs_job = site.start("#PBS -l select=2:fpga=1 -l matlab=1");
    const auto qalter = [&](std::string_view line) {
        return pbs::job_change(command_line_of(pbs::kQsub, line).settings, pbs_job, alice());
    };
    site.expect_changed(pbs_job, qalter("-l matlab=3"), "licenses=matlab:3; counts=fpga:2");
    site.expect_changed(pbs_job, qalter("-l select=1:tmp=1gb"),
                        "licenses=matlab:1; counts=tmp:1024");

    static const Grammar kChange{.command = "berth change", .options = native::change_options()};
    const auto change = [&](std::string_view line) {
        return native::job_change(command_line_of(kChange, line).settings,
                                  [&] { return JobView(pbs_job); });
    };
    site.expect_changed(pbs_job, change("--cpus 4"), "counts=fpga:2");
    site.expect_changed(pbs_job, change("--license matlab:0 --tmp 1G"),
                        "licenses=; counts=fpga:2,tmp:1024");

    const auto expect_changed = [&](const char* script, const char* line, const char* expected) {
        const JobView job = site.start(script);
        const auto settings = command_line_of(kChange, line).settings;
        site.expect_changed(job, native::job_change(settings, [&] { return JobView(job); }),
                            expected);
    };
    expect_changed("#PBS -l select=1:fpga=1", "--gpu-share 6G", "counts=fpga:1; share=6G");
    expect_changed("#PBS -l select=1:gpu_share=6gb", "--gpu-share 1", "gpus=1; share=");
    expect_changed("#SBATCH -L matlab@server:1", "--license matlab:2", "licenses=matlab:2");

    const JobView lsf_job = site.start("#BSUB -R rusage[matlab=1] -gpu mode=shared:gmem=6G");
    const auto bmod = [&](std::string_view line) {
        return lsf::job_change(command_line_of(lsf::kBmod, line).settings, lsf_job, alice());
    };
    site.expect_changed(lsf_job, bmod("-n 2"), "cpus=2; licenses=matlab:1; share=6G");
    site.expect_changed(lsf_job, bmod("-R rusage[matlab=2] -gpu mode=shared:gmem=9G"),
                        "licenses=matlab:2; share=9G");
}

TEST(CountableResources, AndSharesCanBeSetByTheSubmitHook) {
    const DeclaredSite site(kCounting);
    const JobView view = site.start("--gpus 1 --license matlab");
    const controller::Amendment amendment = controller::parse_amendment(
        "gpu_share=0.5\nresources=tmp:1G\nlicenses=matlab:2", asked_of(*view.submission).resources);
    site.expect_changed(view, amendment.change, "share=0.5; licenses=matlab:2; counts=tmp:1024");
}

// The texts are Slurm 22.05's for the same request.
TEST(CountableResources, AndShardsAreListedAsSlurmDoes) {
    const JobView view =
        DeclaredSite(kCounting + "[gpus]\nshards = 8")
            .start("#SBATCH -L matlab:2 --tmp=2G --gres=shard:2,fpga:1 --mem=1000M");
    EXPECT_EQ(slurm::tres_text(view),
              "cpu=1,mem=1000M,node=1,billing=1,gres/fpga=1,gres/shard=2,license/matlab=2");
    EXPECT_EQ(slurm::gres_per_node(view), "gres:shard:2,gres:fpga:1");
    EXPECT_EQ(slurm::size_text(slurm::least_scratch(view)), "2G");
}

}  // namespace
}  // namespace berth::dialect_tests
