#include "client/remote/shell.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/format.h"
#include "client/remote/ssh.h"
#include "config/layout/layout.h"
#include "os/account.h"
#include "os/environment.h"
#include "os/process.h"
#include "os/system.h"

namespace berth::remote {
namespace {

// This line means the same to sh, csh and fish. The mark comes after whatever the profile prints or
// reads.
constexpr const char* kLoginLine = "bash -lc 'echo; echo berth-is-ready; exec bash --norc -s'";
constexpr std::string_view kReadyMark = "\nberth-is-ready\n";
constexpr Seconds kPromptTimeout{180};
constexpr std::size_t kLargestAnswer = std::size_t{512} << 20U;

// Where the mark starts, if it is near the end.
std::size_t find_at_end(const std::string& text, const std::string& mark) {
    constexpr std::size_t kSlack = 4096;
    return text.find(mark, text.size() - std::min(text.size(), kSlack));
}

}  // namespace

std::string printing(std::string_view bytes) {
    return "printf %b " +
           shell_quoted(replaced(replaced(bytes, "\\", "\\\\"), {"\0", 1}, "\\0000"));
}

Shell::Shell(Route route, Seconds timeout, bool may_prompt)
    : route_(std::move(route)), timeout_(timeout), may_prompt_(may_prompt) {}

void Shell::open() {
    Strings words{"bash", "--norc", "-s"};
    if (is_remote()) {
        words = ssh_command(route_, may_prompt_);
        words.insert(words.end(), {"-T", "-x", "--", route_.ssh, kLoginLine});
    }

    auto [ours, theirs] = make_socket_pair();
    Pipe output = make_pipe();
    Pipe errors = make_pipe();
    // ssh needs the terminal for its prompts. A scheduler's command here must not get our Ctrl-C.
    child_ =
        spawn(words,
              {.descriptors = {{0, theirs.get()}, {1, output.write.get()}, {2, errors.write.get()}},
               .own_session = !is_remote()});
    input_ = std::move(ours);
    output_ = std::move(output.read);
    errors_ = std::move(errors.read);
}

void Shell::await_login() {
    const bool is_watched = may_prompt_ && isatty(STDERR_FILENO) == 1;
    const Deadline deadline(may_prompt_ ? std::max(kPromptTimeout, timeout_) : timeout_);
    CommandResult received;
    std::string_view nothing;
    for (std::size_t shown = 0; !contains(received.out, kReadyMark); shown = received.err.size()) {
        const bool is_alive = exchange(nothing, received, deadline);
        if (!is_alive || deadline.passed())
            give_up(formatted("cannot reach {} over ssh", in_quotes(route_.ssh)), received);
        // A second factor's instructions come this way.
        if (is_watched) write_all(STDERR_FILENO, std::string_view(received.err).substr(shown));
    }
    // Prompts would come at a bad time from here on.
    may_prompt_ = false;
}

void Shell::close(bool by_force) {
    if (child_ == 0) return;
    for (Fd* stream : {&input_, &output_, &errors_}) *stream = {};
    if (by_force || is_remote()) kill(is_remote() ? child_ : -child_, SIGKILL);
    wait_for(child_);
    child_ = 0;
}

bool Shell::exchange(std::string_view& unsent, CommandResult& received, const Deadline& deadline) {
    std::array watched{pollfd{output_.get(), POLLIN}, pollfd{errors_.get(), POLLIN},
                       pollfd{unsent.empty() ? -1 : input_.get(), POLLOUT}};
    poll(watched.data(), watched.size(),
         static_cast<int>(std::min<Millis>(deadline.remaining(), Seconds{60}).count()));

    if (watched[1].revents != 0) {
        const std::string bytes = read_some(errors_.get());
        if (bytes.empty()) errors_ = {};
        received.err += bytes;
        if (!bytes.empty()) return true;
    }

    if (watched[2].revents != 0) {
        const ssize_t sent =
            send(input_.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN) return false;
        unsent.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
    }

    if (watched[0].revents == 0) return true;
    const std::string bytes = read_some(output_.get());
    received.out += bytes;
    return !bytes.empty() && received.out.size() + received.err.size() < kLargestAnswer;
}

void Shell::give_up(const std::string& what, const CommandResult& received) {
    close(true);
    const Strings lines = items(received.err, "\r\n");
    fail(Code::unreachable, lines.empty() ? what : formatted("{}: {}", what, lines.back()),
         is_remote() ? formatted("see whether 'ssh {}' works", route_.ssh) : "try again later");
}

CommandResult Shell::run(const std::string& code) {
    if (child_ == 0) {
        open();
        if (is_remote()) await_login();
    }

    const std::string mark = "\n" + random_token();
    const std::string request = formatted(
        "( {0}\n) </dev/null; printf '%s %3d' '{1}' $?; printf %s '{1}' >&2\n", code, mark);

    std::string_view unsent = request;
    const Deadline deadline(timeout_);
    constexpr std::size_t kStatusLength = 4;
    for (CommandResult received;;) {
        const bool is_alive = exchange(unsent, received, deadline);
        if (!is_alive) give_up(formatted("the connection to {} was lost", route_.name), received);

        const std::size_t out_end = find_at_end(received.out, mark);
        const std::size_t err_end = find_at_end(received.err, mark);
        if (out_end != std::string::npos && err_end != std::string::npos &&
            received.out.size() >= out_end + mark.size() + kStatusLength) {
            received.code = static_cast<int>(
                to_number(trim(received.out.substr(out_end + mark.size(), kStatusLength)))
                    .value_or(1));
            received.out.resize(out_end);
            received.err.resize(err_end);
            return received;
        }
        if (deadline.passed())
            give_up(formatted("{} has not answered in {}", route_.name, format_duration(timeout_)),
                    received);
    }
}

const RemoteUser& Shell::remote_user() {
    if (remote_user_) return *remote_user_;
    if (!is_remote()) {
        const User me{geteuid(), getegid(), look_up_user(geteuid()).name};
        return remote_user_.emplace(RemoteUser{.name = me.name,
                                               .home = own_home_folder(),
                                               .state_folder = own_state_folder(),
                                               .identities = identities_of(me),
                                               .has_berth = true});
    }

    const std::string answer =
        run(R"x(printf '%s\n' "$(id -un)" "$HOME" "$(id -Gn)" "$(command -v berth)")x").out;
    const auto lines = split(answer, "\n");
    const std::string home(lines.at(1));
    RemoteUser found{.name = std::string(lines.at(0)),
                     .home = home,
                     .state_folder = home + "/.local/state/berth",
                     .identities = {std::string(lines.at(0))},
                     .has_berth = !lines.at(3).empty()};
    for (const auto& group : items(lines.at(2), " ")) found.identities.push_back("@" + group);
    return remote_user_.emplace(std::move(found));
}

Strings Shell::command_for(const std::string& code, bool terminal, bool display) {
    if (!is_remote()) return {"bash", "--norc", "-c", code};

    // Standard input is the caller's, so the code waits in a file, which removes itself. What the
    // profile prints is kept off standard output.
    const std::string file = ".berth-" + random_token();
    const CommandResult written =
        run(formatted("cd && umask 077 && {} >{}",
                      printing(formatted("exec >&3 3>&-\nrm -f ~/{}\n{}\n", file, code)), file));
    if (written.code != 0) give_up("cannot write in the home folder on " + route_.name, written);

    Strings words = ssh_command(route_, true);
    if (display) words.emplace_back("-X");
    words.insert(words.end(), {terminal ? "-t" : "-T", "-o", "LogLevel=ERROR", "--", route_.ssh,
                               formatted("sh -c 'exec bash -l ~/{} 3>&1 >&2'", file)});
    return words;
}

void Shell::become(const std::string& code, bool terminal, bool display,
                   const Environment& variables) {
    Environment environment = own_environment();
    std::string exports;
    for (const auto& [name, value] : variables) {
        if (is_remote()) {
            exports += formatted("export {}={}\n", name, shell_quoted(value));
        } else {
            environment[name] = value;
        }
    }

    const Strings words = command_for(exports + code, terminal, display);
    close(false);
    errno = execute(words[0], words, environment);
    fail_errno("run", words[0]);
}

}  // namespace berth::remote
