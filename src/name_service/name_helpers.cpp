#include "name_service/name_helpers.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "config/layout/layout.h"
#include "os/name_service.h"
#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth {
namespace {

constexpr std::size_t kMostHelpers = 16;
// One helper keeps up with a quick name service, so another is added only after this long.
constexpr Millis kBetweenHelpers{25};
constexpr unsigned kLookUpTimeout = 60;  // seconds

// Notes a look-up's error in the answer, and returns its entry.
template <class Entry>
std::optional<Entry> noting_error(LookUp<Entry> look_up, NameAnswer& answer) {
    if (look_up.error != 0) {
        answer.result =
            look_up.has_failed() ? NameAnswer::Result::failed : NameAnswer::Result::source_down;
        answer.problem = look_up.has_failed() ? errno_text(look_up.error) : "a source is down";
    }
    return std::move(look_up.entry);
}

NameAnswer answer_to(const NameQuestion& question) {
    NameAnswer answer{.result = NameAnswer::Result::complete};
    if (question.kind == NameQuestion::Kind::group) {
        const auto group = noting_error(group_entry(question.name), answer);
        answer.exists = group.has_value();
        if (group) answer.gid = group->gid;
        return answer;
    }

    const bool is_by_uid = question.kind == NameQuestion::Kind::uid;
    const auto user =
        noting_error(is_by_uid ? passwd_entry(question.uid) : passwd_entry(question.name), answer);
    if (!user) return answer;
    answer.exists = true;
    answer.name = user->name;
    answer.uid = user->uid;
    answer.gid = user->gid;
    if (!is_by_uid) return answer;

    // The user has been found, so a source that is down is one that this host can do without.
    LookUp<std::vector<gid_t>> groups = group_list(user->name, user->gid);
    if (groups.is_source_down()) groups.error = 0;
    answer.groups = noting_error(std::move(groups), answer).value_or(std::vector<gid_t>{});
    std::ranges::sort(answer.groups);
    return answer;
}

}  // namespace

void NameHelpers::ask(const NameQuestion& question, bool is_urgent,
                      std::function<void(NameAnswer)> done) {
    waiting_.insert(is_urgent ? waiting_.begin() : waiting_.end(),
                    {.question = question, .done = std::move(done)});
    if (running_.empty()) add_helper();
    add_helper_if_behind();
}

void NameHelpers::add_helper() {
    try {
        auto [ours, theirs] = make_socket_pair();
        unreaped_.push_back(
            spawn({Installation().daemon(), "look-up"}, {.descriptors = {{0, theirs.get()}}}));
        give_work(loop_.open(
            std::move(ours),
            {.on_message =
                 [this](const LinkPtr& helper, std::string_view message) {
                     on_answer(helper, decode<NameAnswer>(message));
                 },
             .on_close = [this](const LinkPtr& helper, const Error&) { on_helper_gone(helper); }},
            nullptr));
    } catch (const Failure& failure) {
        loop_.post([done = std::move(waiting_.front().done), problem = failure.error().message] {
            done({.problem = problem});
        });
        waiting_.pop_front();
    }
}

void NameHelpers::give_work(const LinkPtr& helper) {
    if (waiting_.empty()) {
        helper->close();
        reap_soon();
        return;
    }
    helper->send(encode(waiting_.front().question));
    running_[helper] = std::move(waiting_.front());
    waiting_.pop_front();
}

void NameHelpers::on_answer(const LinkPtr& helper, NameAnswer answer) {
    const auto task = running_.extract(helper);
    give_work(helper);
    task.mapped().done(std::move(answer));
}

void NameHelpers::on_helper_gone(const LinkPtr& helper) {
    reap_soon();
    if (const auto task = running_.extract(helper))
        task.mapped().done({.problem = "the look-up hung or crashed"});
}

// Goes on by itself for as long as questions wait.
void NameHelpers::add_helper_if_behind() {
    if (waiting_.empty() || is_check_due_) return;
    is_check_due_ = true;
    loop_.after(kBetweenHelpers, [this] {
        is_check_due_ = false;
        if (!waiting_.empty() && running_.size() < kMostHelpers) add_helper();
        add_helper_if_behind();
    });
}

void NameHelpers::reap_soon() {
    loop_.after(Seconds{1}, [this] {
        std::erase_if(unreaped_,
                      [](pid_t helper) { return waitpid(helper, nullptr, WNOHANG) != 0; });
    });
}

void run_name_helper() {
    Channel daemon(duplicate(STDIN_FILENO));
    close_descriptors_from(STDERR_FILENO + 1, {daemon.fd()});
    // A daemon that is starting still has its starter's pipes as these, which must not be held
    // open.
    const Fd nothing = Fd::open("/dev/null", O_WRONLY);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);

    while (const auto message = daemon.receive(Seconds{kLookUpTimeout})) {
        alarm(kLookUpTimeout);
        daemon.send(encode(answer_to(decode<NameQuestion>(*message))));
    }
}

}  // namespace berth
