#include "controller/server/owner_check.h"

#include <algorithm>

#include "controller/core/controller.h"

namespace berth::controller {
namespace {

constexpr Seconds kShortestPause{10};
// So that a cluster with many users asks about five of them a second.
constexpr Millis kPauseForEachOwner{200};
constexpr int kEntriesInStretch = 500;

}  // namespace

OwnerCheck::OwnerCheck(TaskLoop& loop, CommitLoop& commits, NameCache& names,
                       const Callers& callers)
    : loop_(loop), commits_(commits), names_(names), callers_(callers) {
    loop_.post([this] { start(); });
}

void OwnerCheck::start() {
    is_wanted_again_ = is_running_;
    if (is_running_) return;
    is_running_ = true;

    // An owner's groups cannot be named before the site's have been looked up.
    if (names_.is_ready(callers_.named_groups())) {
        look_up_owners();
    } else {
        names_.await(callers_.named_groups(), [this](const auto&) { look_up_owners(); });
    }
}

void OwnerCheck::look_up_owners() {
    std::set<uid_t> owners;
    for (const auto& [id, entry] : commits_.state().entries())
        owners.insert(entry.submission.outline().brief.owner.uid);

    unanswered_ = owners.size();
    for (const uid_t uid : owners) {
        names_.refresh(NameQuestion::of_uid(uid),
                       [uid, this](const NameAnswer& answer) { on_owner(uid, answer); });
    }
    if (owners.empty()) apply(0);
}

void OwnerCheck::on_owner(uid_t uid, const NameAnswer& answer) {
    if (answer.result != NameAnswer::Result::failed) {
        found_[uid] = {.name = answer.exists ? answer.name : std::to_string(uid),
                       .groups = callers_.groups_of(answer)};
    }
    --unanswered_;
    if (unanswered_ == 0) apply(0);
}

// Goes on from the submission after this one, and then comes back by itself.
void OwnerCheck::apply(JobId after) {
    bool has_more = false;
    commits_.run_and_log([&] {
        const auto& entries = commits_.state().entries();
        auto next = entries.upper_bound(after);
        for (int done = 0; done < kEntriesInStretch && next != entries.end(); ++done, ++next) {
            after = next->first;
            apply_to(next->second);
        }
        has_more = next != entries.end();
    });
    if (has_more) {
        loop_.post([after, this] { apply(after); });
        return;
    }

    applied_ = std::exchange(found_, {});
    start_later();
}

void OwnerCheck::apply_to(const Entry& entry) {
    State& state = commits_.state();
    const User owner = entry.submission.outline().brief.owner;
    const auto found = found_.find(owner.uid);
    if (found == found_.end()) return;
    const Account& account = found->second;

    // Another name means that the uid has passed to someone else.
    const bool has_account = account.name == owner.name || owner.uid == state.owner();
    note_owners_account(state, entry.id(), has_account);

    // This unpacks the submission, so it is done only when there may be something new.
    const auto before = applied_.find(owner.uid);
    const bool is_news = before == applied_.end() || before->second != account;
    if (has_account && is_news && !account.groups.empty())
        add_owners_groups(state, entry.id(), account.groups);
}

void OwnerCheck::start_later() {
    is_running_ = false;
    if (rollbacks_ != commits_.rollbacks()) applied_.clear();
    rollbacks_ = commits_.rollbacks();

    Millis pause = std::max<Millis>(kShortestPause, kPauseForEachOwner * std::ssize(applied_));
    if (is_wanted_again_) pause = Millis{0};
    next_round_ = loop_.clock().steady() + pause;
    // A round that was started early has left its predecessor's timer behind.
    loop_.after(pause, [this] {
        if (!is_running_ && loop_.clock().steady() >= next_round_) start();
    });
}

}  // namespace berth::controller
