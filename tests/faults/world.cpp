#include "world.h"

#include <algorithm>
#include <cstdio>

#include "audit.h"
#include "base/format.h"
#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/store/store.h"
#include "host.h"
#include "protocol/codec/codec.h"

namespace berth::faults {
namespace {

constexpr int kStormySteps = 3000;
constexpr int kMostCalmSteps = 200'000;
constexpr int kMostSubmissions = 16;
constexpr std::size_t kShortQueue = 3;

class World {
public:
    World(std::uint64_t seed, Plant plant, bool narrates)
        : nature_{std::mt19937_64(seed), plant, Instant{std::chrono::days{20'000}}},
          narrates_(narrates) {
        for (const char* name : {"n1", "n2", "n3"})
            hosts_.push_back(std::make_unique<Host>(name, nature_));
        // Some histories are nearly calm, and in others little gets done between faults.
        has_leases_ = nature_.one_in(2);
        odds_ = 8 << nature_.below(5);
        start_controller();
    }

    void live() {
        for (int step = 0; step < kStormySteps; ++step) {
            if (nature_.one_in(odds_)) go_wrong();
            if (nature_.one_in(100)) give_command();
            go_on();
        }
        is_calm_ = true;
        disk_is_full_ = false;
        for (const auto& host : hosts_) host->disk_is_full = false;
        for (int step = 0; !is_over(); ++step) {
            if (step == kMostCalmSteps) throw BrokenPromise("a job never ends: " + describe_rest());
            // An operator's work, after two nodes have failed under a job.
            if (step % 500 == 0 && state_)
                controller::act(*state_, {}, {.verb = Verb::release, .everyones = true},
                                nature_.now);
            go_on();
        }
        audit(store_, commands_, nature_.runs);
    }

    Verdict verdict() const { return {{}, static_cast<int>(nature_.runs.size()), faults_}; }

private:
    Host& any_host() {
        return *hosts_.at(static_cast<std::size_t>(nature_.below(static_cast<int>(hosts_.size()))));
    }
    void tell(const std::string& event) const {
        if (narrates_) std::puts(formatted("{} {}", format_utc_time(nature_.now), event).c_str());
    }

    void give_command() {
        const auto submitted = std::ranges::count_if(
            commands_, [](const Command& one) { return one.request.index() == 0; });
        if (const JobId other =
                commands_.empty() ? 0 : commands_.at(nature_.dice() % commands_.size()).job;
            other != 0 && nature_.one_in(4))
            return commands_.push_back(
                {ActRequest{.verb = Verb::cancel, .filter = {.jobs = {{other}}}}});
        if (submitted == kMostSubmissions) return;
        JobSpec spec{.name = formatted("job-{}", commands_.size()),
                     .resources = {.chunks = {{.count = 1 + (nature_.below(4) / 3),
                                               .gpus = nature_.below(3)}},
                                   .spread = Spread::scatter},
                     .time_limit = std::chrono::minutes{1 + nature_.below(5)},
                     .requeue = nature_.one_in(3)};
        if (nature_.one_in(4)) spec.array = IndexSet::parse("1-3");
        commands_.push_back({SubmitRequest{spec.name, spec}});
    }

    void go_wrong() {
        Host& host = any_host();
        const int kind = nature_.below(8);
        ++faults_;
        tell(formatted("fault {} at {}", kind, host.name()));
        switch (kind) {
        case 0: return crash_controller();
        case 1: return host.kill_agent();
        case 2: return host.kill_a_supervisor();
        case 3: return host.reboot();
        case 4: return void(host.disk_is_full = nature_.one_in(3));
        case 5: return void(disk_is_full_ = nature_.one_in(3));
        default:
            // A cut cable, of which the controller may or may not learn at once.
            host.disconnect();
            if (nature_.one_in(4)) host.cut_off_until = nature_.now + Seconds{nature_.below(90)};
            if (state_ && nature_.one_in(2)) controller::node_left(*state_, host.name());
        }
    }

    void go_on() {
        Host& host = any_host();
        const int kind = nature_.below(20);
        if (kind < 8) return work(host);
        if (kind < 11) return host.take_order(!is_calm_ && nature_.one_in(10));
        if (kind < 14) return hear(host);
        if (kind < 17) return flush();
        if (kind == 17) return serve_command();
        if (kind == 18) return mend(host);
        nature_.now += Millis{nature_.below(2000)};
        for (const auto& each : hosts_) tick(*each);
    }

    void work(Host& host) {
        host.work();
        for (const auto& job : host.scripts()) {
            for (const auto& other : hosts_) {
                if (std::ranges::count(other->scripts(), job) > (other.get() == &host ? 1 : 0))
                    throw BrokenPromise(formatted("job {} ran twice at once", job));
            }
        }
    }

    // The controller's part is the gate's.
    void tick(Host& host) {
        host.keep_leases();
        if (nature_.one_in(3)) host.tick();
        if (!state_) return;
        const Millis silence = nature_.now - heard_.at(host.name());
        if (!state_->spools.contains(host.name()))
            return controller::node_silent(*state_, host.name(), silence, nature_.now);
        if (silence <= state_->site.rules.contact_timeout) return;
        host.disconnect();
        controller::node_left(*state_, host.name());
    }

    void mend(Host& host) {
        if (!state_) return start_controller();
        if (!host.has_agent()) return host.start_agent();
        if (host.is_connected() || nature_.now < host.cut_off_until) return;
        // As the gate does when a node knocks.
        controller::node_left(*state_, host.name());
        std::erase_if(state_->effects.orders,
                      [&](const auto& order) { return order.first == host.name(); });
        host.connect();
    }

    void hear(Host& host) {
        if (!state_ || host.to_controller.empty()) return;
        const auto message = decode<NodeMessage>(host.to_controller.front());
        const auto* hello = std::get_if<Hello>(&message);
        if (hello != nullptr || is_calm_ || !nature_.one_in(10)) host.to_controller.pop_front();
        if (hello != nullptr) controller::node_joined(*state_, *hello, nature_.now);
        if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) {
            heard_[host.name()] = nature_.now;
            send(host.name(), *heartbeat);
        }
        if (const auto* hardware = std::get_if<Hardware>(&message))
            controller::node_changed(*state_, host.name(), *hardware);
        if (const auto* report = std::get_if<Report>(&message)) {
            tell(formatted("{} reports {}.{} {}", host.name(), report->attempt.job,
                           report->attempt.number, report->outcome ? "ended" : "running"));
            controller::node_reported(*state_, host.name(), *report, nature_.now);
        }
    }

    void serve_command() {
        const auto command = std::ranges::find_if(
            commands_, [](const Command& one) { return !one.is_answered && !one.is_in_hand; });
        if (!state_ || command == commands_.end() ||
            std::ranges::any_of(state_->nodes,
                                [](const Node& node) { return node.hardware.gpus.empty(); }))
            return;
        if (const auto* submission = std::get_if<SubmitRequest>(&command->request)) {
            command->job = controller::submit(*state_, {}, *submission, nature_.now).id;
        } else {
            const ActResult result =
                controller::act(*state_, {}, std::get<ActRequest>(command->request), nature_.now)
                    .results.at(0);
            command->job = result.error ? 0 : result.job.id;
        }
        command->is_in_hand = true;
        if (nature_.plant == Plant::reply_before_commit) command->is_answered = true;
    }

    // As the server does, but it may die before the commit, after it, or between any two things
    // that it sends.
    void flush() {
        if (!state_) return;
        controller::dispatch(*state_, nature_.now);
        const bool has_changes = store_.has_changes();
        const auto dies = [&] {
            if (is_calm_ || !has_changes || !nature_.one_in(3 * odds_)) return false;
            ++faults_;
            crash_controller();
            return true;
        };
        controller::Effects effects = std::exchange(state_->effects, {});
        if (nature_.plant == Plant::launch_before_commit) {
            for (const auto& [node, order] : std::exchange(effects.orders, {})) send(node, order);
        }
        if (has_changes && disk_is_full_) return crash_controller();
        if (dies()) return;
        store_.commit();
        for (const auto& [node, order] : effects.orders) {
            if (dies()) return;
            send(node, order);
        }
        if (dies()) return;
        for (Command& command : commands_)
            command.is_answered = command.is_answered || command.is_in_hand;
    }

    void send(const std::string& node, const Order& order) {
        if (const auto* launch = std::get_if<Launch>(&order))
            tell(formatted("launch {}.{} part {} on {}", launch->view.job.id,
                           launch->view.job.attempt.number, launch->part, node));
        for (const auto& host : hosts_) {
            if (host->name() == node && host->is_connected())
                host->from_controller.push_back(encode(order));
        }
    }

    void start_controller() {
        static const Site kSite = parse_site("[[nodes]]\nnames = \"n[1-3]\"", "site", "head");
        Site site = kSite;
        site.rules.contact_timeout = Seconds{15};
        site.rules.lease = Seconds{has_leases_ ? 20 : 0};
        for (const auto& host : hosts_) heard_[host->name()] = nature_.now;
        state_ = std::make_unique<controller::State>(site, store_, 0, kShortQueue);
    }

    // What has left it may still arrive.
    void crash_controller() {
        tell("the controller dies");
        store_.roll_back();
        state_.reset();
        for (const auto& host : hosts_) {
            while (!host->from_controller.empty() && !nature_.one_in(3)) host->take_order(false);
            host->disconnect();
        }
        for (Command& command : commands_) {
            if (!command.is_answered) command = {command.request};
        }
    }

    bool is_over() const {
        return state_ && state_->jobs.empty() && !store_.has_changes() &&
               std::ranges::all_of(commands_, &Command::is_answered) &&
               std::ranges::all_of(hosts_, [](const auto& host) { return host->is_at_rest(); });
    }

    std::string describe_rest() {
        std::string text;
        for (const JobView& view : store_.unfinished())
            text += formatted("{} is {}; ", view.job.ref().text(), name_of(view.job.state));
        return text.empty() ? "a node keeps its record" : text;
    }

    Nature nature_;
    bool narrates_;
    int odds_ = 1;
    int faults_ = 0;
    bool has_leases_ = false;
    std::map<std::string, Instant> heard_;  // when each node's last heartbeat came
    bool is_calm_ = false;
    bool disk_is_full_ = false;
    Store store_{":memory:"};
    std::unique_ptr<controller::State> state_;
    std::vector<std::unique_ptr<Host>> hosts_;
    std::vector<Command> commands_;
};

}  // namespace

Verdict live_through(std::uint64_t seed, Plant plant, bool narrates) {
    try {
        World world(seed, plant, narrates);
        world.live();
        return world.verdict();
    } catch (const std::exception& problem) {
        return {problem.what()};
    }
}

}  // namespace berth::faults
