#include "controllers.h"

namespace berth::faults {

Controllers::Controllers(Simulation& simulation)
    : simulation_(simulation),
      storage_(simulation, simulation.one_in(3) ? Strings{"n1", "n2"} : Strings{}) {
    for (const std::string& name : storage_.is_shared() ? Strings{"n1", "n2"} : Strings{"head"})
        machines_.push_back(std::make_unique<ControllerMachine>(simulation, storage_, name));
}

ControllerMachine& Controllers::on_host(const std::string& name) {
    for (const auto& machine : machines_) {
        if (machine->name() == name) return *machine;
    }
    return *machines_.front();
}

ControllerMachine* Controllers::any_serving() {
    std::vector<ControllerMachine*> serving;
    for (const auto& machine : machines_) {
        if (machine->state() != nullptr) serving.push_back(machine.get());
    }
    return serving.empty() ? nullptr : simulation_.any_of(serving);
}

controller::State* Controllers::state() {
    for (const auto& machine : machines_) {
        if (machine->state() != nullptr && !machine->is_deposed()) return machine->state();
    }
    return nullptr;
}

void Controllers::freeze_or_cut_off() {
    ControllerMachine* machine = any_serving();
    if (machine == nullptr) return;
    // After a short fault, the agents still have their connections to the old leader.
    const Millis duration{simulation_.below(simulation_.one_in(2) ? 40'000 : 5000)};
    if (simulation_.one_in(3)) {
        machine->cut_off(duration);
    } else {
        machine->freeze(duration);
    }
}

}  // namespace berth::faults
