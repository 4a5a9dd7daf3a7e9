#include "controller/server/owner_check.h"

#include <algorithm>

#include "controller/core/controller.h"

namespace berth::controller {
namespace {

constexpr Seconds kShortestPause{10};
// So that a cluster with many users asks about five of them a second.
constexpr Millis kPauseForEachOwner{200};

// Visits a stretch of the entries after this one. Returns the last that it has reached, or 0 at the
// end.
JobId visit_stretch(const State& state, JobId after,
                    const std::function<void(JobId id, const User& owner)>& visit) {
    constexpr int kEntriesInStretch = 500;
    auto next = state.entries().upper_bound(after);
    for (int done = 0; done < kEntriesInStretch && next != state.entries().end(); ++done, ++next) {
        after = next->first;
        visit(after, User(next->second.submission.outline().brief.owner));
    }
    return next == state.entries().end() ? 0 : after;
}

}  // namespace

OwnerCheck::OwnerCheck(TaskLoop& loop, CommitLoop& commits, NameCache& names,
                       const Callers& callers)
    : loop_(loop), commits_(commits), names_(names), callers_(callers) {
    loop_.post([this] { look_up_owners(); });
}

JobId OwnerCheck::add_groups(JobId after) {
    State& state = commits_.state();
    return visit_stretch(state, after, [&](JobId id, const User& owner) {
        const NameAnswer* account = names_.find(NameQuestion::of_uid(owner.uid));
        const People groups = account == nullptr ? People{} : callers_.groups_of(*account);
        if (!groups.empty()) add_owners_groups(state, id, groups);
    });
}

void OwnerCheck::look_up_owners() {
    const std::set<uid_t> owners = commits_.state().owners();
    names_found_.clear();
    unanswered_ = owners.size();
    for (const uid_t uid : owners) {
        names_.refresh(NameQuestion::of_uid(uid),
                       [uid, this](const NameAnswer& answer) { on_owner(uid, answer); });
    }
    if (owners.empty()) hold_and_release(0);
}

void OwnerCheck::on_owner(uid_t uid, const NameAnswer& answer) {
    if (answer.result == NameAnswer::Result::complete)
        names_found_[uid] = answer.exists ? answer.name : std::to_string(uid);
    --unanswered_;
    if (unanswered_ == 0) hold_and_release(0);
}

// Goes on from the submission after this one, and then begins the next round by itself.
void OwnerCheck::hold_and_release(JobId after) {
    JobId reached = 0;
    commits_.run_and_log([&] {
        State& state = commits_.state();
        reached = visit_stretch(state, after, [&](JobId id, const User& owner) {
            const auto found = names_found_.find(owner.uid);
            if (found == names_found_.end()) return;
            // Another name means that the uid has passed to someone else.
            note_owners_account(state, id,
                                found->second == owner.name || owner.uid == state.owner());
        });
    });

    if (reached != 0) {
        loop_.post([reached, this] { hold_and_release(reached); });
    } else {
        loop_.after(std::max<Millis>(kShortestPause, kPauseForEachOwner * std::ssize(names_found_)),
                    [this] { look_up_owners(); });
    }
}

}  // namespace berth::controller
