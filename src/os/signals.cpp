#include "os/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"

namespace berth {
namespace {

void set_disposition(int number, void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    sigaction(number, &action, nullptr);
}

}  // namespace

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
    unblock_all_signals();
}

void ignore_signal(int number) { set_disposition(number, SIG_IGN); }

bool is_ignored(int number) {
    struct sigaction present{};
    return sigaction(number, nullptr, &present) == 0 && present.sa_handler == SIG_IGN;
}

void unblock_all_signals() {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

void block_all_signals() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
}

}  // namespace berth
