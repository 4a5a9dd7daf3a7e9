// Divides one job's CPUs and GPUs among the steps that run at the same time. Pure.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "steps/layout/layout.h"

namespace berth::steps {

class StepAllocator {
public:
    explicit StepAllocator(Allocation allocation) : allocation_(std::move(allocation)) {}

    // Empty if the step must wait. Fails if it could never run. A step gets the next number as it
    // is granted, unless it has taken one before.
    std::optional<Grant> reserve(const StepNeeds& needs, std::optional<int> number = std::nullopt);
    int take_number() { return next_step_++; }
    // Empty unless the step is running.
    std::optional<Grant> grant_of(int step) const;
    void release(int step) { steps_.erase(step); }
    // "step 0 (python) holds 4 CPUs and 1 GPU on n1".
    std::string blockers_of(const StepNeeds& needs) const;

private:
    struct Step {
        std::string name;
        std::optional<int> parent;
        std::vector<StepShare> held;
        std::vector<StepShare> nodes;  // where it runs, even if it holds nothing there
    };

    // The steps whose CPUs and GPUs a new step may not use. Its ancestors are left out, since they
    // wait for it, and it would then wait for them.
    std::map<int, const Step*> rivals_of(const StepNeeds& needs) const;

    Allocation allocation_;
    std::map<int, Step> steps_;
    int next_step_ = 0;
};

}  // namespace berth::steps
