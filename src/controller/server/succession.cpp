#include "controller/server/succession.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "controller/core/controller.h"
#include "os/log.h"

namespace berth::controller {
namespace {

void log_change(const State& state, const ControllerInfo& controller) {
    const ControllerInfo* before = find_named(state.controllers(), controller.name);
    if (before == nullptr || before->state == controller.state) return;
    if (controller.state == ControllerState::ready) {
        log_info(formatted("the standby {} is ready", controller.name));
    } else {
        log_warning(formatted("the standby {} is not ready: {}", controller.name,
                              printable(controller.problem)));
    }
}

}  // namespace

Succession::Succession(Leadership& leadership, TaskLoop& loop, CommitLoop& commits,
                       AgentLinks& agents)
    : leadership_(leadership),
      loop_(loop),
      commits_(commits),
      agents_(agents),
      known_(leadership.exchange_status()),
      last_check_(loop.clock().since_boot()),
      silence_counts_from_(last_check_) {
    const std::string news =
        formatted("{} leads, in epoch {}", leadership_.name(), commits_.state().epoch());
    log_info(news);
    commits_.run_and_log([&] {
        enrol_hosts();
        publish();
        commits_.state().record({.kind = Event::Kind::operation, .text = news});
    });
    loop_.after(kStatusInterval, [this] { tick(); });
}

void Succession::on_rollback() { publish(); }

void Succession::tick() {
    exchange_status();
    commits_.run_and_log([this] {
        enrol_hosts();
        publish();
    });
    hand_over_if_cut_off();
    loop_.after(kStatusInterval, [this] { tick(); });
}

// If that fails, what was known before stands.
void Succession::exchange_status() {
    try {
        known_ = leadership_.exchange_status();
        last_failure_.clear();
    } catch (const Failure& failure) {
        if (last_failure_ != failure.what()) log_warning(printable(failure.what()));
        last_failure_ = failure.what();
    }
}

void Succession::enrol_hosts() {
    for (const KnownController& known : known_)
        enrol_controller(commits_.state(), known.info.name, known.key);
}

void Succession::publish() {
    State& state = commits_.state();
    std::vector<ControllerInfo> controllers;
    for (const KnownController& known : known_) {
        // The list grants trust by name, so the node of that name must be the registered host.
        const Node* node = state.find_node(known.info.name);
        if (node == nullptr || node->key != known.key) continue;

        ControllerInfo& controller = controllers.emplace_back(known.info);
        if (controller.state == ControllerState::ready && !node->online) {
            controller.state = ControllerState::not_ready;
            controller.problem = "its agent is out of contact";
        }
        log_change(state, controller);
    }
    note_controllers(state, std::move(controllers));
}

// This goes by the storage alone, since the standby's agent is out of contact like all the others.
void Succession::hand_over_if_cut_off() {
    const Millis now = loop_.clock().since_boot();
    const std::string successor = next_ready_standby();
    const Millis timeout = commits_.state().site().rules.contact_timeout;

    // A standby that has only just started has had no time to make contact. And a leader that was
    // itself held up, as while the storage was down, has not been listening.
    const bool was_held_up = now - last_check_ > timeout / 2;
    last_check_ = now;
    if (successor.empty() || was_held_up) silence_counts_from_ = now;

    // A new leader is given longer. Its agents may only be slow to find it, and each handover would
    // set them back again.
    constexpr int kTimeoutsForFirstContact = 6;
    const std::optional<Millis> heard = agents_.heard_other_host();
    const Millis silence = now - std::max(heard.value_or(Millis::min()), silence_counts_from_);
    if (silence > (heard ? timeout : kTimeoutsForFirstContact * timeout))
        hand_over(successor, "since no other host is in contact");
}

// The next in order of name, so that two controllers that are cut off do not pass over a third.
std::string Succession::next_ready_standby() const {
    Strings ready;
    for (const KnownController& known : known_) {
        if (known.info.state == ControllerState::ready) ready.push_back(known.info.name);
    }
    if (ready.empty()) return {};
    const auto next = std::ranges::upper_bound(ready, leadership_.name());
    return next == ready.end() ? ready.front() : *next;
}

void Succession::hand_over_soon(const std::string& successor) {
    const std::vector<ControllerInfo>& controllers = commits_.state().controllers();
    const ControllerInfo* controller = find_named(controllers, successor);
    if (controller == nullptr) {
        fail(Code::unknown_host, "there is no controller on " + in_quotes(successor),
             "name one of: " + join(names_in(controllers), ", "));
    }
    if (controller->state == ControllerState::leading) return;
    if (controller->state == ControllerState::not_ready) {
        fail(Code::wrong_state, formatted("{} is not ready: {}", successor, controller->problem),
             "run 'berth doctor' there");
    }
    loop_.post([successor, this] { hand_over(successor, "as an operator has asked"); });
}

void Succession::hand_over(const std::string& successor, const std::string& reason) {
    commits_.run_and_log([this] {
        State& state = commits_.state();
        for (const auto& [job, history] : state.histories()) state.ledger().put(job, history);
    });
    commits_.commit_now();
    leadership_.hand_over(successor, reason);
}

void Succession::remove(const std::string& host) {
    const auto is_removed = [&](const KnownController& known) { return known.info.name == host; };
    if (std::ranges::none_of(known_, is_removed)) return;
    leadership_.unregister(host);
    std::erase_if(known_, is_removed);
    publish();
}

}  // namespace berth::controller
