// Where a step's tasks go among its job's nodes. Pure.
#pragma once

#include <optional>
#include <vector>

#include "model/node.h"
#include "model/step.h"

namespace berth::steps {

// What a step may have on one node, as positions in the job's allocation on that node.
struct Vacancy {
    std::vector<int> cpus;
    std::vector<int> gpus;
    Mib memory = 0;
};

// A vacancy for each of the nodes, with nothing in use.
std::vector<Vacancy> all_of(const Allocation& allocation);

// Empty if the vacancies are too few.
std::optional<std::vector<StepShare>> lay_out(const StepNeeds& needs, const Allocation& allocation,
                                              const std::vector<Vacancy>& vacancies);

// Fails, saying what is short, unless the job could hold the step if it ran no other.
void require_step_fits(const StepNeeds& needs, const Allocation& allocation);

}  // namespace berth::steps
