// Asks the name service, every so often, about the owner of each unfinished job.
//
// The jobs of a user who has been deleted are held. Some name services deny every user while they
// are down, so those jobs are released again if the account comes back. A job also gains the groups
// that the site has come to name since it was submitted.
#pragma once

#include <map>
#include <set>

#include "controller/server/callers.h"
#include "controller/server/commit_loop.h"

namespace berth::controller {

class OwnerCheck {
public:
    OwnerCheck(TaskLoop& loop, CommitLoop& commits, NameCache& names, const Callers& callers);

    // Begins a round now, or as soon as the present one is over.
    void start();

private:
    struct Account {
        std::string name;  // the uid's number, if it has none
        People groups;

        friend bool operator==(const Account&, const Account&) = default;
    };

    void start_later();
    void look_up_owners();
    void on_owner(uid_t uid, const NameAnswer& answer);
    void apply(JobId after);
    void apply_to(const Entry& entry);

    TaskLoop& loop_;
    CommitLoop& commits_;
    NameCache& names_;
    const Callers& callers_;

    bool is_running_ = false;
    bool is_wanted_again_ = false;
    SteadyTime next_round_;
    int rollbacks_ = 0;
    std::size_t unanswered_ = 0;
    std::map<uid_t, Account> found_;    // in this round
    std::map<uid_t, Account> applied_;  // in the round before
};

}  // namespace berth::controller
