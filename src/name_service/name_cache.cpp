#include "name_service/name_cache.h"

#include "base/format.h"
#include "base/text.h"
#include "os/log.h"
#include "os/system.h"

namespace berth {
namespace {

constexpr Seconds kAskAgainAfter{5};
constexpr Seconds kStaleAfter{10};
// A group's members come with each user's answer, and its number hardly ever changes.
constexpr Seconds kAskAgainForGroupAfter{60};
constexpr Millis kLongestWaitWhenStale{250};
constexpr Millis kRetryPause{250};
constexpr Seconds kLongestOutage{5};
constexpr Seconds kLongestSilence{20};
constexpr Millis kWaitersTick{50};

std::string subject_of(const NameQuestion& question) {
    switch (question.kind) {
    case NameQuestion::Kind::user: return "the user " + in_quotes(question.name);
    case NameQuestion::Kind::group: return "the group " + in_quotes(question.name);
    case NameQuestion::Kind::uid: break;
    }
    return formatted("uid {}", question.uid);
}

}  // namespace

const NameAnswer* NameCache::find(const NameQuestion& question) const {
    const auto found = entries_.find(question);
    if (found == entries_.end()) return nullptr;
    const std::optional<NameAnswer>& answer = found->second.answer;
    return answer ? &*answer : nullptr;
}

bool NameCache::is_ready(const Questions& questions) {
    // Every question is tested, so that all that are due are asked at once.
    bool are_ready = true;
    for (const NameQuestion& question : questions) {
        if (!is_ready(question)) are_ready = false;
    }
    return are_ready;
}

bool NameCache::is_ready(const NameQuestion& question) {
    Entry& entry = entries_[question];
    const SteadyTime now = loop_.clock().steady();
    const bool is_known_group =
        question.kind == NameQuestion::Kind::group && entry.answer && entry.answer->exists;

    Millis pause = is_known_group ? kAskAgainForGroupAfter : kAskAgainAfter;
    if (!entry.answer || entry.answer->result != NameAnswer::Result::complete) pause = kRetryPause;
    if (!entry.asked && (!entry.answered || now - *entry.answered >= pause)) {
        entry.asked = now;
        service_.ask(question, true, [question, this](const NameAnswer& answer) {
            entries_.at(question).asked.reset();
            on_answer(question, answer);
        });
    }

    if (!entry.answer) return false;
    // "No such group" from a name service that is partly down must not outlast the outage.
    const Millis fresh_for =
        entry.answer->result == NameAnswer::Result::complete ? Millis(kStaleAfter) : kRetryPause;
    return is_known_group || now - entry.answered.value_or(now) < fresh_for ||
           now - entry.asked.value_or(now) >= kLongestWaitWhenStale;
}

void NameCache::refresh(const NameQuestion& question, std::function<void(const NameAnswer&)> done) {
    service_.ask(question, false,
                 [question, done = std::move(done), this](const NameAnswer& answer) {
                     on_answer(question, answer);
                     done(answer);
                 });
}

void NameCache::on_answer(const NameQuestion& question, const NameAnswer& answer) {
    Entry& entry = entries_[question];
    entry.answered = loop_.clock().steady();
    const bool is_better = answer.result == NameAnswer::Result::complete ||
                           (answer.result == NameAnswer::Result::source_down && !entry.answer);
    if (is_better) entry.answer = answer;

    // An outage must not fill the log.
    if (answer.result == NameAnswer::Result::failed && entry.problem.empty())
        log_warning(formatted("cannot look up {}: {}", subject_of(question), answer.problem));
    entry.problem = answer.problem;
    wake_waiters();
}

void NameCache::await(Questions questions, std::function<void(std::optional<Error>)> done) {
    waiters_.push_back({.questions = std::move(questions),
                        .since = loop_.clock().steady(),
                        .done = std::move(done)});
    set_timer();
}

std::optional<Error> NameCache::reason_to_give_up(const Waiter& waiter) const {
    const NameQuestion& question = waiter.questions.back();
    const Entry& entry = entries_.at(question);
    const Seconds longest = entry.problem.empty() ? kLongestSilence : kLongestOutage;
    if (entry.answer || loop_.clock().steady() - waiter.since < longest) return std::nullopt;
    return Error{
        .code = Code::unreachable,
        .message =
            formatted("the name service of {} gives no answer about {}{}{}", host_name(),
                      subject_of(question), entry.problem.empty() ? "" : ": ", entry.problem),
        .fix =
            "nothing was done; try again later, or ask the administrator to check LDAP, sssd or "
            "nslcd there"};
}

void NameCache::wake_waiters() {
    std::erase_if(waiters_, [this](Waiter& waiter) {
        Questions& left = waiter.questions;
        while (!left.empty() && is_ready(left.back())) left.pop_back();
        const auto error = left.empty() ? std::nullopt : reason_to_give_up(waiter);
        if (!left.empty() && !error) return false;
        loop_.post([done = std::move(waiter.done), error] { done(error); });
        return true;
    });
}

void NameCache::set_timer() {
    if (is_timer_set_ || waiters_.empty()) return;
    is_timer_set_ = true;
    loop_.after(kWaitersTick, [this] {
        is_timer_set_ = false;
        wake_waiters();
        set_timer();
    });
}

}  // namespace berth
