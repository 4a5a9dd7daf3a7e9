#include "base/signal_names.h"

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

}  // namespace berth
