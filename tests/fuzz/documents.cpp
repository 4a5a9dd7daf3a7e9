// Jobs' logs, whom jobs notify, jobs that come through the API, and the controllers' shared files.
#include <stdexcept>

#include "client/checks/diagnosis.h"
#include "client/views/job_document.h"
#include "client/views/terminal_text.h"
#include "config/site/own_sites.h"
#include "controller/standby/shared_folder.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"
#include "model/notify_target.h"
#include "targets.h"

namespace berth::fuzz {

void logs(std::string_view bytes) {
    views::terminal_lines(bytes);
    for (const JobState state : {JobState::completed, JobState::failed, JobState::timed_out}) {
        const JobView view{.job = {.state = state, .outcome = Outcome{}},
                           .submission = std::make_shared<Submission>()};
        checks::diagnose(view, bytes, {});
    }
}

void notify_targets(std::string_view bytes) {
    without_webhook_urls(bytes);
    may_refuse([&] { parse_default_targets(bytes, "config.toml"); });
    may_refuse([&] { is_listed_host({"example.org", 443}, {parse_host_pattern(bytes)}); });

    // A URL is written between quotes in curl's settings.
    const NotifyTarget target = parse_notify_target(bytes);
    if (target.kind != NotifyTarget::Kind::file &&
        target.address.find_first_of("\"\\\n ") != std::string::npos)
        throw std::logic_error("a target has a character that is not safe");
}

void api_jobs(std::string_view bytes) {
    const json::JobDocument job = json::read_job_document(bytes);
    Draft draft = draft_job(detect_dialect(job.script), job.script,
                            {.folder = "/nowhere", .environment = job.environment, .now = kNow});
    native::apply_overrides(job.options, draft);
}

void shared_files(std::string_view bytes) {
    controller::registration_in("head", bytes);
    controller::status_in(bytes);
}

}  // namespace berth::fuzz
