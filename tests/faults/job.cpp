#include "job.h"

#include <csignal>

#include "node/supervisor/node_checks.h"
#include "protocol/codec/codec.h"

namespace berth::faults {

SimulatedJob::SimulatedJob(Simulation& simulation, Witness& witness, const Clock& clock,
                           const node::Spool& spool, const Sickness& sickness, Launch launch)
    : simulation_(simulation),
      witness_(witness),
      clock_(clock),
      spool_(spool),
      sickness_(sickness),
      launch_(std::move(launch)),
      process_(clock) {}

SimulatedJob::~SimulatedJob() {
    for (const Socket::Ptr& socket : waiting_agents_) socket->close();
    if (has_watchdog_) witness_.ended(node(), attempt());
}

Socket::Ptr SimulatedJob::connect() {
    const auto [agents, ours] = Socket::make_pair(simulation_);
    waiting_agents_.push_back(ours);
    return agents;
}

void SimulatedJob::add_steps(Steps& steps) {
    if (phase_ != Phase::running) steps.emplace_back([this] { advance(); });

    // Like the real process, it listens only once the job runs, and for a moment after a prolog.
    const bool listens =
        phase_ == Phase::running || (phase_ == Phase::prepared && supervisor_->has_run_prolog());
    if (!listens) return;
    if (!waiting_agents_.empty()) steps.emplace_back([this] { accept_agent(); });
    process_.add_steps(steps, [this] { phase_ = Phase::exited; });
    if (unread_script_report_ || unreaped_) steps.emplace_back([this] { wake(); });
}

void SimulatedJob::advance() {
    if (phase_ == Phase::claimed) {
        phase_ = Phase::prepared;
        run([](node::Supervisor& supervisor) { supervisor.prepare(); });
    } else if (phase_ == Phase::prepared) {
        phase_ = Phase::running;
        run([](node::Supervisor& supervisor) { supervisor.start(); });
    } else {
        phase_ = Phase::exited;
        try {
            supervisor_ = std::make_unique<node::Supervisor>(launch_, spool_, *this, clock_);
            phase_ = Phase::claimed;
        } catch (const Failure& failure) {
            simulation_.narrate(
                formatted("a supervisor on {} cannot claim: {}", node(), failure.what()));
        } catch (const Crash&) {
            simulation_.narrate(formatted("a supervisor on {} dies as it claims", node()));
        }
    }
}

// Gives the supervisor an event, and then does what each round of the real process's loop does.
void SimulatedJob::run(const std::function<void(node::Supervisor&)>& event) {
    const auto round = [&] {
        node::Supervisor& supervisor = *supervisor_;
        event(supervisor);
        if (phase_ != Phase::running) return;

        if (const auto report = std::exchange(unread_script_report_, std::nullopt))
            supervisor.on_script_report(*report);
        if (const auto status = std::exchange(unreaped_, std::nullopt))
            supervisor.on_script_exit(*status);
        supervisor.check_processes();
        supervisor.check_time();
        if (!supervisor.is_done()) return;
        supervisor.sync();
        phase_ = Phase::exited;
    };
    run_or_die(round, [this] { phase_ = Phase::exited; });
}

void SimulatedJob::wake() {
    if (phase_ != Phase::running) return;
    if (launch_.part == 0 && has_processes()) {
        check_time_limit();
        if (simulation_.elapsed() - started_ >= run_time_)
            end_processes({.code = simulation_.one_in(6) ? 1 : 0});
    }
    run([](node::Supervisor& /*supervisor*/) {});
}

void SimulatedJob::terminate() {
    if (phase_ == Phase::running)
        run([](node::Supervisor& supervisor) { supervisor.on_shutdown(); });
}

void SimulatedJob::check_time_limit() {
    const JobSpec& spec = launch_.view.spec();
    longest_limit_ = std::max(longest_limit_, spec.time_limit.value_or(kForEver));
    const auto graces = spec.stopping.grace * std::ssize(spec.stopping.on_time_limit);
    if (simulation_.elapsed() - started_ > longest_limit_ + graces + Seconds{5})
        throw BrokenPromise{formatted("job {} outlived its time limit", launch_.view.job.id)};
}

void SimulatedJob::accept_agent() {
    if (agent_) agent_->close();
    const auto on_order = [this](const LinkPtr&, std::string_view message) {
        run([&](node::Supervisor& supervisor) { supervisor.on_order(decode<Order>(message)); });
    };
    agent_ = process_.adopt(waiting_agents_.front(), {.on_message = on_order});
    waiting_agents_.pop_front();
    run([](node::Supervisor& supervisor) { supervisor.on_agent_connected(); });
}

void SimulatedJob::send_to_agent(const Report& report) {
    if (agent_) agent_->send(encode(report));
}

std::optional<LaunchFault> SimulatedJob::check_owner() {
    if (sickness_ != Sickness::no_name_service) return std::nullopt;
    return node::own_fault(launch_, "the name service does not answer");
}

std::optional<LaunchFault> SimulatedJob::check_paths() {
    if (sickness_ != Sickness::no_homes || launch_.view.job.lack == Lack::everywhere)
        return std::nullopt;
    return LaunchFault{
        .check = {.kind = NodeCheck::Kind::home, .user = launch_.view.submission->owner},
        .problem = "the home is missing",
        .is_certain = false};
}

void SimulatedJob::create_workspace(std::optional<Traces>& traces) {
    traces = Traces{};
    if (sickness_ == Sickness::no_workspace) fail(Code::system, "tmp does not answer");
}

// The steps of a job may use its other nodes from here on.
void SimulatedJob::adopt_orphans() {
    if (launch_.part > 0) witness_.started(launch_);
}

void SimulatedJob::start_job() {
    if (sickness_ == Sickness::no_process_for_script) fail(Code::system, "cannot fork");
    if (sickness_ == Sickness::script_cannot_enter) {
        unread_script_report_ = {.launch_fault = node::own_fault(launch_, "cannot join a cgroup")};
        unreaped_ = {.code = 127};
        return;
    }

    witness_.started(launch_);
    started_ = simulation_.elapsed();
    run_time_ = Seconds{simulation_.below(simulation_.one_in(4) ? 100 : 15)};
    unread_script_report_ = {.logs = Logs{}};
    simulation_.crash_point(2);
}

std::string SimulatedJob::run_hook(std::string_view kind, const std::string& program) {
    return !program.empty() && simulation_.strikes() ? formatted("the {} failed", kind) : "";
}

// Some jobs catch such a signal and go on.
void SimulatedJob::signal(int number, SignalTarget /*target*/) {
    if (launch_.part == 0 && simulation_.one_in(2)) end_processes({.signal = number});
}

void SimulatedJob::ask_to_end(int number) {
    if (!simulation_.one_in(4)) end_processes({.signal = number});
}

void SimulatedJob::kill(bool /*spare_helpers*/) { end_processes({.signal = SIGKILL}); }

void SimulatedJob::end_processes(ExitStatus status) {
    if (!has_processes()) return;
    witness_.ended(node(), attempt());
    if (launch_.part > 0) return;
    if (status.shell_code() == 0) witness_.succeeded(launch_);
    unreaped_ = status;
}

}  // namespace berth::faults
