// How a process ended.
#pragma once

#include <sys/wait.h>

namespace berth {

struct ExitStatus {
    int code = 0;
    int signal = 0;  // not 0 if a signal ended the process

    // From the status that waitpid() gives.
    static ExitStatus from_wait(int status) {
        if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
        return {.code = WEXITSTATUS(status)};
    }

    // The reverse of from_wait().
    int wait_status() const { return signal != 0 ? signal : code * 256; }
    // As sh reports it in $?.
    int shell_code() const { return signal == 0 ? code : 128 + signal; }
};

}  // namespace berth
