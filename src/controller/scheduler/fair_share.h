// Who has had more than their share, and who less, as in Slurm's Fair Tree.
//
// Accounts form a tree, whose leaves are the members: one user in one account. Each branch keeps
// the usage of everything below it, which halves with every half-life. Running jobs count too. A
// branch keeps their summed rate, from which their usage follows by a formula, so nothing needs
// updating as time passes.
//
// factors() starts with the range from 0 to 1 at the root. It ranks a branch's children by usage
// for each share, gives the child with the least usage the top of the branch's range, and goes on
// down the tree. A child's range is as wide as its part of the waiting members, and a member's
// factor is the middle of its range:
//
//   0                                                     1
//   |        physics (used more)        |     biology     |
//   |  bob (used more)  |      ann      |      carol      |
//
// So every member of an account that has used less comes before every member of its siblings,
// whatever each has used themselves.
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
    // inventing an account gains nothing.
    std::uint32_t member_for(const std::string& user, const std::string& account);
    void count_waiting(std::uint32_t member, int sign);
    // `rate` is in units an hour.
    void count_running(std::uint32_t member, double rate, Instant started, int sign);
    // Adds a finished run, and returns what is to be stored.
    DecayedUsage settle(std::uint32_t member, double rate, Instant started, Instant ended);
    void restore(const DecayedUsage& decayed);

    // For each member, the fraction of the waiting members that it comes before: from 0 to 1.
    // Unless `of_all`, only the waiting members' factors are worked out.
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
        int waiting = 0;  // for a member, its waiting jobs; otherwise the waiting members below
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

    double decay_;  // the rate of decay, for each hour
    std::vector<Branch> branches_{1};
    std::map<std::string, std::uint32_t> accounts_;
    std::map<std::tuple<std::uint32_t, std::string, std::string>, std::uint32_t> positions_;
};

}  // namespace berth::scheduler
