// berth-web ADDRESS USER LINK: what `berth web` becomes.
#include <unistd.h>

#include <csignal>

#include "apps/berth/console.h"
#include "apps/web/server.h"
#include "base/text.h"
#include "os/signals.h"

int main(int argc, char** argv) {
    using namespace berth;
    try {
        const Strings words(argv, argv + argc);
        if (words.size() != 4)
            fail(Code::usage, "this program is not run by hand", "use: berth web");
        ignore_signal(SIGPIPE);
        serve_web({words[1], words[2], !words[3].empty()});
        return 0;
    } catch (const std::exception& problem) {
        print_diagnosis(error_of(problem), "berth");
        return 1;
    }
}
