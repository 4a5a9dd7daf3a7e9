// The commands that are waiting for news of a job, indexed so that a change finds its own.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "controller/core/access.h"
#include "protocol/loop/link.h"

namespace berth::controller {

class Watchers {
public:
    struct Watch {
        JobRef job;
        Caller caller;
        bool is_being_listed = true;  // the job's present state has yet to be sent in full
        std::set<JobId> changed;  // meanwhile; what the listing has read of these is out of date
    };

    void add(const LinkPtr& link, Watch watch);
    void remove(const LinkPtr& link);
    std::vector<LinkPtr> take_all();

    Watch& of(const LinkPtr& link) { return watches_.at(link); }
    std::vector<LinkPtr> links_for(const Job& job) const;
    bool has_any_for(const Job& job) const { return !links_for(job).empty(); }

private:
    std::map<LinkPtr, Watch> watches_;
    std::map<JobId, std::set<LinkPtr>> by_id_;
};

}  // namespace berth::controller
