#include "world.h"

#include <algorithm>

#include "audit.h"
#include "node_machine.h"
#include "os/log.h"

namespace berth::faults {
namespace {

constexpr int kStormySteps = 4000;
constexpr int kMostCalmSteps = 200'000;
constexpr Seconds kBetweenTidyings{30};

// The history that is being lived, for the daemons' log.
const Simulation* present = nullptr;

class World {
public:
    World(std::uint64_t seed, bool narrates)
        : simulation_(seed, narrates),
          witness_(simulation_),
          controllers_(simulation_),
          workload_(simulation_, controllers_) {
        present = &simulation_;
        for (const char* name : {"n1", "n2", "n3"})
            nodes_.push_back(
                std::make_unique<NodeMachine>(simulation_, witness_, controllers_, name));
    }
    World(const World&) = delete;
    World& operator=(const World&) = delete;
    ~World() { present = nullptr; }

    Verdict live() {
        for (int step = 0; step < kStormySteps; ++step) {
            if (simulation_.strikes(3)) go_wrong();
            if (simulation_.strikes(20)) step_a_clock();
            if (simulation_.one_in(80)) workload_.give_any_command();
            go_on();
        }
        recover();
        audit(store(), workload_, witness_);
        audit_durations(store(), simulation_.elapsed());
        return {.jobs = witness_.jobs_run(), .faults = simulation_.faults()};
    }

private:
    Store& store() { return *controllers_.storage().store(); }

    // The faults stop, and every job must then end.
    void recover() {
        simulation_.narrate("the faults stop");
        simulation_.calm_down();
        controllers_.storage().is_full = false;
        for (const auto& node : nodes_) {
            node->set_disk_full(false);
            node->set_sickness(Sickness::none);
        }

        Millis next_tidying{0};
        for (int step = 0; !is_over(); ++step) {
            if (step == kMostCalmSteps) throw BrokenPromise{"a job never ends: " + describe_rest()};
            if (simulation_.elapsed() >= next_tidying) {
                workload_.tidy_up();
                next_tidying = simulation_.elapsed() + kBetweenTidyings;
            }
            go_on();
        }
    }

    // Half the time, none. Missing homes are the commonest, since the controller must judge those.
    Sickness any_sickness() {
        constexpr int kSicknesses = static_cast<int>(Sickness::script_cannot_enter);
        if (simulation_.one_in(2)) return Sickness::none;
        if (simulation_.one_in(3)) return Sickness::no_homes;
        return static_cast<Sickness>(1 + simulation_.below(kSicknesses));
    }

    void step_a_clock() {
        simulation_.narrate("a date is stepped");
        if (simulation_.one_in(2)) {
            controllers_.any().step_clock();
        } else {
            simulation_.any_of(nodes_)->step_clock();
        }
    }

    void go_wrong() {
        if (controllers_.storage().is_shared() && simulation_.one_in(5)) {
            controllers_.freeze_or_cut_off();
            return;
        }
        NodeMachine& node = *simulation_.any_of(nodes_);
        switch (simulation_.below(has_sick_nodes_ ? 16 : 13)) {
        case 0: controllers_.any().kill(); break;
        case 1: controllers_.any().lose_power(); break;
        case 2: controllers_.storage().is_full = simulation_.one_in(4); break;
        case 3: node.kill_agent(); break;
        case 4: node.kill_a_supervisor(); break;
        case 5: node.set_disk_full(simulation_.one_in(4)); break;
        case 6: node.reset_connection(); break;
        case 7:
        case 8:
        case 9: node.cut_off(Millis{simulation_.below(60'000)}); break;
        case 10: node.damage_spool(); break;
        case 11:
        case 12: node.reboot(); break;
        default: node.set_sickness(any_sickness());
        }
    }

    // Any process may be the next to run, and time may pass while others still have work.
    void go_on() {
        Steps steps;
        for (const auto& controller : controllers_.all()) controller->add_steps(steps);
        for (const auto& node : nodes_) node->add_steps(steps);
        workload_.add_steps(steps);
        if (steps.empty() || simulation_.one_in(50)) {
            pass_time();
        } else {
            simulation_.any_of(steps)();
        }
    }

    void pass_time() {
        const Millis time{simulation_.below(1000)};
        simulation_.pass(time);
        for (const auto& node : nodes_) {
            node->wake_supervisors();
            if (simulation_.one_in(3)) node->start_agent();
        }
        for (const auto& controller : controllers_.all()) {
            controller->note_time_passed(time);
            if (simulation_.one_in(3)) controller->start();
        }
        if (simulation_.one_in(20)) controllers_.storage().is_full = false;
        workload_.retry();
    }

    bool is_over() {
        const controller::State* state = controllers_.state();
        return state != nullptr && state->jobs().empty() && !store().has_changes() &&
               workload_.is_answered() && std::ranges::all_of(nodes_, &NodeMachine::is_at_rest);
    }

    std::string describe_rest() {
        std::string text;
        const controller::State* state = controllers_.state();
        for (const JobView& view : store().unfinished()) {
            const bool is_known = state != nullptr && state->jobs().contains(view.job.id);
            const Wait wait = is_known ? state->view(state->job(view.job.id)).wait : Wait::none;
            text += formatted("{} is {} ({}); ", view.job.ref().text(), name_of(view.job.state),
                              name_of(wait));
        }
        return text.empty() ? "a node keeps its record" : text;
    }

    Simulation simulation_;
    // Sick nodes run few jobs, so most histories have none.
    bool has_sick_nodes_ = simulation_.one_in(3);
    Witness witness_;
    Controllers controllers_;
    Workload workload_;
    std::vector<std::unique_ptr<NodeMachine>> nodes_;
};

}  // namespace

Verdict live_through(std::uint64_t seed, bool narrates) {
    try {
        return World(seed, narrates).live();
    } catch (const BrokenPromise& broken) {
        return {.broken = broken.what};
    } catch (const std::exception& problem) {
        return {.broken = formatted("a daemon met an exception: {}", problem.what())};
    }
}

}  // namespace berth::faults

// These take the place of the daemons' log.
namespace berth {

void log_info(std::string_view message) { faults::present->narrate(std::string(message)); }

// The controller survives a broken invariant by rolling back, so only its log tells of one.
void rotate_if_full(const std::string& /*path*/) {}

void log_warning(std::string_view message) {
    faults::present->narrate(std::string(message));
    if (message.starts_with("unexpected error") &&
        !contains(message, faults::UnreliableStore::kSurprise))
        throw faults::BrokenPromise{std::string(message)};
}

}  // namespace berth
