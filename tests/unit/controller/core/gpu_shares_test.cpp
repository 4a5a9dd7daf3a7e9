// Scheduling shares of cards, MIG slices, licences and the nodes' countable resources.
#include <map>

#include "scheduling_rig.h"

namespace berth::controller {
namespace {

constexpr Mib kGib = 1024;
constexpr Mib kH100Memory = 81559;

Rig::HardwareOf h100s(int cards, int cpus = 64) {
    return [=](const std::string& node) {
        Hardware hardware = node_with(node, cpus, cards).hardware;
        for (Gpu& gpu : hardware.gpus) {
            gpu.model = "NVIDIA H100 80GB HBM3";
            gpu.memory = kH100Memory;
        }
        return hardware;
    };
}

// So many whole cards, and then a card cut into one 3g slice and two 2g slices.
Rig::HardwareOf sliced_a100s(int whole_cards) {
    return [=](const std::string& node) {
        Hardware hardware = node_with(node, 64, whole_cards + 3).hardware;
        for (Gpu& gpu : hardware.gpus) {
            gpu.model = "NVIDIA A100-SXM4-40GB";
            gpu.memory = 40 * kGib;
            if (gpu.index < whole_cards) continue;
            const bool is_large = gpu.index == whole_cards;
            gpu.model += is_large ? " MIG 3g.20gb" : " MIG 2g.10gb";
            gpu.memory = is_large ? 19968 : 9856;
            gpu.slice = {.card = "GPU-" + node, .thousandths = is_large ? 428 : 285};
        }
        return hardware;
    };
}

JobSpec sharing(GpuShare share, int limit = 0) {
    JobSpec spec = asking(1, limit);
    spec.resources.gpu_share = share;
    return spec;
}

JobSpec gigabytes(Mib size, int limit = 0) { return sharing({.memory = size * kGib}, limit); }

JobSpec of_model(const std::string& model, int gpus = 1) {
    JobSpec spec = asking(gpus);
    spec.resources.chunks[0].gpu_kind.model = model;
    return spec;
}

JobSpec with_matlab(int licenses, int limit) {
    JobSpec spec = asking(0, limit);
    spec.resources.licenses["matlab"] = licenses;
    return spec;
}

JobSpec with_scratch(Mib size, int limit) {
    JobSpec spec = asking(0, limit);
    spec.resources.counts_per_host[kScratch] = size * kGib;
    return spec;
}

JobSpec as_array(JobSpec spec, std::string_view indices) {
    spec.array = IndexSet::parse(indices);
    return spec;
}

JobSpec in_qos(JobSpec spec, const std::string& qos) {
    spec.qos = qos;
    return spec;
}

void declare_counts(Rig& rig, int matlab, Mib scratch = 100) {
    rig.change_site([&](Site& site) {
        site.gpu_sharing.mps = true;
        site.licenses["matlab"] = matlab;
        site.sized_counts = {kScratch};
        for (DeclaredNode& node : site.nodes) node.counts[kScratch] = scratch * kGib;
    });
}

Gpu gpu_given(Rig& rig, JobId id) { return rig.job(id).job.attempt.allocation.at(0).gpus.at(0); }

std::string reasons_for(Rig& rig, JobId id) {
    Strings texts;
    const Explanation explanation =
        explain(rig.state(), Rig::caller_named("ann"), rig.job(id), rig.now());
    for (const Reason& reason : explanation.view.reasons) texts.push_back(reason.text);
    return join(texts, "; ");
}

TEST(GpuShares, Run52TrialsOf6GOnFourCards) {
    Rig rig(1, "", h100s(4));
    const JobId sweep = rig.add(as_array(gigabytes(6), "1-200"));
    EXPECT_EQ(rig.state().on_nodes().size(), 52);
    rig.restart();
    EXPECT_EQ(rig.state().on_nodes().size(), 52);
    EXPECT_EQ(reasons_for(rig, rig.add(gigabytes(6))).substr(0, 72),
              "it needs 6G of a GPU, and no card of n1 that it may share has over 1.6G ");
    EXPECT_EQ(rig.state().entry(sweep).tally.running, 52);
}

TEST(GpuShares, FillOneCardWithFourQuartersAndLeaveTheOtherWhole) {
    Rig rig(1, "", h100s(2));
    for (int left = 4; left > 0; --left)
        EXPECT_EQ(gpu_given(rig, rig.add(sharing({.thousandths = 250}))).index, 0);
    EXPECT_EQ(gpu_given(rig, rig.add(asking(1))).index, 1);
    EXPECT_FALSE(rig.runs(rig.add(gigabytes(1))));
}

TEST(GpuShares, GoToTheFullestCardThatHasRoom) {
    Rig rig(2, "", h100s(1));
    rig.add(gigabytes(50));
    const JobId fuller = rig.add(gigabytes(60));
    EXPECT_EQ(gpu_given(rig, rig.add(gigabytes(15))).uuid, gpu_given(rig, fuller).uuid);
}

TEST(GpuShares, GoWhereTheyStrandNoGpuForWantOfCpus) {
    Rig rig(2, "", [](const std::string& node) { return h100s(4, node == "n1" ? 8 : 64)(node); });
    rig.add(gigabytes(70));
    JobSpec hungry = gigabytes(70);
    hungry.resources.chunks[0].cpus = 7;
    EXPECT_EQ(rig.job(rig.add(hungry)).job.attempt.allocation.at(0).node, "n2");
}

TEST(GpuShares, MixUsersOnlyIfTheSiteSaysSo) {
    Rig rig(1, "", h100s(1));
    rig.add(gigabytes(6), "ann");
    const JobId other = rig.add(gigabytes(6), "bea");
    EXPECT_FALSE(rig.runs(other));
    EXPECT_TRUE(contains(reasons_for(rig, other), "only one user's shares"));
    rig.change_site([](Site& site) { site.gpu_sharing.among = GpuSharing::Among::everyone; });
    EXPECT_TRUE(rig.runs(other));
}

TEST(GpuShares, AreRefusedUnlessTheyAreSomePartOfACard) {
    Rig rig(1, "", h100s(1));
    for (const GpuShare& share :
         {GpuShare{}, GpuShare{.memory = -1}, GpuShare{.thousandths = 1001}})
        EXPECT_EQ(refusal_of([&] { rig.add(sharing(share)); }).code, Code::bad_value);
}

TEST(GpuShares, NeedACardWhoseMemoryIsKnown) {
    Rig rig(2, "", [](const std::string& node) {
        return node == "n1" ? node_with(node, 8, 1).hardware : h100s(1)(node);
    });
    rig.add(as_array(sharing({.thousandths = 500}), "1-3"));
    EXPECT_EQ(rig.state().on_nodes().size(), 2);
}

TEST(GpuShares, AreRespectedInAQueueThatSharesItsGpus) {
    Rig rig(1, "[[queues]]\nname = \"lab\"\nshare_gpus = true\n", h100s(1));
    JobSpec declared = sharing({.memory = 30 * kGib, .is_limit = false});
    declared.resources.chunks[0].gpu_kind.least_memory = 30 * kGib;
    EXPECT_TRUE(rig.runs(rig.add(declared, "ann")));
    EXPECT_TRUE(rig.runs(rig.add(declared, "bea")));
    EXPECT_FALSE(rig.runs(rig.add(declared, "cal")));
    EXPECT_TRUE(rig.runs(rig.add(asking(1), "dan")));
}

TEST(GpuShares, DoNotStarveAJobThatNeedsAWholeCard) {
    for (const int limit : {0, 10}) {
        Rig rig(1, "", h100s(2));
        int added = 0;
        const auto keep_full = [&] {
            while (rig.state().jobs().size() < 10)
                rig.add(gigabytes(20, limit), "ann", minutes{3 + (added++ % 7)});
        };
        keep_full();
        const JobId whole = rig.add(asking(1, 10), "bea");
        rig.pass(minutes{25}, keep_full);
        EXPECT_TRUE(rig.job(whole).job.attempt.started) << limit;
    }
}

TEST(GpuShares, AreBackfilledOnlyIfTheyEndBeforeTheCardIsWanted) {
    Rig rig(1, "", h100s(1));
    rig.add(gigabytes(6, 60));
    const JobId whole = rig.add(asking(1, 60));
    EXPECT_FALSE(rig.runs(rig.add(gigabytes(6, 61))));
    EXPECT_TRUE(rig.runs(rig.add(gigabytes(6, 60))));
    rig.pass(minutes{60});
    EXPECT_TRUE(rig.runs(whole));
}

TEST(GpuShares, PreemptNoMoreThanTheyNeed) {
    Rig rig(1, kLevels, h100s(1));
    std::vector<JobId> low;
    for (int left = 3; left > 0; --left, rig.pass(minutes{1}))
        low.push_back(rig.add(in_qos(gigabytes(25, 100), "low")));
    const JobId urgent = rig.add(in_qos(gigabytes(20, 100), "high"));
    rig.pass(minutes{1});
    EXPECT_TRUE(rig.runs(urgent));
    for (const JobId id : low) EXPECT_EQ(rig.job(id).job.preemptions, id == low.back() ? 1 : 0);
}

TEST(GpuShares, AreForecastToStartWhenEnoughMemoryIsFree) {
    Rig rig(1, "", h100s(1));
    for (const int limit : {10, 20, 30}) rig.add(gigabytes(25, limit));
    const JobId large = rig.add(gigabytes(50, 10));
    const Explanation explanation =
        explain(rig.state(), Rig::caller_named("ann"), rig.job(large), rig.now());
    EXPECT_EQ(explanation.view.forecast.value_or(Forecast{}).start, kNoon + minutes{20});
}

TEST(GpuShares, CountAsTheirFractionInLimitsBillsAndBudgets) {
    Rig rig(1,
            "[billing]\ncpu = 0\n[[rules]]\nname = \"cap\"\nmax_running_gpus = 1\n"
            "[[accounts]]\nname = \"lab\"\nbudget = 1.3\n",
            h100s(4));
    JobSpec spec = as_array(sharing({.thousandths = 250}, 60), "1-6");
    spec.account = "lab";
    const JobId array = rig.add(spec);
    EXPECT_EQ(rig.state().on_nodes().size(), 4);
    rig.pass(hours{2});

    const UsageReport report = report_usage(rig.state(), {}, rig.now());
    EXPECT_NEAR(report.charges.at(0).gpu_hours, 1.25, 1e-9);
    EXPECT_NEAR(report.charges.at(0).billed, 1.25, 1e-9);
    EXPECT_EQ(rig.state().entry(array).pending_tasks(), 1);
}

TEST(GpuShares, InALongLineStillDelayTheForecastOfAWholeCardJob) {
    Rig rig(1, "[scheduling]\norder = \"arrival\"\n", h100s(2));
    rig.add(as_array(gigabytes(6, 10), "1-1000"));
    const JobId whole = rig.add(asking(1, 10));
    const Explanation explanation =
        explain(rig.state(), Rig::caller_named("ann"), rig.job(whole), rig.now());
    EXPECT_GE(explanation.view.forecast.value_or(Forecast{}).start, rig.now() + minutes{10});
}

TEST(MigSlices, GoOnlyToRequestsThatNameThemWhereThereAreCards) {
    Rig rig(1, "", sliced_a100s(1));
    EXPECT_EQ(gpu_given(rig, rig.add(of_model("a100"))).index, 0);
    EXPECT_FALSE(rig.runs(rig.add(asking(1))));
    EXPECT_EQ(gpu_given(rig, rig.add(of_model("a100_3g.20gb"))).index, 1);
    EXPECT_TRUE(rig.runs(rig.add(of_model("2g", 2))));
    EXPECT_FALSE(rig.runs(rig.add(of_model("3g.20gb"))));
}

TEST(MigSlices, StandInOneAtATimeWhereThereAreNoCards) {
    Rig rig(1, "", sliced_a100s(0));
    EXPECT_EQ(gpu_given(rig, rig.add(asking(1))).memory, 9856);
    EXPECT_EQ(refusal_of([&] { rig.add(asking(2)); }).code, Code::short_of_gpus);
}

TEST(MigSlices, AreNamedByTheirProfileOrItsStart) {
    const Gpu slice = sliced_a100s(0)("n1").gpus[0];
    for (const char* name : {"a100", "3g", "3g.20gb", "A100_3g.20gb", "nvidia_a100_3g.20gb", "mig"})
        EXPECT_TRUE(is_of_kind(slice, {.model = name})) << name;
    for (const char* name : {"2g", "3g.40gb", "3g.2", "h100_3g"})
        EXPECT_FALSE(is_of_kind(slice, {.model = name})) << name;
    EXPECT_FALSE(names_slices("a100_80g"));
}

TEST(MigSlices, CostTheirPartOfTheCardUnlessTheyHaveAPrice) {
    const std::vector<Gpu> gpus = sliced_a100s(1)("n1").gpus;
    const Billing billing{.models = {{"a100_sxm4_40gb", 2}, {"2g", 0.5}}};
    EXPECT_DOUBLE_EQ(billing.weight_of(gpus[0]), 2);
    EXPECT_DOUBLE_EQ(billing.weight_of(gpus[1]), 0.856);
    EXPECT_DOUBLE_EQ(billing.weight_of(gpus[2]), 0.5);
}

TEST(MigSlices, AreHeldToABudgetAtTheirOwnPrice) {
    Rig rig(1, "[billing]\ncpu = 0\n[[accounts]]\nname = \"lab\"\nbudget = 0.3\n", sliced_a100s(1));
    JobSpec spec = of_model("2g");
    spec.account = "lab";
    spec.time_limit = hours{1};
    EXPECT_TRUE(rig.runs(rig.add(spec)));

    spec.resources.chunks[0].gpu_kind.model = "3g";
    EXPECT_TRUE(contains(refusal_of([&] { rig.add(spec); }).message, "may cost 0.43"));
}

TEST(MigSlices, LeaveASmallCardItsSizeAsAName) {
    EXPECT_TRUE(is_of_kind({.model = "NVIDIA RTX A2000", .memory = 6138}, {.model = "a2000_6g"}));
    EXPECT_FALSE(is_of_kind({.model = "A100 MIG 1g.5gb", .memory = 4864}, {.model = "5g"}));
}

TEST(Licenses, AreBookedAndBackfilledAcrossTheCluster) {
    Rig rig(2);
    declare_counts(rig, 3);
    rig.add(with_matlab(2, 30));
    const JobId large = rig.add(with_matlab(3, 30));
    EXPECT_TRUE(contains(reasons_for(rig, large),
                         "it needs 3 matlab licences, and the cluster has 1 free of 3"));

    const JobId too_long = rig.add(with_matlab(1, 31));
    EXPECT_TRUE(contains(reasons_for(rig, too_long), "3 matlab licences from"));
    EXPECT_TRUE(rig.runs(rig.add(with_matlab(1, 30))));
    rig.pass(minutes{30});
    EXPECT_TRUE(rig.runs(large));
    EXPECT_FALSE(rig.runs(too_long));
}

TEST(Licenses, KeepNoOtherJobFromBooking) {
    Rig rig(1);
    declare_counts(rig, 1);
    rig.add(with_matlab(1, 600));
    rig.add(with_matlab(1, 10));
    rig.add(asking(2, 10));
    const JobId large = rig.add(asking(4, 10));
    EXPECT_FALSE(rig.runs(rig.add(asking(1, 60))));
    rig.pass(minutes{10});
    EXPECT_TRUE(rig.runs(large));
}

TEST(Licenses, ArePreemptedFromTheYoungestOfALesserQos) {
    Rig rig(2, kLevels);
    declare_counts(rig, 2);
    const JobId older = rig.add(in_qos(with_matlab(1, 100), "low"));
    rig.pass(minutes{1});
    const JobId younger = rig.add(in_qos(with_matlab(1, 100), "low"));
    const JobId urgent = rig.add(in_qos(with_matlab(1, 100), "high"));
    EXPECT_FALSE(rig.runs(urgent));
    rig.pass(minutes{1});
    EXPECT_TRUE(rig.runs(urgent));
    EXPECT_TRUE(rig.runs(older));
    EXPECT_FALSE(rig.runs(younger));
}

TEST(Licenses, FollowANewSite) {
    Rig rig(1);
    declare_counts(rig, 2);
    rig.add(with_matlab(2, 10));
    const JobId second = rig.add(with_matlab(2, 10));
    declare_counts(rig, 1);
    rig.pass(minutes{10});
    EXPECT_FALSE(rig.runs(second));
    EXPECT_TRUE(rig.runs(rig.add(with_matlab(1, 10))));
    declare_counts(rig, 3);
    EXPECT_TRUE(rig.runs(second));
}

TEST(NodeCounts, AreBookedAndBackfilled) {
    Rig rig(1);
    declare_counts(rig, 0);
    rig.add(with_scratch(60, 30));
    const JobId large = rig.add(with_scratch(100, 30));
    EXPECT_EQ(reasons_for(rig, large), "it needs 100G of tmp, and n1 has 40G free");
    EXPECT_FALSE(rig.runs(rig.add(with_scratch(10, 31))));
    EXPECT_TRUE(rig.runs(rig.add(with_scratch(10, 30))));
    rig.pass(minutes{30});
    EXPECT_TRUE(rig.runs(large));
}

TEST(NodeCounts, SpreadPiecesThatOneNodeCannotHold) {
    Rig rig(2);
    declare_counts(rig, 0);
    JobSpec spec = asking(0);
    spec.resources.chunks = {{.count = 3, .counts = {{kScratch, 40 * kGib}}}};
    const Allocation allocation = rig.job(rig.add(spec)).job.attempt.allocation;
    ASSERT_EQ(allocation.size(), 2);
    EXPECT_EQ(allocation[0].counts.at(kScratch), 80 * kGib);
    EXPECT_EQ(allocation[1].counts.at(kScratch), 40 * kGib);
}

TEST(GoingFirst, PutsOneTaskAheadOfEvenAFirmBooking) {
    Rig rig(1);
    rig.add(asking(2, 10));
    const JobId booked = rig.add(asking(4, 10));
    const JobId array = rig.add(as_array(asking(1, 60), "1-3"));
    ASSERT_EQ(rig.state().on_nodes().size(), 1);

    Job task = rig.state().split(rig.state().job(array), IndexSet::of({3}));
    task.goes_first = true;
    rig.state().save(task);
    rig.settle();
    EXPECT_TRUE(rig.state().job(task.id).on_node());
    EXPECT_FALSE(rig.runs(booked));
}

TEST(GoingFirst, WaitsForTheJobThatItPreempts) {
    Rig rig(1, kLevels);
    rig.add(in_qos(asking(4, 60), "low"));
    const JobId array = rig.add(in_qos(as_array(asking(4, 10), "1-3"), "high"));
    Job task = rig.state().split(rig.state().job(array), IndexSet::of({3}));
    task.goes_first = true;
    rig.state().save(task);
    rig.settle();
    rig.pass(minutes{2});
    EXPECT_TRUE(rig.state().job(task.id).on_node());
}

TEST(NodeCounts, AreRefusedIfAProgramAsksForLessThanNothing) {
    Rig rig(1);
    declare_counts(rig, 0);
    EXPECT_EQ(refusal_of([&] { rig.add(with_scratch(-1, 10)); }).code, Code::bad_resource);
}

TEST(GoingFirst, BooksAheadOfOlderJobsWhateverTheOrder) {
    Rig rig(1, "[scheduling]\norder = \"arrival\"\n");
    rig.add(asking(4, 10));
    rig.add(asking(4, 10));
    const JobId last = rig.add(asking(4, 10));
    Job job = rig.state().job(last);
    job.goes_first = true;
    rig.state().save(job);
    rig.restart();
    EXPECT_EQ(explain(rig.state(), Rig::caller_named("ann"), rig.job(last), rig.now()).view.place,
              1);
    rig.pass(minutes{10});
    EXPECT_TRUE(rig.runs(last));
}

// For nodes of sliced_a100s(2) that have 100G of scratch, in a cluster with 3 licences.
JobSpec any_mixed_job(int nodes) {
    JobSpec spec = asking(any(0, 2), any(1, 20));
    Resources& resources = spec.resources;
    const int kind = any(0, 5);
    if (kind <= 2) resources.chunks[0].gpus = 1;
    if (kind == 0) resources.chunks[0].gpu_kind.model = any(0, 1) == 0 ? "3g" : "2g.10gb";
    if (kind == 1) resources.gpu_share = {.memory = any(1, 40) * kGib};
    if (kind == 2)
        resources.phrasing.share = {.unit = PhrasedShare::Unit::percent,
                                    .amount = 10 * std::int64_t{any(1, 9)}};

    resources.chunks[0].cpus = any(1, 30);
    if (any(0, 2) == 0) resources.licenses["matlab"] = any(1, 3);
    if (any(0, 2) == 0) resources.counts_per_host[kScratch] = any(1, 100) * kGib;
    if (kind != 1 && any(0, 4) == 0) {
        resources.chunks[0].count = any(1, nodes);
        resources.spread = Spread::scatter;
    }
    return spec;
}

void add_and_log(Rig& rig, const JobSpec& spec, std::optional<minutes> runs_for = {}) {
    const std::string user = formatted("user{}", any(1, 2));
    RC_LOG() << formatted("{} {} {}: {} for {} of {}\n", format_time(rig.now(), "%M"), user,
                          spec.qos, describe(spec.resources), runs_for.value_or(minutes{0}).count(),
                          format_duration(spec.time_limit.value_or(Seconds{})));
    rig.add(spec, user, runs_for);
}

// As if a GPU had failed under the newest job that waits.
void put_a_job_first(Rig& rig) {
    std::optional<Job> newest;
    for (const JobId id : rig.state().jobs().ids()) {
        const Job& job = rig.state().job(id);
        if (job.state == JobState::pending && (!newest || id > newest->id)) newest = job;
    }
    if (!newest) return;
    newest->goes_first = true;
    rig.state().save(*newest);
    rig.settle();
}

// The State's own invariants cover the memory of each card.
void require_nothing_overdrawn(State& state) {
    const ClusterView cluster = describe_cluster(state, kNoon);
    RC_ASSERT(cluster.licenses.at(0).used <= 3);
    for (const NodeView& node : cluster.nodes) {
        for (const auto& [name, used] : node.used_counts)
            RC_ASSERT(used <= node.node.counts.at(name));
        std::map<std::string, std::string> users;  // by GPU
        for (const GpuHolder& holder : node.holders)
            RC_ASSERT(users.try_emplace(holder.uuid, holder.user).first->second == holder.user);
    }

    for (const JobId id : state.on_nodes()) {
        const Resources& asked = state.spec_of(state.job(id)).resources;
        const Allocation& allocation = state.job(id).attempt.allocation;
        RC_ASSERT(allocation.front().licenses == asked.licenses);
        for (const NodeAllocation& held : allocation) {
            RC_ASSERT(held.gpu_share == asked.gpu_share);
            RC_ASSERT(held.counts == asked.counts_per_host);
            for (const Gpu& gpu : held.gpus)
                RC_ASSERT(gpu.slice.has_value() == names_slices(asked.gpu_model()));
        }
    }
}

TEST(MixedResources, AreNeverOverdrawnAndEveryJobFinishes) {
    EXPECT_TRUE(rc::check([] {
        const int nodes = any(1, 2);
        Rig rig(nodes, kLevels, sliced_a100s(2));
        declare_counts(rig, 3);
        const auto look = [&] { require_nothing_overdrawn(rig.state()); };
        for (int left = any(1, 14); left > 0; --left) {
            const auto qos = *rc::gen::element<std::string>("low", "normal", "high");
            add_and_log(rig, in_qos(any_mixed_job(nodes), qos), minutes{any(1, 5)});
            look();
            rig.pass(minutes{any(0, 1)}, look);
            if (any(0, 3) == 0) put_a_job_first(rig);
            if (any(0, 9) == 0) rig.restart();
        }
        for (int left = 200; left > 0 && !rig.state().jobs().empty(); --left)
            rig.pass(minutes{1}, look);
        RC_ASSERT(rig.state().jobs().empty());
    }));
}

TEST(MixedResources, StartNoLaterThanTheyWerePromised) {
    EXPECT_TRUE(rc::check([] {
        const int nodes = any(1, 2);
        Rig rig(nodes, "[scheduling]\noverdue = \"10m\"\n", sliced_a100s(2));
        declare_counts(rig, 3);
        std::map<JobId, Instant> promised;
        const auto look = [&] {
            for (const scheduler::Booking& booking : rig.state().schedule().bookings()) {
                if (booking.is_firm) promised.try_emplace(booking.job, booking.opening.start);
            }
            for (const auto& [id, start] : promised)
                RC_ASSERT(rig.job(id).job.attempt.started.value_or(rig.now()) <= start);
        };
        for (int left = any(2, 14); left > 0; --left) {
            const JobSpec spec = any_mixed_job(nodes);
            const auto limit = std::chrono::floor<minutes>(spec.time_limit.value_or(Seconds{}));
            add_and_log(rig, spec, minutes{any(1, static_cast<int>(limit.count()))});
            look();
            rig.pass(minutes{any(0, 2)}, look);
        }
        rig.pass(minutes{20}, look);
    }));
}

TEST(MixedResources, LeaveNoJobWaitingThatCouldStart) {
    EXPECT_TRUE(rc::check([] {
        const int nodes = any(1, 2);
        Rig rig(nodes, "[scheduling]\norder = \"arrival\"\n", sliced_a100s(2));
        declare_counts(rig, 3);
        for (int left = any(2, 14); left > 0; --left) {
            add_and_log(rig, any_mixed_job(nodes));
            rig.pass(minutes{any(0, 2)});
            const auto running = rig.state().on_nodes();
            rig.state().schedule().invalidate();
            rig.settle();
            RC_ASSERT(rig.state().on_nodes() == running);
            RC_ASSERT(rig.state().jobs().empty() == rig.state().on_nodes().empty());
        }
    }));
}

}  // namespace
}  // namespace berth::controller
