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

ControllerMachine::ControllerMachine(Simulation& simulation)
    : simulation_(simulation),
      clock_(simulation),
      store_(simulation),
      site_text_(std::to_string(simulation.below(kSiteVariants))) {}

void ControllerMachine::start() {
    if (server_) return;
    simulation_.narrate("the controller starts");
    process_ = std::make_unique<Process>(clock_);
    // Such a short queue counts as long, so that submissions are packed.
    const controller::CommitLoop::Options options{.long_queue = 3, .checks_up_to = 1000};
    server_ = std::make_unique<controller::ControllerServer>(*this, *process_, options);
}

void ControllerMachine::kill() {
    simulation_.narrate("the controller dies");
    server_.reset();
    process_.reset();
    store_.roll_back();
}

void ControllerMachine::lose_power() {
    if (process_) process_->lose_power();
    kill();
    clock_.reboot();
}

void ControllerMachine::add_steps(Steps& steps) {
    if (process_) process_->add_steps(steps, [this] { kill(); });
}

Socket::Ptr ControllerMachine::connect(const std::function<void(const OpenLink&)>& accept) {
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
    if (is_disk_full_) fail(Code::disk_full, "the controller's disk is full");
    store_.commit();
    simulation_.crash_point();
}

// Half the time, the disk fills only between this check and the commit.
void ControllerMachine::require_room(std::size_t /*bytes*/) {
    if (is_disk_full_ && simulation_.one_in(2))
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
    if (is_disk_full_) fail(Code::disk_full, "the controller's disk is full");
    site_text_ = text;
    simulation_.crash_point();
    return {};
}

void ControllerMachine::write_audit_log(const Strings& lines) {
    for (const auto& line : lines) simulation_.narrate(line);
}

}  // namespace berth::faults
