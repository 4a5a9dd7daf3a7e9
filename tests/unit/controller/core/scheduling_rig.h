// The controller over pretend nodes and a pretend clock, on which jobs end by themselves.
#pragma once

#include <functional>
#include <set>

#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/store/store.h"
#include "os/clock.h"
#include "support.h"

namespace berth::controller {

using std::chrono::hours;
using std::chrono::minutes;

// Unless it is given other hardware, each node has 8 CPUs and 4 GPUs. A job runs to its limit
// unless it is told to run for less.
class Rig {
public:
    using HardwareOf = std::function<Hardware(const std::string& node)>;

    explicit Rig(int nodes, const std::string& policy = {}, HardwareOf hardware_of = usual_hardware)
        : site_(parse_site(formatted("[[nodes]]\nnames = \"n[1-{}]\"\n{}", nodes, policy), "",
                           "host")),
          hardware_of_(std::move(hardware_of)) {
        restart();
    }

    static Caller caller_named(const std::string& user) {
        const auto uid = static_cast<uid_t>(1000 + (stable_hash(user) % 1'000'000));
        return {.user = {.uid = uid, .name = user}, .identities = {user}};
    }

    State& state() { return *state_; }
    Instant now() const { return now_; }
    JobView job(JobId id) { return list_jobs(*state_, {.jobs = {{id}}}).back(); }
    bool runs(JobId id) { return job(id).job.on_node(); }

    void restart() {
        state_ = std::make_unique<State>(site_, store_, 0);
        for (const DeclaredNode& node : site_.nodes) {
            Hello hello{node.name, "spool", hardware_of_(node.name)};
            for (const JobId id : state_->on_nodes()) {
                if (state_->job(id).open_part_on(node.name))
                    hello.attempts.push_back({attempt_of(state_->job(id))});
            }
            node_joined(*state_, hello, now_);
        }
        settle();
    }

    template <class Change>
    void change_site(const Change& change) {
        change(site_);
        controller::change_site(*state_, site_);
        settle();
    }

    JobId add(JobSpec spec, const std::string& user = "ann", std::optional<minutes> runs_for = {}) {
        const JobId id = submit(*state_, caller_named(user), {{}, std::move(spec)}, now_).id;
        if (runs_for) run_times_[id] = *runs_for;
        settle();
        return id;
    }

    // Calls `look` at each minute.
    template <class Look>
    void pass(minutes time, const Look& look) {
        for (const Instant until = now_ + time; now_ < until; look()) {
            now_ += minutes{1};
            for (const JobId id : std::set(state_->on_nodes())) {
                const Job job = state_->job(id);
                const Seconds run = run_times_.contains(id)
                                        ? run_times_[id]
                                        : state_->spec_of(job).time_limit.value_or(kForEver);
                if (job.elapsed(now_) >= run)
                    report(job.attempt.allocation[0].node, attempt_of(job), Cause::exited);
            }
            obey();
            settle();
        }
    }
    void pass(minutes time) {
        pass(time, [] {});
    }

    void settle() {
        do {
            state_->check_invariants();
            dispatch(*state_, now_);
            state_->check_invariants();
        } while (obey() || has_work(*state_));
        store_.commit();
    }

private:
    static Hardware usual_hardware(const std::string& node) {
        return node_with(node, 8, 4).hardware;
    }

    void report(const std::string& node, AttemptId attempt, std::optional<Cause> cause) {
        Report news{.attempt = attempt, .ready = true, .sent = now_};
        if (cause) news.outcome = {.cause = *cause, .at = now_};
        node_reported(*state_, node, news, now_);
    }

    bool obey() {
        const auto orders = state_->take_effects().orders;
        for (const auto& [node, order] : orders) {
            if (const auto* launch = std::get_if<Launch>(&order);
                launch != nullptr && launch->part > 0)
                report(node, attempt_of(launch->view.job), std::nullopt);
            if (const auto* stop = std::get_if<Stop>(&order))
                report(node, stop->attempt, Cause::cancelled);
        }
        return !orders.empty();
    }

    Site site_;
    HardwareOf hardware_of_;
    Store store_{":memory:"};
    Instant now_ = kNoon;
    std::unique_ptr<State> state_;
    std::map<JobId, Seconds> run_times_;
};

constexpr const char* kLevels =
    "[[qos]]\nname = \"low\"\npriority = -9000\n[[qos]]\nname = \"high\"\npriority = "
    "9000\npreempts = [\"low\"]\n";

}  // namespace berth::controller
