// A changed job is what submitting the changed request would have given, through each dialect's own
// commands, and the tasks that have started are left alone.
#include "controller/core/pretend_cluster.h"
#include "dialects/fixtures.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"
#include "dialects/native/native.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"
#include "dialects/slurm/status/control.h"
#include "model/asked.h"
#include "protocol/codec/codec.h"

namespace berth::controller::change_tests {
namespace {

using namespace dialect_tests;

constexpr const char* kSite = R"(
[billing]
gpu = 1
cpu = 0.1
gigabyte = 0

[[qos]]
name = "cheap"
cost = 0.1

[[qos]]
name = "urgent"
allow = ["bob"]

[[accounts]]
name = "lab"

[[accounts]]
name = "class"
budget = 12

[[queues]]
name = "main"
default_time = "1h"
default_cpus = 2
default_memory_per_cpu = "1G"
default_account = "lab"

[[queues]]
name = "spare"
max_time = "3h"
default_memory_per_cpu = "2G"
default_account = "class"
qos = "cheap"

[[queues]]
name = "staff"
allow = ["bob"]

[[rules]]
name = "large-gpu"
when = "gpu_memory >= 40G"
action = "hold"

[[rules]]
name = "long"
queues = ["main"]
max_time = "2h"
action = "hold"

[[rules]]
name = "narrow"
queues = ["spare"]
max_nodes = 2

[[rules]]
name = "say-memory"
require = ["memory", "time", "cpus", "account", "queue"]
action = "advise"
)";

// One part of a request, as it is written at submission and in a change. {} stands for the value.
struct Part {
    std::string_view submitted;
    std::string_view changed;  // empty if the command cannot change it
    Strings values;
};

// Options that are known to agree, whichever of them are given.
struct Vocabulary {
    Dialect dialect;
    std::string_view fixed;  // the script's directives
    std::vector<Part> parts;
};

std::vector<Vocabulary> slurm_vocabularies() {
    const std::vector<Part> common{
        {"-p {}", "Partition={}", {"main", "spare", "spare,main", "staff"}},
        {"-A {}", "Account={}", {"lab", "class"}},
        {"-q {}", "QOS={}", {"cheap", "normal", "urgent"}},
        {"-t {}", "TimeLimit={}", {"30", "150", "240"}},
        {"-J {}", "Name={}", {"one", "two"}},
        {"--nice={}", "Nice={}", {"5", "50"}},
        {"-x {}", "ExcNodeList={}", {"n3", "n2"}},
        {"--mail-type={}", "MailType={}", {"END", "FAIL"}}};
    const Part gres{"--gres={}", "Gres={}", {"gpu:1", "gpu:3", "gpu:1,gpumem:40G", "gpu:a100:2"}};
    const Part memory{"--mem={}", "MinMemoryNode={}", {"1024", "8192"}};
    const Part cpus{"-c {}", "CPUsPerTask={}", {"1", "3"}};
    const Part nodes{"-N {}", "NumNodes={}", {"1", "2", "3"}};

    std::vector<Vocabulary> all{
        {Dialect::slurm, "", {gres, memory, cpus, nodes, {"-w {}", "", {"n1"}}}},
        {Dialect::slurm, "", {gres, cpus, {"-w {}", "ReqNodeList={}", {"n1", "n2"}}}},
        {Dialect::slurm,
         "#SBATCH -n 4",
         {gres, cpus, nodes, {"--mem-per-cpu={}", "MinMemoryCPU={}", {"512", "4096"}}}},
        {Dialect::slurm, "", {gres, memory, cpus, {"-n {}", "NumTasks={}", {"1", "2", "5"}}}},
        {Dialect::slurm, "#SBATCH --ntasks-per-node=2", {gres, memory, cpus, nodes}},
        {Dialect::slurm, "#SBATCH --gpus=6", {memory, cpus, {"-N {}", "NumNodes={}", {"2", "3"}}}},
        {Dialect::slurm, "#SBATCH --cpus-per-gpu=2 --gres=gpu:1", {gres, memory, nodes}}};
    for (Vocabulary& one : all) std::ranges::copy(common, std::back_inserter(one.parts));
    return all;
}

std::vector<Vocabulary> other_vocabularies() {
    const auto same = [](std::string_view option, Strings values) {
        return Part{option, option, std::move(values)};
    };
    const Part walltime = same("-l walltime={}", {"0:30:00", "2:30:00"});
    const Part pbs_account = same("-A {}", {"lab", "class"});
    const Part pbs_queue{"-q {}", "", {"main", "spare"}};
    const std::vector<Part> own{
        same("--time {}", {"30m", "150m"}),     same("--gpus {}", {"1", "a100:3"}),
        same("--cpus {}", {"1", "3"}),          same("--mem {}", {"2G", "9G"}),
        same("--account {}", {"lab", "class"}), same("--qos {}", {"cheap", "urgent"}),
        {"--queue {}", "", {"main", "spare"}}};
    return {{Dialect::pbs,
             "",
             {walltime, pbs_account, pbs_queue, same("-N {}", {"one", "two"}),
              same("-l select={}",
                   {"1:ncpus=1", "2:ncpus=3:ngpus=1", "1:ngpus=1:gpu_mem=40gb:host=n1"}),
              same("-l place={}", {"scatter", "pack:excl"})}},
            {Dialect::pbs,
             "",
             {walltime, pbs_account, pbs_queue, same("-l ncpus={}", {"1", "3"}),
              same("-l ngpus={}", {"1", "2"}), same("-l mem={}", {"1gb", "9gb"})}},
            {Dialect::lsf,
             "",
             {same("-q {}", {"main", "spare"}), same("-P {}", {"lab", "class"}),
              same("-W {}", {"30", "150"}), same("-n {}", {"1", "3", "5"}),
              same("-m {}", {"n1", "'n1 n2'"}),
              same("-gpu {}", {"num=1", "num=1/task", "num=2:gmem=40G"}),
              same("-R rusage[mem={}]", {"1GB", "2GB/host"}), same("-J {}", {"one", "two"})}},
            {Dialect::lsf,
             "#BSUB -n 4",
             {same("-n {}", {"5", "6"}),
              same("-R span[{}]", {"ptile=2", "ptile=3", "hosts=1", "block=2"}),
              same("-gpu {}", {"num=1", "num=1/task"}), same("-M {}", {"1GB", "2GB"})}},
            {Dialect::berth, "", own},
            {Dialect::berth, "#SBATCH -w n1 --gres=gpu:1,gpumem:40G", own},
            {Dialect::berth, "#SBATCH --mem-per-cpu=3G -x n2", own}};
}

// berth's own options are tried on a Slurm script too.
JobSpec spec_of(const Vocabulary& vocabulary, const std::string& options) {
    if (vocabulary.dialect != Dialect::berth)
        return draft_of(vocabulary.dialect, vocabulary.fixed, options).spec;

    static const Grammar kSubmit{.command = "berth submit", .options = native::job_options()};
    Draft draft =
        draft_of(vocabulary.fixed.empty() ? Dialect::berth : Dialect::slurm, vocabulary.fixed);
    native::apply_overrides(command_line_of(kSubmit, options).settings, draft);
    return draft.spec;
}

JobChange change_of(Dialect dialect, const std::string& words, const JobView& view) {
    static const Grammar kChange{.command = "berth change", .options = native::change_options()};
    switch (dialect) {
    case Dialect::slurm:
        return slurm::job_change(slurm::parse_assignments(words_of(words)), view, alice());
    case Dialect::pbs:
        return pbs::job_change(
            command_line_of(pbs::kQalter, words).settings.as_given_to(pbs::kQsub), view, alice());
    case Dialect::lsf:
        return lsf::job_change(command_line_of(lsf::kBmod, words).settings, view, alice());
    case Dialect::berth: break;
    }
    return native::job_change(command_line_of(kChange, words).settings, [&] { return view; });
}

// Each piece by itself, since equal pieces may or may not share a chunk.
std::string describe_fully(Resources resources) {
    std::string text = describe(resources);
    for (const Chunk& chunk : std::exchange(resources.chunks, {})) {
        for (int piece = 0; piece < chunk.count; ++piece)
            text += formatted(" [{} tasks {} CPUs {} GPUs {} {} {}M on {}]", chunk.tasks,
                              chunk.cpus, chunk.gpus, chunk.gpu_kind.model,
                              chunk.gpu_kind.least_memory, chunk.memory, chunk.host);
    }
    const Phrasing& said = resources.phrasing;
    return text + formatted(" most {} memory {} {} said {} {} {} {}", resources.most_hosts,
                            resources.memory_per_host, resources.memory_per_cpu,
                            said.tasks.value_or(0), said.tasks_per_host.value_or(0),
                            said.cpus_per_task.value_or(0), said.gpus.value_or(0));
}

std::string describe_fully(const Submission& submission) {
    Environment facts = facts_of(submission.spec);
    if (submission.spec.resources.pieces() == 1) facts.erase("spread");
    facts["resources"] = describe_fully(submission.spec.resources);
    facts["defaulted"] = join(submission.spec.defaulted, ",");
    for (const Alternative& other : submission.alternatives) {
        facts["in " + other.queue] =
            formatted("{} {} {} {}", other.account, other.qos, describe_fully(other.resources),
                      other.time_limit.value_or(Seconds{0}).count());
    }

    std::string text;
    for (const auto& [name, value] : facts) {
        if (!value.empty()) text += formatted("{}={}; ", name, value);
    }
    return text;
}

// Without the labels, and without how the request was phrased.
std::string describe_terms(const Submission& submission) {
    Submission terms{.alternatives = submission.alternatives};
    ask_again(terms.spec, asked_in(submission.spec));
    terms.spec.resources.phrasing = {};
    for (Alternative& other : terms.alternatives) other.resources.phrasing = {};
    return describe_fully(terms);
}

std::string describe_verdict(const Submission& submission) {
    Strings messages;
    for (const Finding& finding : submission.findings) messages.push_back(finding.message);
    std::ranges::sort(messages);
    return formatted("awaits {}; {}", join(submission.awaited, ","), join(messages, "; "));
}

struct Trial {
    Vocabulary vocabulary;
    std::string before;  // options
    std::string change;
    std::string after;
};

Trial any_trial() {
    std::vector<Vocabulary> all = any(0, 1) == 0 ? slurm_vocabularies() : other_vocabularies();
    Trial trial{.vocabulary =
                    all.at(static_cast<std::size_t>(any(0, static_cast<int>(all.size()) - 1)))};
    for (const Part& part : trial.vocabulary.parts) {
        const auto any_value = [&] {
            return part.values.at(
                static_cast<std::size_t>(any(0, static_cast<int>(part.values.size()) - 1)));
        };
        std::string option;
        if (any(0, 2) == 0) option = replaced(part.submitted, "{}", any_value());
        trial.before += " " + option;
        if (!part.changed.empty() && any(0, 3) == 0) {
            const std::string value = any_value();
            option = replaced(part.submitted, "{}", value);
            trial.change += " " + replaced(part.changed, "{}", value);
        }
        trial.after += " " + option;
    }
    RC_PRE(!trial.change.empty());
    RC_LOG() << trial.vocabulary.fixed << "\nsubmit" << trial.before << "\nchange" << trial.change;
    return trial;
}

// Empty if the action is refused.
std::optional<JobId> unless_refused(const std::function<JobId()>& action) {
    try {
        return action();
    } catch (const Failure&) {
        return std::nullopt;
    }
}

JobId add_held(PretendCluster& cluster, JobSpec spec) {
    spec.hold = true;
    return cluster.add(std::move(spec));
}

void check_change_against_submission() {
    const Trial trial = any_trial();
    PretendCluster cluster(3, kSite);
    const auto submitted = [&](const std::string& options) {
        return unless_refused(
            [&] { return add_held(cluster, spec_of(trial.vocabulary, options)); });
    };
    const JobId id = submitted(trial.before).value_or(0);
    RC_PRE(id != 0);
    cluster.order(Verb::approve, {{id}}, {});
    const JobView before = cluster.job({id});

    const auto changed = unless_refused([&] {
        cluster.change({id}, change_of(trial.vocabulary.dialect, trial.change, before));
        return id;
    });
    const auto fresh = submitted(trial.after);
    RC_ASSERT(changed.has_value() == fresh.has_value());

    const Submission result = *cluster.job({id}).submission;
    if (!fresh) {
        RC_ASSERT(encode(result) == encode(*before.submission));
        return;
    }
    const Submission expected = *cluster.job({*fresh}).submission;
    RC_ASSERT(describe_fully(result) == describe_fully(expected));

    // An approval outlives a change only if the job would get the same.
    if (describe_terms(result) != describe_terms(*before.submission))
        RC_ASSERT(describe_verdict(result) == describe_verdict(expected));
}

TEST(Changes, GiveWhatSubmittingTheChangedRequestWouldHave) {
    EXPECT_TRUE(rc::check(check_change_against_submission));
}

// The records of the tasks 1 and 2, and the bill, after the second has run a while longer.
std::string history_after(const Trial& trial, bool is_changed) {
    PretendCluster cluster(3, kSite);
    JobSpec spec;
    const JobId id = unless_refused([&] {
                         spec = spec_of(trial.vocabulary, trial.before);
                         spec.array = IndexSet::parse("1-4");
                         spec.array_limit = 1;
                         return cluster.add(spec);
                     }).value_or(0);
    RC_PRE(id != 0);
    cluster.order(Verb::approve, {{id}}, {});
    RC_PRE(cluster.job(task(id, 1)).job.on_node());
    cluster.advance(std::chrono::minutes{10});
    cluster.end(task(id, 1));
    RC_PRE(cluster.job(task(id, 2)).job.on_node());
    cluster.order(Verb::hold, {{id}});

    if (is_changed) {
        const JobRef waiting = tasks(id, "3-4");
        RC_PRE(unless_refused([&] {
                   cluster.change(waiting, change_of(trial.vocabulary.dialect, trial.change,
                                                     cluster.job(waiting)));
                   return id;
               }).has_value());
    }
    cluster.advance(std::chrono::minutes{20});
    cluster.restart();
    cluster.order(Verb::suspend, {task(id, 2)});
    cluster.order(Verb::cancel, {task(id, 2)});

    std::string text;
    for (const JobView& view : cluster.jobs(tasks(id, "1-2")))
        text += describe_fully(*view.submission);
    for (const Charge& charge : report_usage(cluster.state(), {}, cluster.now()).charges)
        text += formatted("{} {} {:.6f}; ", charge.account, charge.queue, charge.billed);
    return text;
}

TEST(Changes, LeaveTheTasksThatHaveStartedAndTheirBills) {
    EXPECT_TRUE(rc::check([] {
        const Trial trial = any_trial();
        RC_ASSERT(history_after(trial, true) == history_after(trial, false));
    }));
}

TEST(Changes, GiveAWholeArraysRunningTaskNeitherANewQosNorANewNice) {
    PretendCluster cluster(3, kSite);
    const JobId id = cluster.add(draft_of(Dialect::slurm, "#SBATCH -a 0-1%1 --gres=gpu:1").spec);
    cluster.change({id}, {.qos = "cheap", .nice = 50});

    EXPECT_EQ(cluster.job(task(id, 0)).spec().qos, "normal");
    EXPECT_EQ(cluster.job(task(id, 0)).spec().nice, 0);
    EXPECT_EQ(cluster.job(task(id, 1)).spec().qos, "cheap");
    EXPECT_EQ(cluster.job(task(id, 1)).spec().nice, 50);

    cluster.advance(std::chrono::hours{1});
    EXPECT_NEAR(report_usage(cluster.state(), {}, cluster.now()).charges.at(0).billed, 1.2, 1e-6);
}

TEST(Changes, KeepTheHostThatAJobNames) {
    PretendCluster cluster(3, kSite);
    const JobId id = add_held(cluster, draft_of(Dialect::slurm, "#SBATCH -w n2").spec);
    cluster.change({id}, change_of(Dialect::berth, "--cpus 3", cluster.job({id})));
    expect_values(facts_of(cluster.job({id}).spec()), "cpus=3; required=n2");

    cluster.change({id}, change_of(Dialect::berth, "--nodes 2", cluster.job({id})));
    expect_values(facts_of(cluster.job({id}).spec()), "nodes=2; cpus=6; required=n2");
}

TEST(Changes, ByAnOperatorOpenNoQueueThatTheyDoNotName) {
    PretendCluster cluster(3, kSite);
    const JobId id = add_held(cluster, draft_of(Dialect::slurm, "#SBATCH -p staff,main").spec);
    cluster.change({id}, {.time_limit = std::chrono::minutes{5}}, {});
    EXPECT_EQ(cluster.job({id}).submission->queues(), Strings{"main"});

    cluster.change({id}, {.queue = "staff"}, {});
    cluster.change({id}, {.time_limit = std::chrono::minutes{6}}, {});
    EXPECT_EQ(cluster.job({id}).submission->queues(), Strings{"staff"});
}

TEST(Changes, KeepAJobWithinItsReservation) {
    PretendCluster cluster(3, kSite);
    const Instant from = cluster.now() + std::chrono::hours{1};
    reserve_nodes(cluster.state(),
                  {.name = "demo",
                   .nodes = {"n2"},
                   .from = from,
                   .until = from + std::chrono::hours{5},
                   .users = {"ann"}},
                  cluster.now());
    const JobId id = cluster.add(draft_of(Dialect::slurm, "#SBATCH --reservation=demo").spec);

    for (const char* words : {"StartTime=now", "ReqNodeList=", "NumCPUs=3"}) {
        cluster.change({id}, change_of(Dialect::slurm, words, cluster.job({id})));
        EXPECT_EQ(cluster.job({id}).spec().not_before, from) << words;
        EXPECT_EQ(cluster.job({id}).spec().resources.candidate_hosts, Strings{"n2"}) << words;
    }
}

}  // namespace
}  // namespace berth::controller::change_tests
