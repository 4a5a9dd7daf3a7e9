// The site's own rules, over one request and over what is running.
#pragma once

#include <map>

#include "model/job.h"
#include "model/site.h"

namespace berth {

// Those of someone's groups that a rule names, to be kept with their job.
People groups_in_rules(const Site& site, const People& identities);
// Narrows what a request leaves open, its time and its number of nodes, to what the rules allow.
void fit_to_rules(Submission& submission, const Site& site);
// Adds and returns a finding for each rule that is set off, an error if it refuses. Notes those
// that hold the job. `whole` is what it would get on idle nodes.
Findings apply_rules(Submission& submission, const Site& site, const Allocation& whole);

// Counts what runs against the limits on that.
class RunningLimits {
public:
    explicit RunningLimits(const Site& site);

    bool empty() const { return rules_.empty(); }
    void count(const Submission& submission, int gpus);
    bool allow(const Submission& submission) const;
    std::vector<const Rule*> rules_for(const Submission& submission) const;

private:
    struct Use {
        int jobs = 0;
        int gpus = 0;
    };
    using Key = std::pair<const Rule*, std::string>;

    std::vector<Key> keys_of(const Submission& submission) const;

    std::vector<const Rule*> rules_;
    std::map<Key, Use> used_;
};

}  // namespace berth
