#include "notify/delivery.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/format.h"
#include "base/units.h"
#include "notify/message.h"
#include "os/account.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/requests.h"
#include "protocol/wire/socket.h"

namespace berth::notify {
namespace {

constexpr Seconds kReadTimeout{5};
constexpr Seconds kCurlTimeout{20};

std::string read_end(const LogFile& log) {
    if (!is_regular_file(log.path)) return {};
    const Fd file = Fd::try_open(log.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    const off_t size = lseek(file.get(), 0, SEEK_END);
    lseek(file.get(), std::max(size - checks::kLogEnd, log.offset), SEEK_SET);
    return read_some(file.get());
}

// A child reads the logs, so that a file system that hangs costs only the cause.
checks::Diagnosis cause_of(const Notification& notification) {
    const JobView& view = notification.view;
    if (!view.job.finished()) return {};

    const Logs logs = view.job.attempt.logs.value_or(Logs{});
    auto sockets = make_socket_pair();
    const pid_t reader = fork_to_run("berth-notify", {sockets.second.get()}, [&] {
        Channel channel(std::move(sockets.second));
        for (const LogFile& log : {logs.output, logs.error}) channel.send("\n" + read_end(log));
        return 0;
    });
    sockets.second = {};

    Channel channel(std::move(sockets.first));
    const std::string output = channel.receive(kReadTimeout).value_or("");
    const std::string errors = channel.receive(kReadTimeout).value_or("");
    kill(reader, SIGKILL);
    return checks::diagnose(view, output, errors, {.longest = notification.longest_time})
        .value_or(checks::Diagnosis{});
}

struct ProgramResult {
    int code = 0;
    std::string output;
};

ProgramResult run_with_input(const Strings& words, std::string_view input) {
    // The controller's own settings for a proxy, and for the authorities that it trusts.
    Environment environment{{"PATH", "/usr/sbin:/usr/bin:/sbin:/bin"}};
    for (const char* name :
         {"http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY", "CURL_CA_BUNDLE"}) {
        if (std::string value = own_variable(name); !value.empty())
            environment[name] = std::move(value);
    }

    const Fd given(memfd_create("input", MFD_CLOEXEC));
    const Fd printed(memfd_create("output", MFD_CLOEXEC));
    if (!printed || !write_all(given.get(), input))
        fail(Code::try_again, "the message could not be kept: " + errno_text(errno));
    lseek(given.get(), 0, SEEK_SET);
    const pid_t child = fork_to_run("berth-notify", {given.get(), printed.get()}, [&] {
        reset_signals();
        dup2(given.get(), STDIN_FILENO);
        dup2(printed.get(), STDOUT_FILENO);
        execute(words.front(), words, environment);
        return 127;
    });

    const int code = wait_for(child).shell_code();
    lseek(printed.get(), 0, SEEK_SET);
    return {code, read_some(printed.get())};
}

std::string curl_setting(std::string_view name, std::string_view value) {
    const std::string escaped =
        replaced(replaced(replaced(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
    return formatted("{} = \"{}\"\n", name, escaped);
}

// By curl's exit code, since its own messages name the host.
std::string connection_problem(int code) {
    switch (code) {
    case 6: return "is on a host whose name was not found";
    case 7: return "refused the connection";
    case 28: return "did not answer within " + format_duration(kCurlTimeout);
    case 60: return "has a certificate that is not trusted";
    default: return formatted("could not be called (curl exited with code {})", code);
    }
}

// curl follows no redirect unless it is told to.
void call_webhook(const std::string& curl, const NotifyTarget& target, const Post& post) {
    std::string settings =
        curl_setting("url", target.address) + curl_setting("data-raw", post.body);
    for (const std::string& header : post.headers) settings += curl_setting("header", header);
    const ProgramResult result =
        run_with_input({curl, "-q", "--silent", "--globoff", "--proto", "=http,https", "--max-time",
                        std::to_string(kCurlTimeout.count()), "--user-agent", "berth", "--output",
                        "/dev/null", "--write-out", "%{http_code}", "--config", "-"},
                       settings);

    const std::int64_t status = to_number(result.output).value_or(0);
    if (status >= 200 && status < 300) return;
    if (status < 200)
        fail(Code::try_again,
             formatted("{} {}", describe(target.kind), connection_problem(result.code)));

    const bool may_pass = status >= 500 || status == 408 || status == 429;
    fail(may_pass ? Code::try_again : Code::refused,
         formatted("{} answered with HTTP status {}{}", describe(target.kind), status,
                   status < 400 ? ", and redirects are not followed" : ""));
}

void send_mail(const std::string& sendmail, const std::string& address, const std::string& mail) {
    constexpr int kUnknownUser = 67;
    constexpr int kUnknownHost = 68;
    const int code = run_with_input({sendmail, "-oi", "--", address}, mail).code;
    if (code == 0) return;
    fail(code == kUnknownUser || code == kUnknownHost ? Code::refused : Code::try_again,
         formatted("sendmail failed with code {}", code));
}

void give_up_root() {
    constexpr uid_t kNobody = 65534;
    if (geteuid() != 0) return;
    const User nobody = find_user("nobody").value_or(User{kNobody, kNobody, "nobody"});
    try {
        become(nobody);
    } catch (const Failure& failure) {
        fail(Code::denied, formatted("a webhook is never called as root: {}", failure.what()));
    }
}

void deliver(const Delivery& delivery) {
    const Notification& notification = delivery.notification;
    become(notification.view.submission->owner);
    const checks::Diagnosis cause = cause_of(notification);

    if (notification.target.is_webhook()) {
        give_up_root();
        call_webhook(delivery.program, notification.target, post_for(notification, cause));
    } else {
        send_mail(delivery.program, notification.target.address, mail_for(notification, cause));
    }
}

}  // namespace

void run_delivery_helper() {
    // Or the user could write to the controller's log.
    const Fd nothing = Fd::open("/dev/null", O_RDWR);
    Channel channel(duplicate(STDIN_FILENO));
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        dup2(nothing.get(), stream);

    const auto message = channel.receive(kCurlTimeout);
    if (!message) return;
    try {
        deliver(decode<Delivery>(*message));
        channel.send(encode(Reply(Done{})));
    } catch (const Failure& failure) {
        Error& error = failure.error();
        // Such as a name service that does not answer.
        if (error.code == Code::system) error.code = Code::try_again;
        channel.send(encode(Reply(error)));
    }
}

}  // namespace berth::notify
