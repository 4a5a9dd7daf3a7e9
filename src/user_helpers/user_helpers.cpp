#include "user_helpers/user_helpers.h"

#include <sys/wait.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth {
namespace {

constexpr int kMostReadsForOneUser = 8;

}  // namespace

void UserHelpers::start(const UserHelperTask& task, const TakeReply& take) {
    const User& user = task.user;
    reap();
    if (std::ranges::count_if(running_, [&](const auto& one) { return one.second == user.uid; }) >=
        kMostReadsForOneUser)
        fail(Code::too_often, "too many of your files are being read at once",
             "try again in a moment");

    auto [ours, theirs] = make_socket_pair();
    running_[spawn({Installation().daemon(), "--home", home_.root(), "chore"},
                   {.descriptors = {{0, theirs.get()}}})] = user.uid;

    const auto pending = std::make_shared<TakeReply>(take);
    const auto answer = [pending](std::string_view reply) {
        if (const TakeReply once = std::exchange(*pending, nullptr)) once(reply);
    };
    const LinkPtr reader = loop_.open(
        std::move(ours),
        {.on_message = [answer](const LinkPtr&, std::string_view reply) { answer(reply); },
         .on_close =
             [answer, this](const LinkPtr&, const Error&) {
                 answer(encode(Reply(Error{.code = Code::system,
                                           .message = "your files could not be read in time",
                                           .fix = "try again later"})));
                 loop_.after(Seconds{1}, [this] { reap(); });
             }},
        nullptr);
    // Not as arguments, which every user can see.
    reader->send(encode(task));
}

void UserHelpers::reap() {
    std::erase_if(running_,
                  [](const auto& one) { return waitpid(one.first, nullptr, WNOHANG) != 0; });
}

}  // namespace berth
