#include "controller_machine.h"

#include "base/units.h"
#include "config/site/site_file.h"

namespace berth::faults {
namespace {

constexpr const char* kSite = R"(
[[nodes]]
names = "n[1-3]"

[[queues]]
name = "main"
default = true

[[queues]]
name = "small"
nodes = ["n1"]

[[qos]]
name = "low"

[[qos]]
name = "high"
priority = 5000
preempts = ["low"]
)";

}  // namespace

ControllerMachine::ControllerMachine(Simulation& simulation, Storage& storage, std::string name)
    : simulation_(simulation), storage_(storage), name_(std::move(name)), clock_(simulation) {}

void ControllerMachine::start() {
    if (process_ || is_frozen()) return;
    simulation_.narrate(formatted("the controller on {} starts", name_));
    process_ = std::make_unique<Process>(clock_);
    if (!storage_.is_shared()) {
        serve();
        return;
    }
    mount_ = std::make_unique<Mount>(storage_);
    standby_ = std::make_unique<controller::Standby>(
        controller::Standby::Start{.name = name_,
                                   .term = std::to_string(simulation_.next_serial())},
        *mount_, *process_, [this](const controller::LeaderRecord& record) { lead(record); });
}

void ControllerMachine::lead(const controller::LeaderRecord& record) {
    const auto step_down = [this](const std::string& reason) {
        simulation_.narrate(formatted("{} steps down: {}", name_, reason));
        throw Crash{};
    };
    leadership_ = std::make_unique<controller::Leadership>(record, *mount_, clock_, step_down);
    try {
        serve();
    } catch (const Failure& failure) {
        step_down(failure.what());
    }
}

void ControllerMachine::serve() {
    store_ = storage_.store();
    // Such a short queue counts as long, so that submissions are packed.
    const controller::CommitLoop::Options options{.long_queue = 3, .checks_up_to = 1000};
    server_ = std::make_unique<controller::ControllerServer>(*this, *process_, options);
}

void ControllerMachine::end_process() {
    server_.reset();
    leadership_.reset();
    standby_.reset();
    process_.reset();
    if (store_) store_->roll_back();
    store_.reset();
    mount_.reset();
}

void ControllerMachine::kill() {
    simulation_.narrate(formatted("the controller on {} dies", name_));
    if (mount_) mount_->unlock();
    end_process();
}

void ControllerMachine::lose_power() {
    simulation_.narrate(formatted("the controller on {} loses power", name_));
    if (process_) process_->lose_power();
    expire_lock_later();
    end_process();
    clock_.reboot();
}

void ControllerMachine::freeze(Millis duration) {
    simulation_.narrate(
        formatted("the controller on {} freezes for {} ms", name_, duration.count()));
    frozen_until_ = simulation_.elapsed() + duration;
    do_clocks_freeze_ = simulation_.one_in(2);
    expire_lock_later();
}

void ControllerMachine::cut_off(Millis duration) {
    simulation_.narrate(
        formatted("the controller on {} is cut off for {} ms", name_, duration.count()));
    cut_off_until_ = simulation_.elapsed() + duration;
    if (process_) process_->stall_sockets_until(cut_off_until_);
}

void ControllerMachine::expire_lock_later() {
    if (!mount_ || !mount_->grant() || is_deposed()) return;
    expiring_ = mount_->grant();
    expires_ =
        simulation_.elapsed() + Millis{simulation_.below(simulation_.one_in(2) ? 10'000 : 500)};
}

void ControllerMachine::note_time_passed(Millis time) {
    if (is_frozen() && do_clocks_freeze_) clock_.stand_still(time);
    if (expiring_ && expiring_ == grant() && !is_frozen()) expiring_.reset();
    if (!expiring_ || simulation_.elapsed() < expires_) return;
    storage_.revoke(std::exchange(expiring_, nullptr));
}

void ControllerMachine::add_steps(Steps& steps) {
    if (process_ && !is_frozen()) process_->add_steps(steps, [this] { kill(); });
}

Socket::Ptr ControllerMachine::connect(const std::function<void(const OpenLink&)>& accept) {
    if (is_frozen() || simulation_.elapsed() < cut_off_until_) {
        const auto ends = Socket::make_pair(simulation_);
        ends.second->vanish();
        return ends.first;
    }
    if (!server_) fail(Code::unreachable, "the controller is not running");
    const auto ends = Socket::make_pair(simulation_);
    ends.second->allow_crashes();
    bool is_accepted = false;
    const OpenLink open = [&](LinkHandlers handlers) {
        is_accepted = true;
        return process_->adopt(ends.second, std::move(handlers));
    };
    run_or_die([&] { accept(open); }, [this] { kill(); });
    if (!is_accepted) ends.second->close();
    return ends.first;
}

Socket::Ptr ControllerMachine::connect_agent() {
    return connect([this](const OpenLink& open) { server_->accept_host({}, open); });
}

Socket::Ptr ControllerMachine::connect_command(uid_t user) {
    return connect([&](const OpenLink& open) { server_->accept_command({.uid = user}, open); });
}

void ControllerMachine::ask(const NameQuestion& question, bool /*is_urgent*/,
                            std::function<void(NameAnswer)> done) {
    NameAnswer answer{.result = NameAnswer::Result::complete,
                      .exists = true,
                      .name = formatted("user{}", question.uid),
                      .uid = question.uid};
    if (simulation_.strikes()) {
        answer = {.problem = "an outage"};
    } else if (simulation_.strikes()) {
        answer = {.result = NameAnswer::Result::source_down, .problem = "a source is down"};
    }
    const Millis delay{simulation_.strikes() ? simulation_.below(30'000) : 0};
    process_->after(delay, [answer, done = std::move(done)] { done(answer); });
}

void ControllerMachine::commit() {
    simulation_.crash_point();
    if (storage_.is_full) fail(Code::disk_full, "the controller's disk is full");
    if (mount_) mount_->access();
    store_->commit();
    simulation_.crash_point();
}

// Half the time, the disk fills only between this check and the commit.
void ControllerMachine::require_room(std::size_t /*bytes*/) {
    if (storage_.is_full && simulation_.one_in(2))
        fail(Code::disk_full, "the controller's disk is full");
}

Site ControllerMachine::parse_site(const std::string& text, const std::string& /*file*/) const {
    static const Site kBase = berth::parse_site(kSite, "site", "head");
    const auto bits = static_cast<unsigned>(to_number(text).value_or(0));
    Site site = kBase;
    site.name = text;
    site.scheduling.preempt_grace = Seconds{5};
    site.rules.contact_timeout = Seconds{8};
    site.rules.lease = Seconds{(bits & 1U) != 0 ? 12 : 0};
    site.requeue = (bits & 2U) != 0;
    site.scheduling.backfill = (bits & 4U) != 0;
    if ((bits & 8U) != 0) site.rules.hooks = {.prolog = "prolog", .epilog = "epilog"};
    if ((bits & 16U) != 0) site.queues.at(1).guest_time = std::chrono::minutes{5};
    return site;
}

Findings ControllerMachine::store_site(const std::string& text, const std::string& /*file*/) {
    if (storage_.is_full) fail(Code::disk_full, "the controller's disk is full");
    confirm_lead();
    if (mount_) mount_->access();
    if (is_deposed()) fail(Code::system, "the folder for drafts has gone");
    storage_.site_text = text;
    simulation_.crash_point();
    return {};
}

void ControllerMachine::write_audit_log(const Strings& lines) {
    for (const auto& line : lines) simulation_.narrate(line);
}

}  // namespace berth::faults
