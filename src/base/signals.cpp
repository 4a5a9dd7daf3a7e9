#include "base/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace berth {
namespace {

struct NamedSignal {
    std::string_view name;
    int number;
};

constexpr auto kSignals = std::to_array<NamedSignal>({
    {"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT}, {"ILL", SIGILL},   {"TRAP", SIGTRAP},
    {"ABRT", SIGABRT}, {"BUS", SIGBUS},   {"FPE", SIGFPE},   {"KILL", SIGKILL}, {"USR1", SIGUSR1},
    {"SEGV", SIGSEGV}, {"USR2", SIGUSR2}, {"PIPE", SIGPIPE}, {"ALRM", SIGALRM}, {"TERM", SIGTERM},
    {"CHLD", SIGCHLD}, {"CONT", SIGCONT}, {"STOP", SIGSTOP}, {"TSTP", SIGTSTP}, {"TTIN", SIGTTIN},
    {"TTOU", SIGTTOU}, {"URG", SIGURG},   {"XCPU", SIGXCPU}, {"XFSZ", SIGXFSZ}, {"WINCH", SIGWINCH},
});

void set_disposition(int number, void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    sigaction(number, &action, nullptr);
}

}  // namespace

int parse_signal(std::string_view text) {
    if (const auto number = to_number(text); number && *number > 0 && *number < NSIG) {
        return static_cast<int>(*number);
    }
    std::string name = upper(text);
    if (name.starts_with("SIG")) name.erase(0, 3);
    for (const auto& signal : kSignals) {
        if (signal.name == name) return signal.number;
    }
    fail(Code::bad_value, formatted("{} is not a signal", in_quotes(text)),
         "give a name such as TERM or USR1, or a number");
}

std::string signal_name(int number) {
    for (const auto& signal : kSignals) {
        if (signal.number == number) return formatted("SIG{}", signal.name);
    }
    return formatted("signal {}", number);
}

Fd catch_signals(std::initializer_list<int> numbers) {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : numbers) sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, nullptr);
    for (const int number : numbers) set_disposition(number, SIG_DFL);
    Fd caught(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!caught) fail_errno("watch for signals");
    return caught;
}

int next_signal(const Fd& caught) {
    signalfd_siginfo info{};
    return read(caught.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

void reset_signals() {
    for (int number = 1; number < NSIG; ++number) set_disposition(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

void ignore_signal(int number) { set_disposition(number, SIG_IGN); }

bool is_ignored(int number) {
    struct sigaction present{};
    return sigaction(number, nullptr, &present) == 0 && present.sa_handler == SIG_IGN;
}

void block_all_signals() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
}

}  // namespace berth
