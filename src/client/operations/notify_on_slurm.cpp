#include "client/operations/notify_on_slurm.h"

#include <algorithm>

#include "base/format.h"
#include "client/checks/symptoms.h"
#include "job_scripts/job_scripts.h"
#include "os/clock.h"

namespace berth::operations {
namespace {

// Weak symptoms are left out, since they need more of the log's context. The signs of the row for
// Python's exceptions are those to pass over.
std::string symptom_table() {
    using checks::Weight;
    const auto rows = [](std::initializer_list<Weight> weights) {
        std::string text;
        for (const checks::Symptom& one : checks::symptoms()) {
            if (std::ranges::count(weights, one.weight) > 0)
                text += formatted("{}\t{}\t{}\n", one.cause, one.signs, one.message);
        }
        return text;
    };
    return formatted("{}python-exception\t{}\tPython raised an exception\n{}",
                     rows({Weight::strong, Weight::strong_even_if_hung}), checks::kSecondHandSigns,
                     trim_end(rows({Weight::consequence}), "\n"));
}

std::string webhook_word(const NotifyTarget& target) {
    if (target.kind == NotifyTarget::Kind::slack) return "slack:" + target.address;
    return (target.kind == NotifyTarget::Kind::ntfy ? "ntfy:" : "json:") + target.address;
}

}  // namespace

remote::WrapperPart notifying_part(const std::vector<NotifyTarget>& targets, const Site& site,
                                   const std::string& folder, bool has_gpus) {
    Strings webhooks;
    for (const NotifyTarget& target : targets) webhooks.push_back(webhook_word(target));
    const IdleTest& idle = site.rules.idle;
    const auto seconds = [](Millis span) {
        return std::to_string(std::chrono::ceil<Seconds>(span).count());
    };
    const Environment settings{
        {"berth_cluster", site.name},
        {"berth_notify_folder", folder},
        {"berth_submitted", seconds(now().time_since_epoch())},
        {"berth_long_wait", seconds(site.notify.long_wait)},
        {"berth_warm_up", seconds(idle.warm_up)},
        {"berth_idle_window", seconds(idle.window)},
        {"berth_idle_pause", seconds(idle.cpu_interval())},
        {"berth_gpu_below", std::to_string(idle.gpu_below)},
        {"berth_symptoms", symptom_table()},
        {"berth_cause_finder", std::string(job_script("slurm_notify_cause.awk"))}};

    std::string before = formatted("berth_webhooks=({})\n", shell_command(webhooks));
    for (const auto& [name, value] : settings)
        before += formatted("{}={}\n", name, shell_quoted(value));
    before += job_script_body("slurm_notify.sh");

    std::string beside(job_script_body("slurm_notify_start.sh"));
    if (has_gpus) beside += job_script_body("slurm_notify_idle.sh");
    return {.before = before,
            .beside = beside,
            .after = std::string(job_script_body("slurm_notify_end.sh"))};
}

}  // namespace berth::operations
