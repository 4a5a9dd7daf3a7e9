// Keeps unfinished jobs in step with their owners' accounts.
//
// The name service is asked about each owner every so often. The jobs of a user who has been
// deleted are held. Some name services deny every user while they are down, so those jobs are
// released again if the account comes back.
#pragma once

#include <map>

#include "controller/server/callers.h"
#include "controller/server/commit_loop.h"

namespace berth::controller {

class OwnerCheck {
public:
    OwnerCheck(TaskLoop& loop, CommitLoop& commits, NameCache& names, const Callers& callers);

    // Gives a stretch of the submissions after this one the named groups that their owners are in.
    // Returns the last that it has reached, or 0 at the end.
    JobId add_groups(JobId after);

private:
    void look_up_owners();
    void on_owner(uid_t uid, const NameAnswer& answer);
    void hold_and_release(JobId after);

    TaskLoop& loop_;
    CommitLoop& commits_;
    NameCache& names_;
    const Callers& callers_;

    std::size_t unanswered_ = 0;
    std::map<uid_t, std::string>
        names_found_;  // in this round; the number, for a uid with no account
};

}  // namespace berth::controller
