#include "client/operations/berthd.h"

#include "base/format.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"
#include "protocol/codec/codec.h"

namespace berth::operations {

bool inside_job_of(const Home& home) {
    return variable(own_environment(), kJobFolderVariable).starts_with(home.spools() + "/");
}

Reply ask_daemon(const Home& home, std::string_view mode, const Settings& settings,
                 std::initializer_list<std::string_view> options, const Strings& operands) {
    if (is_among(mode, {"up", "init", "join", "standby"}) && inside_job_of(home)) {
        fail(Code::unsupported, "a job cannot start the cluster that runs it",
             "run 'berth up' outside the job");
    }

    Strings words{Installation().daemon(), "--home", home.root(), "--send-errors"};
    for (const auto name : options) {
        const Setting* setting = settings.last(name);
        if (setting == nullptr) continue;
        words.push_back(setting->option->takes_value() ? formatted("--{}={}", name, setting->value)
                                                       : formatted("--{}", name));
    }
    words.insert(words.end(), {"--", std::string(mode)});
    words.insert(words.end(), operands.begin(), operands.end());

    Pipe replies = make_pipe();
    const pid_t child = spawn(words, {.descriptors = {{1, replies.write.get()}}});
    replies.write = {};
    const std::string message = read_all(replies.read.get(), "berthd's reply", kLargestFile);
    const ExitStatus status = wait_for(child);

    Reply reply = message.empty() ? Done{} : decode<Reply>(message);
    if (const auto* error = std::get_if<Error>(&reply)) fail(*error);
    if (status.shell_code() != 0)
        fail(Code::system, formatted("berthd ended with status {}", status.shell_code()));
    return reply;
}

Done call_daemon(const Home& home, std::string_view mode, const Settings& settings,
                 std::initializer_list<std::string_view> options, const Strings& operands) {
    return std::get<Done>(ask_daemon(home, mode, settings, options, operands));
}

}  // namespace berth::operations
