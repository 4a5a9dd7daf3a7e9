// ssh forwards two Unix sockets: one to the port on the node's loopback, and one to the port at the
// node's own address. A server may listen on either. The connection's one session answers each line
// that it is sent with the position of the socket that leads to the server, or with "none". It ends
// with this process, and so does the step.
#include "steps/client/ssh_port_route.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <list>

#include "base/format.h"
#include "base/units.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"
#include "protocol/wire/socket.h"
#include "steps/io/pump.h"

namespace berth::steps {
namespace {

constexpr Seconds kSshOpeningTimeout{120};
constexpr Seconds kPortSearchTimeout{20};
constexpr std::size_t kMostKeptFromSsh = 4096;

std::string port_search_code(const SshPortTarget& target) {
    return formatted(R"(listens() {{ (: <>"/dev/tcp/$1/{}") 2>/dev/null; }}
echo ready
while read -r _; do
  if listens localhost; then echo 0; elif listens {}; then echo 1; else echo none; fi
done)",
                     target.port, shell_quoted(target.node));
}

class SshPortRoute final : public PortRoute {
public:
    explicit SshPortRoute(SshPortTarget target) : target_(std::move(target)) {}
    SshPortRoute(const SshPortRoute&) = delete;
    SshPortRoute(SshPortRoute&&) = delete;
    SshPortRoute& operator=(const SshPortRoute&) = delete;
    SshPortRoute& operator=(SshPortRoute&&) = delete;
    ~SshPortRoute() override {
        if (child_ == 0) return;
        kill(child_, SIGTERM);
        wait_for(child_);
    }

    // The sockets' names are removed once ssh listens, so that Ctrl-C leaves nothing behind.
    void open() {
        const std::string folder = "/tmp/berth-forward-" + random_token();
        make_folders(folder);
        try {
            start_ssh(folder);
            if (await_answer(kSshOpeningTimeout) != "ready") fail_to_open();
            sockets_ = {Fd::open(folder + "/0", O_PATH), Fd::open(folder + "/1", O_PATH)};
        } catch (const Failure&) {
            remove_tree(folder);
            throw;
        }
        remove_tree(folder);
        complaints_.clear();
    }

    void carry(Fd local) override {
        if (!chosen_) chosen_ = search_for_server();
        Fd far =
            chosen_ ? connect_to(formatted("/proc/self/fd/{}", sockets_.at(*chosen_).get())) : Fd();
        if (far) {
            pumps_.emplace_back(std::move(local), std::move(far));
        } else {
            was_refused_ = true;
        }
    }

    bool advance(const OnRefusal& on_refusal) override {
        // Only in this way does ssh tell that the server has stopped listening.
        if (contains(complaints_, "open failed")) {
            complaints_.clear();
            chosen_.reset();
            was_refused_ = true;
        }
        if (was_refused_ && session_) {
            on_refusal({.code = Code::unreachable,
                        .message = formatted("nothing listens on port {} of {}", target_.port,
                                             target_.node),
                        .fix = "wait for the server to start, or check its port and its node"});
        }
        was_refused_ = false;

        pumps_.remove_if([](const Pump& pump) { return pump.done(); });
        return static_cast<bool>(session_);
    }

    void watch(Poller& poller) override {
        for (Pump& pump : pumps_) pump.watch(poller);
        watch_ssh(poller);
    }

private:
    void start_ssh(const std::string& folder) {
        Strings words = target_.ssh;
        words.insert(words.end(),
                     {"-T", "-o", "ExitOnForwardFailure yes", "-o", "ServerAliveInterval 15", "-L",
                      formatted("{}/0:localhost:{}", folder, target_.port), "-L",
                      formatted("{}/1:{}:{}", folder, target_.node, target_.port), "--", "job",
                      target_.command_prefix + port_search_code(target_)});

        auto [ours, theirs] = make_socket_pair();
        Pipe errors = make_pipe();
        child_ =
            spawn(words,
                  {.descriptors = {{0, theirs.get()}, {1, theirs.get()}, {2, errors.write.get()}}});
        session_ = std::move(ours);
        errors_ = std::move(errors.read);
    }

    void watch_ssh(Poller& poller) {
        poller.when_readable(errors_.get(), [this] { hear(errors_, complaints_); });
        poller.when_readable(session_.get(), [this] { hear(session_, answers_); });
    }

    static void hear(Fd& stream, std::string& heard) {
        const std::string bytes = read_some(stream.get());
        if (bytes.empty()) stream = {};
        heard += bytes;
        heard.erase(0, heard.size() - std::min(heard.size(), kMostKeptFromSsh));
    }

    // The session's next line. If none comes in time, the route closes and the line is empty.
    std::string await_answer(Seconds timeout) {
        const Deadline deadline(timeout);
        for (Poller poller; !contains(answers_, "\n"); poller.wait()) {
            if (deadline.passed()) session_ = {};
            if (!session_) return {};
            watch_ssh(poller);
            poller.wake_by(deadline);
        }
        return std::string(trim(std::exchange(answers_, {}), "\n"));
    }

    std::optional<std::size_t> search_for_server() {
        std::string question = "\n";
        send_some(session_, question);
        const std::string answer = await_answer(kPortSearchTimeout);
        if (answer != "0" && answer != "1") return std::nullopt;
        return answer == "0" ? 0 : 1;
    }

    [[noreturn]] void fail_to_open() const {
        const Strings said = items(complaints_, "\r\n");
        fail(Code::unreachable,
             formatted("cannot open an ssh connection into the job on {}: {}", target_.node,
                       said.empty() ? "there was no answer" : join(said, "; ")),
             "see whether 'berth ssh' reaches the job");
    }

    SshPortTarget target_;
    pid_t child_ = 0;
    Fd session_;
    Fd errors_;
    std::string answers_;
    std::string complaints_;
    std::array<Fd, 2> sockets_;
    std::optional<std::size_t> chosen_;  // the socket that leads to the server
    bool was_refused_ = false;
    std::list<Pump> pumps_;
};

}  // namespace

std::unique_ptr<PortRoute> route_through_ssh(const SshPortTarget& target) {
    auto route = std::make_unique<SshPortRoute>(target);
    route->open();
    return route;
}

}  // namespace berth::steps
