// Counts the running jobs against the site's limits on running jobs, and against accounts' budgets.
#pragma once

#include <map>

#include "controller/scheduler/situation.h"
#include "model/ledger.h"
#include "model/site.h"

namespace berth::controller {

// The least that a job of this shape counts against a limit on running GPUs.
std::int64_t least_gpu_thousandths(const scheduler::Shape& shape);

class Caps {
public:
    Caps() = default;
    // Reads what each budget has spent. No running job is counted yet.
    Caps(const Site& site, Ledger& ledger, Instant now);

    bool has_any() const { return has_limits_ || !budgets_.empty(); }
    std::uint32_t limit_group_for(const Site& site, const Submission& submission);
    void spend(const Site& site, const std::string& account, double rate, Instant from,
               Instant until);

    scheduler::Allowances& allowances() { return allowances_; }
    const scheduler::Allowances& allowances() const { return allowances_; }
    std::vector<Budget> budgets() const;
    std::optional<Instant> next_renewal() const;
    // Each limit or budget that holds the job back, in words.
    std::vector<Reason> obstacles(const Site& site, const Submission& submission,
                                  const scheduler::Shape& shape, double cost) const;

private:
    std::size_t budget_of(const Account& account) const;

    bool has_limits_ = false;
    std::vector<Budget> budgets_;  // their allowances come first, in the same order
    scheduler::Allowances allowances_;
    std::map<std::pair<std::string, std::string>, std::uint32_t> limits_;  // by rule and holder
    std::map<std::vector<std::uint32_t>, std::uint32_t> limit_groups_{{{}, 0}};
};

}  // namespace berth::controller
