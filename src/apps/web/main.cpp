// berth-web ADDRESS USER LINK: what `berth web` becomes. LINK is "link", "operate" or empty.
// berth-web prepare-job: the controller's helper for a job that comes through the API.
#include <unistd.h>

#include <csignal>

#include "apps/web/routes/submission.h"
#include "apps/web/server.h"
#include "base/text.h"
#include "os/diagnostic.h"
#include "os/fd.h"
#include "os/signals.h"

int main(int argc, char** argv) {
    using namespace berth;
    try {
        const Strings words(argv, argv + argc);
        if (words.size() == 2 && words[1] == "prepare-job") {
            web::run_job_preparer();
            return 0;
        }
        if (words.size() != 4)
            fail(Code::usage, "this program is not run by hand", "use: berth web");
        ignore_signal(SIGPIPE);
        web::serve_web({.listen = words[1],
                        .user = words[2],
                        .prints_link = !words[3].empty(),
                        .link_may_operate = words[3] == "operate"});
        return 0;
    } catch (const std::exception& problem) {
        write_all(STDERR_FILENO,
                  render(error_of(problem), "berth", Palette::for_stream(STDERR_FILENO)));
        return 1;
    }
}
