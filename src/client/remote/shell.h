// A bash on the host that has a foreign scheduler's commands, here or over ssh.
//
// Over ssh, the login shell is given one fixed line, which starts this bash in the user's login
// environment. Everything else goes to the bash on its standard input, each word in quotes.
// So a local and a remote scheduler are the same code, a poll costs no login, and the user's login
// shell, which may be csh or fish, never parses berth's text.
//
// One bash serves many requests. run() wraps each in a subshell, followed by a random mark:
//
//   sent    ( CODE ) </dev/null; print MARK and $? on stdout; print MARK on stderr
//   stdout  ...output...MARK  0
//   stderr  ...errors...MARK
//
// The answer is whole once both marks have come. After a timeout or a lost connection, the bash is
// killed, so that a late answer cannot be taken for the next request's.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "os/clock.h"
#include "os/fd.h"
#include "protocol/messages/requests.h"

namespace berth::remote {

// What a command printed, and its exit code.
struct CommandResult {
    int code = 0;
    std::string out;
    std::string err;
};

// The user, as that host knows them.
struct RemoteUser {
    std::string name;
    std::string home;
    std::string state_folder;
    People identities;
    bool has_berth = false;
};

class Shell {
public:
    Shell(Route route, Seconds timeout, bool may_prompt);
    Shell(const Shell&) = delete;
    Shell(Shell&&) = delete;
    Shell& operator=(const Shell&) = delete;
    Shell& operator=(Shell&&) = delete;
    ~Shell() { close(false); }

    // Runs bash code in a subshell. Fails with Code::unreachable if the connection is lost or the
    // code takes too long; the next call then connects again.
    CommandResult run(const std::string& code);
    const RemoteUser& remote_user();
    const Route& route() const { return route_; }
    bool is_remote() const { return !route_.ssh.empty(); }
    // Replaces this process with bash code that has its terminal and streams.
    // The `variables` are exported for the code, and appear on no command line.
    [[noreturn]] void become(const std::string& code, bool terminal, bool display,
                             const Environment& variables = {});
    // A command that runs bash code once, with streams of its own and no time limit.
    Strings command_for(const std::string& code, bool terminal, bool display);

private:
    void open();
    void close(bool by_force);
    void await_login();
    // One turn of sending and receiving. False once the shell has gone.
    bool exchange(std::string_view& unsent, CommandResult& received, const Deadline& deadline);
    [[noreturn]] void give_up(const std::string& what, const CommandResult& received);

    Route route_;
    Seconds timeout_;
    bool may_prompt_;
    std::optional<RemoteUser> remote_user_;
    pid_t child_ = 0;
    Fd input_;
    Fd output_;
    Fd errors_;
};

// Bash code that prints exactly these bytes.
std::string printing(std::string_view bytes);

}  // namespace berth::remote
