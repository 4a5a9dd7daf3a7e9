#include "node_machine.h"

#include "model/emulation.h"
#include "protocol/codec/codec.h"

namespace berth::faults {

NodeMachine::NodeMachine(Simulation& simulation, Witness& witness, Controllers& controllers,
                         std::string name)
    : simulation_(simulation),
      witness_(witness),
      controllers_(controllers),
      name_(std::move(name)),
      clock_(simulation),
      disk_(simulation),
      spool_("/spool", "/links", disk_) {}

void NodeMachine::add_steps(Steps& steps) {
    bury_supervisors();
    if (agent_process_) agent_process_->add_steps(steps, [this] { kill_agent(); });
    for (const auto& [attempt, job] : jobs_) job->add_steps(steps);
}

void NodeMachine::wake_supervisors() {
    for (const auto& [attempt, job] : jobs_) job->wake();
    bury_supervisors();
}

void NodeMachine::bury_supervisors() {
    std::erase_if(jobs_, [](const auto& entry) { return entry.second->has_exited(); });
}

void NodeMachine::start_agent() {
    if (agent_) return;
    simulation_.narrate(name_ + " starts its agent");
    bury_supervisors();
    agent_process_ = std::make_unique<Process>(clock_);
    gpus_.is_slow = simulation_.below(3) == 0;
    gpus_.on_slow_question = [this](GpuRound round) { answer_about_gpus(round); };
    agent_ = std::make_unique<node::AgentServer>(name_, *this, *agent_process_);
}

// The starts and ends of jobs wait for this, while orders and faults go on arriving.
void NodeMachine::answer_about_gpus(GpuRound round) {
    agent_process_->after(Millis{simulation_.below(1500)}, [this, round] {
        gpus_.read = std::max(gpus_.read, round);
        agent_->gpus_read();
    });
}

void NodeMachine::kill_agent() {
    simulation_.narrate(name_ + " loses its agent");
    agent_.reset();
    agent_process_.reset();
}

void NodeMachine::kill_a_supervisor() {
    if (jobs_.empty()) return;
    const AttemptId attempt = simulation_.any_of(jobs_).first;
    simulation_.narrate(
        formatted("{} loses the supervisor of {}.{}", name_, attempt.job, attempt.number));
    jobs_.erase(attempt);
}

void NodeMachine::reboot() {
    simulation_.narrate(name_ + " loses power");
    if (agent_process_) agent_process_->lose_power();
    kill_agent();
    jobs_.clear();
    witness_.power_lost(name_);
    disk_.reboot();
    clock_.reboot();
}

void NodeMachine::set_sickness(Sickness sickness) {
    simulation_.narrate(formatted("{} has sickness {}", name_, static_cast<int>(sickness)));
    sickness_ = sickness;
}

void NodeMachine::damage_spool() {
    const std::set<AttemptId> attempts = spool_.attempts();
    const bool is_whole = attempts.empty() || simulation_.one_in(3);
    const std::string prefix =
        is_whole ? "/spool/" : spool_.folder(simulation_.any_of(attempts)) + ".";
    simulation_.narrate(formatted("{} loses {}*", name_, prefix));
    disk_.remove_all_starting(prefix);
}

void NodeMachine::cut_off(Millis duration) {
    simulation_.narrate(formatted("{} is cut off for {} ms", name_, duration.count()));
    cut_off_until_ = simulation_.elapsed() + duration;
    for (const Socket::Ptr& uplink : uplinks_) uplink->stall_until(cut_off_until_);
}

void NodeMachine::reset_connection() {
    simulation_.narrate(name_ + " has its connection reset");
    for (const Socket::Ptr& uplink : uplinks_) uplink->hang_up();
}

LinkPtr NodeMachine::Route::open(const node::Endpoint& endpoint, LinkHandlers handlers) {
    if (machine_.simulation_.elapsed() < machine_.cut_off_until_)
        fail(Code::unreachable, "no route to the controller");
    ControllerMachine& controller = machine_.controllers_.on_host(endpoint.address.host);
    const Socket::Ptr uplink = controller.connect_agent();
    uplink->allow_crashes();
    uplink->allow_repeats();
    std::erase_if(machine_.uplinks_, [](const Socket::Ptr& old) { return old->is_closed(); });
    machine_.uplinks_.push_back(uplink);

    if (const auto grant = controller.grant()) {
        handlers.on_message = [grant, this, obey = handlers.on_message](const LinkPtr& link,
                                                                        std::string_view message) {
            machine_.check_order(*grant, message);
            obey(link, message);
        };
    }
    return machine_.agent_process_->adopt(uplink, std::move(handlers));
}

// The next leader counts a node's silence from the start of its own term.
void NodeMachine::check_order(const Grant& grant, std::string_view message) const {
    const auto order = decode<Order>(message);
    const auto* echo = std::get_if<Heartbeat>(&order);
    if (echo == nullptr || !grant.succeeded_at) return;
    const Millis sent = simulation_.elapsed() - (clock_.since_boot() - echo->sent);
    if (sent > *grant.succeeded_at)
        throw BrokenPromise{formatted("a deposed leader renewed the lease of {}", name_)};
}

Hardware NodeMachine::hardware() {
    return {.cpus = 4, .memory = 4096, .gpus = emulated_gpus(name_, {.count = 2})};
}

LinkPtr NodeMachine::start_supervisor(const Launch& launch, LinkHandlers handlers) {
    const AttemptId attempt = attempt_of(launch.view.job);
    if (jobs_.contains(attempt))
        throw BrokenPromise{formatted("job {} has two supervisors on {}", attempt.job, name_)};
    if (sickness_ == Sickness::no_supervisor) fail(Code::system, "cannot start a supervisor");
    disk_.touch(spool_.socket(attempt));
    spool_.link_entry(spool_.socket(attempt));
    simulation_.crash_point(2);

    jobs_[attempt] =
        std::make_unique<SimulatedJob>(simulation_, witness_, clock_, spool_, sickness_, launch);
    LinkPtr link = agent_process_->adopt(jobs_.at(attempt)->connect(), std::move(handlers));
    simulation_.crash_point(2);
    return link;
}

node::SupervisorContact NodeMachine::connect_to_supervisor(AttemptId attempt,
                                                           LinkHandlers handlers) {
    if (simulation_.strikes()) return {};  // as if descriptors had run out
    if (!disk_.has(spool_.socket(attempt)))
        return {.is_dead = !live_supervisors().contains(attempt)};
    if (!jobs_.contains(attempt)) return {.is_dead = true};
    return {.link = agent_process_->adopt(jobs_.at(attempt)->connect(), std::move(handlers))};
}

std::set<AttemptId> NodeMachine::live_supervisors() const {
    std::set<AttemptId> attempts;
    for (const auto& [attempt, job] : jobs_) {
        if (job->has_claimed()) attempts.insert(attempt);
    }
    return attempts;
}

void NodeMachine::terminate_supervisor(AttemptId attempt) {
    if (live_supervisors().contains(attempt)) jobs_.at(attempt)->terminate();
}

void NodeMachine::start_check(const NodeCheck& check) {
    agent_process_->after(Millis{simulation_.below(3000)}, [this, check] {
        const bool lacks_homes = sickness_ == Sickness::no_homes;
        const bool cannot_launch = sickness_ != Sickness::none && !lacks_homes;
        const bool fails = check.kind == NodeCheck::Kind::home ? lacks_homes : cannot_launch;
        agent_->checked(check, fails ? "it is still sick" : "");
    });
}

bool NodeMachine::kill_leftovers(AttemptId attempt, const Traces& /*traces*/) {
    if (jobs_.contains(attempt) && !jobs_.at(attempt)->has_exited())
        throw BrokenPromise{formatted("the supervisor of job {} was taken for dead", attempt.job)};
    witness_.ended(name_, attempt);
    return true;
}

}  // namespace berth::faults
