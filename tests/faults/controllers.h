// A history's controllers. Most histories have one. The others have two that share their storage,
// on the hosts of the nodes n1 and n2.
#pragma once

#include <memory>
#include <vector>

#include "controller_machine.h"

namespace berth::faults {

class Controllers {
public:
    explicit Controllers(Simulation& simulation);

    Storage& storage() { return storage_; }
    const std::vector<std::unique_ptr<ControllerMachine>>& all() { return machines_; }
    ControllerMachine& any() { return *simulation_.any_of(machines_); }
    // An empty name means the first.
    ControllerMachine& on_host(const std::string& name);
    // Null if none is serving. It may be one that has been deposed.
    ControllerMachine* any_serving();
    // The true leader's; null if there is none.
    controller::State* state();
    // One of the faults that a standby is for.
    void freeze_or_cut_off();

private:
    Simulation& simulation_;
    Storage storage_;
    std::vector<std::unique_ptr<ControllerMachine>> machines_;
};

}  // namespace berth::faults
