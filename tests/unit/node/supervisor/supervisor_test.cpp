#include "node/supervisor/supervisor.h"

#include <csignal>

#include "manual_clock.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::node {
namespace {

// A job that takes no notice of any signal, until the test lets it go.
struct StubbornJob final : JobHost {
    bool is_running = false;
    std::vector<int> signals;
    std::optional<Report> reported;

    void send_to_agent(const Report& report) override { reported = report; }
    std::optional<LaunchFault> check_owner() override { return std::nullopt; }
    std::optional<LaunchFault> check_paths() override { return std::nullopt; }
    std::optional<LaunchFault> check_node() override { return std::nullopt; }
    void create_workspace(std::optional<Traces>& traces) override { traces = Traces{}; }
    bool limit_gpu_memory(const Counts& /*limits*/) override { return true; }
    void start_watchdog(const Traces& /*traces*/) override {}
    void adopt_orphans() override {}
    void start_job() override { is_running = true; }
    std::string run_hook(std::string_view /*kind*/, const std::string& /*program*/) override {
        return {};
    }
    bool has_processes() override { return is_running; }
    bool ran_out_of_memory() override { return false; }
    void signal(int number, SignalTarget /*target*/) override { signals.push_back(number); }
    void ask_to_end(int number) override { signals.push_back(number); }
    void kill(bool /*spare_helpers*/) override { signals.push_back(SIGKILL); }
    bool signal_handlers(int /*number*/) override { return false; }
    bool has_handler_for(int /*number*/) override { return false; }
    void suspend(bool /*suspended*/) override {}
    void measure(Usage& /*usage*/) override {}
    ProcessTotals count_processes() override { return {}; }
    void start_stage_out(const Outcome& /*outcome*/, const Logs& /*logs*/) override {
        is_running = true;
    }
    Usage total_usage(const Usage& sampled) override { return sampled; }
    void warn_steps(int /*signal*/) override {}
    void close_step_socket(steps::JobEnding /*ending*/) override {}
    void write_to_log(const LogFile& /*log*/, const std::string& /*text*/) override {}
    void write_to_terminals(const std::string& /*line*/) override {}
    void write_summary(const JobView& /*ended*/, const LogFile& /*log*/) override {}
    void remove_workspace(const Traces& /*traces*/) override {}
    void remove_cgroups() override {}
};

struct SupervisorTest : testing::Test {
    SupervisorTest() { spool.identity(); }
    ~SupervisorTest() override { remove_tree(folder); }

    void prepare(Seconds lease = Seconds{0}) {
        JobSpec spec = asking(1, 1);
        spec.stopping = {.on_time_limit = {SIGUSR2, SIGTERM},
                         .grace = Seconds{10},
                         .warning = Warning{.signal = SIGUSR1, .before_limit = Seconds{20}}};
        launch.view.submission = std::make_shared<Submission>(Submission{.spec = spec});
        launch.rules.lease = lease;
        supervisor = std::make_unique<Supervisor>(launch, spool, job, clock);
        supervisor->prepare();
    }

    // Wakes the supervisor as often as it asks to be.
    void run_until(Millis time) {
        while (clock.elapsed < time) {
            clock.elapsed = std::min(time, clock.elapsed + supervisor->time_to_sleep());
            supervisor->check_processes();
            supervisor->check_time();
        }
    }

    void let_go() {
        job.is_running = false;
        supervisor->on_script_exit({.signal = SIGKILL});
        supervisor->check_processes();
    }

    Report claim() const { return spool.read_claim({7, 1}).value_or(Report{}); }
    Cause cause() const { return claim().outcome.value_or(Outcome{}).cause; }

    std::string folder = testing::TempDir() + random_token();
    Spool spool{folder};
    ManualClock clock;
    StubbornJob job;
    Launch launch{
        .view = {.job = {.id = 7,
                         .attempt = {.number = 1, .allocation = {{.gpus = {{.uuid = "GPU-0"}}}}}}}};
    std::unique_ptr<Supervisor> supervisor;
};

TEST_F(SupervisorTest, WarnsAndThenSendsEachSignalAGraceApartAtTheTimeLimit) {
    prepare();
    supervisor->start();
    for (const auto& [second, signal] :
         {std::pair{40, SIGUSR1}, {60, SIGUSR2}, {70, SIGTERM}, {80, SIGKILL}}) {
        run_until(Seconds{second} - Millis{1});
        EXPECT_TRUE(job.signals.empty()) << second;
        run_until(Seconds{second});
        EXPECT_EQ(std::exchange(job.signals, {}), std::vector{signal});
    }
    let_go();
    EXPECT_EQ(cause(), Cause::time_limit);
    EXPECT_TRUE(supervisor->is_done());
}

TEST_F(SupervisorTest, RefusesToRunAnAttemptThatHasAClaim) {
    prepare();
    EXPECT_EQ(refusal_of([&] { prepare(); }).code, Code::wrong_state);
}

TEST_F(SupervisorTest, DeclinesAJobThatIsStoppedDuringItsProlog) {
    prepare();
    supervisor->on_order(Stop{});
    supervisor->start();
    EXPECT_FALSE(job.is_running);
    EXPECT_EQ(cause(), Cause::declined);
}

TEST_F(SupervisorTest, KillsWithNoGraceOneLeaseAfterTheLastHeartbeat) {
    prepare(Seconds{10});
    supervisor->start();
    run_until(Seconds{8});
    supervisor->on_order(Heartbeat{Seconds{7}});
    run_until(Seconds{17});
    EXPECT_TRUE(job.signals.empty());

    // This one follows a gap, in which the controller may have given the job up.
    supervisor->on_order(Heartbeat{Seconds{18}});
    run_until(Seconds{18});
    EXPECT_EQ(job.signals.at(0), SIGKILL);
    let_go();
    EXPECT_EQ(cause(), Cause::lost);
}

TEST_F(SupervisorTest, KeepsWhatAJobThatWillNotDieHoldsAndNeverLetsItRunAgain) {
    prepare(Seconds{10});
    supervisor->start();
    run_until(Seconds{30});
    EXPECT_EQ(cause(), Cause::unaccounted);
    EXPECT_EQ(claim().stuck.value_or(NodeAllocation{}).gpus.at(0).uuid, "GPU-0");
    EXPECT_FALSE(supervisor->is_done());

    let_go();
    EXPECT_FALSE(job.reported.value_or(Report{}).stuck);
    EXPECT_TRUE(supervisor->is_done());
}

}  // namespace
}  // namespace berth::node
