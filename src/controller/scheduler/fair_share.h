// Who has had more than their share, and who less. Accounts are compared with their siblings by
// decayed usage for each share, and then the users within each, as in Slurm's Fair Tree.
#pragma once

#include <map>
#include <vector>

#include "model/policy.h"
#include "model/usage_report.h"

namespace berth::scheduler {

class FairShare {
public:
    FairShare(const std::vector<Account>& accounts, Seconds half_life);

    // An account that the site does not declare is only a label within its user's share, so that
    // inventing one gains nothing.
    std::uint32_t member_for(const std::string& user, const std::string& account);
    void count_waiting(std::uint32_t member, int sign);
    // `rate` is in units an hour.
    void count_running(std::uint32_t member, double rate, Instant started, int sign);
    // Adds a finished run, and returns what is to be stored.
    DecayedUsage settle(std::uint32_t member, double rate, Instant started, Instant ended);
    void restore(const DecayedUsage& decayed);

    // For each member, the part of the waiting members that it comes before: from 0 to 1.
    // Unless `of_all`, it is worked out only for those that are waiting.
    std::vector<float> factors(Instant now, bool of_all = false) const;
    // Each parent comes before its children.
    std::vector<ShareLine> lines(Instant now) const;

private:
    struct Branch {
        std::string user;
        std::string account;
        std::uint32_t parent = 0;
        int shares = 1;
        std::vector<std::uint32_t> children;
        int waiting = 0;  // jobs of a member; members below any other
        int running = 0;
        double rate = 0;
        // These two decay from `at`. Running jobs have used (rate - unspent) / decay.
        double settled = 0;
        double unspent = 0;
        Instant at;
    };

    std::uint32_t branch_for(std::uint32_t parent, const std::string& user,
                             const std::string& account);
    template <class Change>
    void change_upwards(std::uint32_t member, Instant at, const Change& change);
    double left_after(Millis time) const;
    double usage_of(const Branch& branch, Instant now) const;
    void divide(std::uint32_t parent, double low, double high, Instant now, bool of_all,
                std::vector<float>& factors) const;
    void list(std::uint32_t parent, int depth, Instant now, const std::vector<float>& factors,
              std::vector<ShareLine>& lines) const;

    double decay_;  // for each hour
    std::vector<Branch> branches_{1};
    std::map<std::string, std::uint32_t> accounts_;
    std::map<std::tuple<std::uint32_t, std::string, std::string>, std::uint32_t> positions_;
};

}  // namespace berth::scheduler
