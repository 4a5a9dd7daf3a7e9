#include "controller/server/mailer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/format.h"
#include "controller/server/mail_text.h"
#include "os/account.h"
#include "os/files.h"
#include "os/log.h"
#include "os/process.h"
#include "os/signals.h"

namespace berth::controller {
namespace {

constexpr std::size_t kMostDeliveries = 4;
constexpr std::size_t kMostWaitingMails = 10'000;
constexpr Seconds kDeliveryTimeout{60};
constexpr Millis kMailerTick{20};

}  // namespace

std::string sendmail_of(const Site& site) {
    const std::string program = site.sendmail.empty() ? "/usr/sbin/sendmail" : site.sendmail;
    return (site.sendmail.empty() && site.rules.emulate) || !exists(program) ? "" : program;
}

void Mailer::post(const Mail& mail, const Site& site) {
    const std::string program = sendmail_of(site);
    if (program.empty()) return;
    const std::string job = mail.view.job.ref().text();
    if (waiting_.size() >= kMostWaitingMails) {
        log_warning(formatted("too much mail is waiting, so job {} gets none", job));
        return;
    }

    Strings command{program, "-oi", "--"};
    std::ranges::copy(recipients_of(mail, site), std::back_inserter(command));
    waiting_.push_back({.job = job,
                        .sender = mail.view.submission->owner,
                        .command = command,
                        .message = message_for(mail, site)});
    if (!ticking_) loop_.post([this] { tick(); });
    ticking_ = true;
}

void Mailer::start(const Envelope& envelope) {
    const pid_t pid = fork_to_run("berth-mail", {}, [&] {
        setsid();
        reset_signals();
        const Fd input(memfd_create("mail", 0));
        if (!write_all(input.get(), envelope.message)) return 1;
        lseek(input.get(), 0, SEEK_SET);
        dup2(input.get(), STDIN_FILENO);
        // Or the owner could write to the controller's log.
        const Fd nothing = Fd::open("/dev/null", O_WRONLY);
        for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);
        become(envelope.sender);
        execute(envelope.command.front(), envelope.command,
                {{"PATH", "/usr/sbin:/usr/bin:/sbin:/bin"}});
        return 127;
    });
    sendings_.push_back({envelope.job, pid, Deadline(kDeliveryTimeout)});
}

void Mailer::tick() {
    sendings_.remove_if([](const Sending& sending) {
        if (sending.give_up.passed()) kill(-sending.pid, SIGKILL);
        int status = 0;
        if (waitpid(sending.pid, &status, WNOHANG) == 0) return false;
        if (status != 0) {
            log_warning(formatted("sendmail failed with code {} on the mail of job {}",
                                  ExitStatus::from_wait(status).shell_code(), sending.job));
        }
        return true;
    });

    for (; !waiting_.empty() && sendings_.size() < kMostDeliveries; waiting_.pop_front()) {
        try {
            start(waiting_.front());
        } catch (const Failure& failure) {
            log_warning(formatted("job {} gets no mail: {}", waiting_.front().job, failure.what()));
        }
    }

    ticking_ = !sendings_.empty();
    if (ticking_) loop_.after(kMailerTick, [this] { tick(); });
}

}  // namespace berth::controller
