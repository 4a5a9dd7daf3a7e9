#include "user_helpers/user_helpers.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth {
namespace {

constexpr int kMostHelpersForOneUser = 8;
constexpr Seconds kLogReaderLife{60};
// A helper's own alarm ends it sooner, unless it is stuck in the kernel.
constexpr Seconds kLogReadTimeout{12};
constexpr Seconds kOtherTaskTimeout{28};

}  // namespace

void UserHelpers::start(UserHelperTask task, const TakeReply& take) {
    task.stays = task.reads_log();
    const HelperId id = idle_or_new_helper(task);
    Helper& helper = helpers_.at(id);
    helper.take = take;
    ++helper.tasks;

    loop_.after(task.reads_log() ? kLogReadTimeout : kOtherTaskTimeout,
                [this, id, number = helper.tasks] {
                    const auto found = helpers_.find(id);
                    if (found == helpers_.end()) return;
                    if (found->second.take && found->second.tasks == number) dismiss(id);
                });
    // Not as arguments, which every user can see.
    helper.link->send(encode(task));
}

UserHelpers::HelperId UserHelpers::idle_or_new_helper(const UserHelperTask& task) {
    const User& user = task.user;
    for (const auto& [id, helper] : helpers_) {
        const bool is_same_user = helper.user.uid == user.uid && helper.user.gid == user.gid &&
                                  helper.user.name == user.name;
        if (task.reads_log() && helper.is_idle() && is_same_user) return id;
    }

    reap();
    const auto is_busy_for_user = [&](const auto& entry) {
        return entry.second.user.uid == user.uid && !entry.second.is_idle();
    };
    if (std::ranges::count_if(helpers_, is_busy_for_user) >= kMostHelpersForOneUser) {
        fail(Code::too_often, "too many of your files are being read at once",
             "try again in a moment");
    }
    return spawn_helper(task);
}

UserHelpers::HelperId UserHelpers::spawn_helper(const UserHelperTask& task) {
    auto [ours, theirs] = make_socket_pair();
    const pid_t pid = spawn({Installation().daemon(), "--home", home_.root(), "chore"},
                            {.descriptors = {{0, theirs.get()}}});

    ++last_id_;
    const HelperId id = last_id_;
    LinkHandlers handlers{
        .on_message = [this, id](const LinkPtr&, std::string_view reply) { on_reply(id, reply); },
        .on_close = [this, id](const LinkPtr&, const Error&) { dismiss(id); }};
    helpers_[id] = {.user = task.user,
                    .pid = pid,
                    .link = loop_.open(std::move(ours), std::move(handlers), nullptr),
                    .stays = task.stays};
    if (task.stays) loop_.after(kLogReaderLife, [this, id] { on_old_age(id); });
    return id;
}

void UserHelpers::on_reply(HelperId id, std::string_view reply) {
    Helper& helper = helpers_.at(id);
    const TakeReply take = std::exchange(helper.take, nullptr);
    const bool stays = helper.stays;
    if (take) take(reply);
    if (!stays) dismiss(id);
}

void UserHelpers::on_old_age(HelperId id) {
    const auto found = helpers_.find(id);
    if (found == helpers_.end()) return;
    found->second.stays = false;
    if (found->second.is_idle()) dismiss(id);
}

void UserHelpers::dismiss(HelperId id) {
    Helper& helper = helpers_.at(id);
    if (const LinkPtr link = std::exchange(helper.link, nullptr)) link->close();
    loop_.after(Seconds{1}, [this] { reap(); });

    const TakeReply take = std::exchange(helper.take, nullptr);
    if (!take) return;
    // NFS lets only this signal interrupt a wait.
    kill(helper.pid, SIGKILL);
    take(encode(Reply(Error{.code = Code::system,
                            .message = "your files could not be read in time",
                            .fix = "their file system may be hung; try again later"})));
}

void UserHelpers::reap() {
    std::erase_if(helpers_, [](const auto& entry) {
        return !entry.second.link && waitpid(entry.second.pid, nullptr, WNOHANG) != 0;
    });
}

}  // namespace berth
