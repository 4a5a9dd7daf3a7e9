#include "daemon/control/log_readers.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/format.h"
#include "base/layout.h"
#include "model/requests.h"
#include "wire/codec.h"
#include "wire/socket.h"

namespace berth {
namespace {

constexpr int kMostReadsForOneUser = 8;
constexpr unsigned kReadPatience = 10;  // seconds
constexpr std::size_t kLargestPiece = std::size_t{256} << 10U;

LogPiece read_piece(const LogFile& log, std::int64_t offset) {
    // Without blocking, since the path may have become a pipe.
    const Fd file = Fd::try_open(log.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file && errno == EACCES)
        fail(Code::denied, "you may not read " + in_quotes(log.path), "ask the job's owner");
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    LogPiece piece{.size = std::max<std::int64_t>(status.st_size - log.offset, 0)};
    piece.offset =
        std::clamp<std::int64_t>(offset < 0 ? piece.size + offset : offset, 0, piece.size);
    piece.bytes.resize(
        std::min(kLargestPiece, static_cast<std::size_t>(piece.size - piece.offset)));
    const ssize_t length =
        pread(file.get(), piece.bytes.data(), piece.bytes.size(), log.offset + piece.offset);
    if (length < 0) fail_errno("read", log.path);
    piece.bytes.resize(static_cast<std::size_t>(length));
    return piece;
}

}  // namespace

void LogReaders::start(const LinkPtr& asker, const User& user, const LogFile& log,
                       std::int64_t offset) {
    if (log.path.empty()) return asker->send(encode(Reply(LogPiece{})));
    reap();
    if (std::ranges::count_if(running_, [&](const auto& one) { return one.second == user.uid; }) >=
        kMostReadsForOneUser)
        fail(Code::too_often, "too many of your logs are being read at once",
             "try again in a moment");
    auto [ours, theirs] = make_socket_pair();
    running_[spawn({Installation().daemon(), "read-log"}, {.descriptors = {{0, theirs.get()}}})] =
        user.uid;
    const auto pending = std::make_shared<LinkPtr>(asker);
    const auto answer = [pending](std::string_view reply) {
        if (const LinkPtr link = std::exchange(*pending, nullptr)) link->send(reply);
    };
    const LinkPtr reader = loop_.open(
        std::move(ours),
        {.on_message = [answer](const LinkPtr&, std::string_view reply) { answer(reply); },
         .on_close =
             [answer, this](const LinkPtr&, const Error&) {
                 answer(encode(Reply(Error{.code = Code::system,
                                           .message = "the log's disk did not answer in time",
                                           .fix = "try again later"})));
                 loop_.after(Seconds{1}, [this] { reap(); });
             }},
        nullptr);
    // Not as arguments, which every user can see.
    reader->send(encode(LogOrder{user, log, offset}));
}

void LogReaders::reap() {
    std::erase_if(running_,
                  [](const auto& one) { return waitpid(one.first, nullptr, WNOHANG) != 0; });
}

void run_log_reader() {
    alarm(kReadPatience);
    Channel channel(duplicate(STDIN_FILENO));
    const auto message = channel.receive(Seconds{kReadPatience});
    if (!message) return;
    try {
        const auto order = decode<LogOrder>(*message);
        become(order.user);
        channel.send(encode(Reply(read_piece(order.log, order.offset))));
    } catch (const Failure& failure) {
        channel.send(encode(Reply(failure.error())));
    }
}

}  // namespace berth
