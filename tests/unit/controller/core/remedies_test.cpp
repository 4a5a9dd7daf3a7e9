// Each remedy that `berth why` offers starts the job, when its command is run as it is written.
#include "controller/admission/entitlement.h"
#include "controller/core/pretend_cluster.h"
#include "dialects/fixtures.h"
#include "dialects/native/native.h"

namespace berth::controller::remedy_tests {
namespace {

using namespace dialect_tests;

constexpr const char* kSite = R"(
[[queues]]
name = "main"
nodes = "n[1-2]"
default_cpus = 2
default_memory_per_cpu = "4G"

[[queues]]
name = "wide"
nodes = "n[2-3]"
default_cpus = 4
default_time = "2h"

[[queues]]
name = "host"
nodes = "n3"
guest_time = "1h"

[[rules]]
name = "many-cpus-for-a-gpu"
when = "cpus_per_gpu > 5"
action = "hold"

[[rules]]
name = "not-too-brief"
when = "time < 33m and gpus > 2"

[[rules]]
name = "six-each"
max_running_gpus = 6
)";

JobSpec sbatch(const std::string& options) { return draft_of(Dialect::slurm, "", options).spec; }

std::vector<Remedy> remedies_for(PretendCluster& cluster, JobId id) {
    const Caller owner = PretendCluster::user(cluster.job({id}).submission->owner.name);
    return explain(cluster.state(), owner, cluster.jobs({id}).back(), cluster.now()).remedies;
}

void run_command(PretendCluster& cluster, const std::string& command) {
    static const Grammar kChange{.command = "berth change", .options = native::change_options()};
    const CommandLine line = command_line_of(kChange, command.substr(command.find(' ', 6)));
    const JobRef job = JobRef::parse(line.operands.at(0)).value_or(JobRef{});
    const JobView view = cluster.jobs(job).back();

    JobChange change;
    if (command.starts_with("berth move")) {
        const Queue& queue = *cluster.state().site().find_queue(line.operands.at(1));
        (admission::may_be_guest(*view.submission, queue) ? change.guest_in : change.queue) =
            queue.name;
    } else {
        change = native::job_change(line.settings, [&] { return JobView(view); });
    }
    cluster.change(job, change, PretendCluster::user(view.submission->owner.name));
}

TEST(Remedies, OfferNoFewerGpusToAJobWhoseNodeLacksCpus) {
    PretendCluster cluster(3);
    cluster.add(sbatch("-w n1 -c 8"));
    EXPECT_TRUE(remedies_for(cluster, cluster.add(sbatch("-w n1 --gpus=2"))).empty());
}

TEST(Remedies, ShortenOnlyTheTasksThatWait) {
    PretendCluster cluster(1);
    const JobId array = cluster.add(sbatch("-a 1-3%1 -t 300"));
    cluster.add(sbatch("--exclusive -t 60"), PretendCluster::user("bob"));
    cluster.advance(std::chrono::hours{4});
    cluster.change({array}, {.array_limit = 2, .nice = 1'000'000});

    const std::vector<Remedy> remedies = remedies_for(cluster, array);
    ASSERT_EQ(remedies.size(), 1U);
    run_command(cluster, remedies[0].command);
    EXPECT_TRUE(cluster.job(task(array, 2)).job.on_node());
    EXPECT_EQ(cluster.job(task(array, 1)).spec().time_limit, std::chrono::minutes{300});
}

std::string any_options() {
    const auto one_of = [](const Strings& choices) {
        return " " +
               choices.at(static_cast<std::size_t>(any(0, static_cast<int>(choices.size()) - 1)));
    };
    std::string options =
        one_of({"", "", "--gpus=2", "--gres=gpu:3", "--gres=gpu:a100:4", "--gpus=6"});
    options += one_of({"", "", "-c 3", "-c 6", "-n 4", "-N 2", "-N 2 -c 3", "--exclusive"});
    options += one_of({"", "", "--mem=40G", "--mem-per-cpu=10G"});
    options += one_of({"", "-t 40", "-t 60", "-t 300"});
    options += one_of({"", "", "", "-w n1", "-w n2", "-x n2", "-p wide", "-p main,wide"});
    return options + one_of({"", "", "", "-a 1-3", "--no-requeue"});
}

struct Submitted {
    std::string options;
    std::string user;
};

// The same history gives the same cluster, so that each remedy can be tried on a copy.
void replay(const std::vector<Submitted>& history, PretendCluster& cluster) {
    cluster.skip_invariants();
    for (const Submitted& job : history) {
        try {
            cluster.add(sbatch(job.options), PretendCluster::user(job.user));
        } catch (const Failure&) {
            continue;  // the site refuses some requests
        }
        cluster.advance(std::chrono::minutes{2});
    }
}

void check_every_remedy(int& remedies_tried) {
    std::vector<Submitted> history;
    for (int left = any(3, 7); left > 0; --left) {
        history.push_back({any_options(), any(0, 1) == 0 ? "ann" : "bob"});
        RC_LOG() << history.back().user << ": sbatch" << history.back().options << "\n";
    }
    PretendCluster cluster(3, kSite);
    replay(history, cluster);

    for (const auto& [id, entry] : cluster.state().entries()) {
        if (entry.pending_tasks() == 0) continue;
        for (const Remedy& remedy : remedies_for(cluster, id)) {
            RC_LOG() << remedy.command << "\n";
            PretendCluster copy(3, kSite);
            replay(history, copy);
            run_command(copy, remedy.command);
            RC_ASSERT(copy.state().entry(id).tally.running > entry.tally.running);
            ++remedies_tried;
        }
    }
}

TEST(Remedies, OfferNoQueueThatTheJobCouldNotUse) {
    PretendCluster cluster(3, kSite);
    replay({{"--gres=gpu:3 -t 40", "ann"},
            {"-w n2 -a 1-3", "ann"},
            {"--gpus=2 -c 6", "bob"},
            {"-t 40 -w n1 -a 1-3", "bob"}},
           cluster);
    for (const Remedy& remedy : remedies_for(cluster, 6))
        EXPECT_NE(remedy.kind, "guest") << remedy.text;
}

TEST(Remedies, EachStartsTheJob) {
    int remedies_tried = 0;
    EXPECT_TRUE(rc::check([&] { check_every_remedy(remedies_tried); }));
    EXPECT_GT(remedies_tried, 30);
}

}  // namespace
}  // namespace berth::controller::remedy_tests
