#include "client/operations/submit.h"

#include <algorithm>

#include <unistd.h>
#include "base/format.h"
#include "client/checks/check.h"
#include "client/connection/cluster.h"
#include "client/operations/drafting.h"
#include "client/operations/fetch_images.h"
#include "client/operations/notify_targets.h"
#include "client/operations/observer.h"
#include "client/operations/run_checks.h"
#include "client/operations/snapshots.h"
#include "dialects/slurm/slurm.h"
#include "os/account.h"

namespace berth::operations {
namespace {

// A job runs as its submitter, in one of the submitter's groups.
void check_identity(Draft& draft) {
    if (!draft.user.empty() && draft.user != own_user_name()) {
        draft.note_unsupported("running as the user " + in_quotes(draft.user), {},
                               "log in as that user, and submit it from there");
    }

    std::string& group = draft.spec.program.group;
    if (group.empty()) return;
    if (is_among("@" + group, identities_of({geteuid(), getegid(), own_user_name()}))) return;
    if (has_group(group)) {
        draft.note_unsupported("running as the group " + in_quotes(group), {},
                               "name one of your own groups, which 'id -Gn' lists");
    } else {
        draft.note(
            RuleId::unknown_name, {},
            formatted("there is no group {} here, so the job runs without it", in_quotes(group)));
    }
    group.clear();
}

// A controller that was started before an upgrade drops the fields that it does not know.
void require_features_known(const Draft& draft, const JobSpec& previewed) {
    const JobSpec& asked = draft.spec;
    const bool names_a_target =
        !std::ranges::all_of(draft.payload.notify, &NotifyTarget::is_default);
    const bool is_dropped = (asked.repeats.is_wanted() && !previewed.repeats.is_wanted()) ||
                            (asked.snapshot && !previewed.snapshot) ||
                            (names_a_target && !previewed.notifies.has_value()) ||
                            (asked.streams.has_slurm_codes && !previewed.streams.has_slurm_codes);
    if (!is_dropped) return;
    fail(Code::unsupported,
         "the running controller is older than this command, and would pass over some of the job's "
         "options",
         "restart it; for a personal cluster: berth down && berth up");
}

// Returns the preview that the checks went by.
Preview check_draft(BerthCluster& cluster, Draft& draft, const Script& script,
                    const Observer& observer) {
    const Origin origin = current_origin();
    check_identity(draft);
    const checks::Checker checker(script, origin, draft);
    if (contains(script.text, "# berth: any-architecture")) draft.spec.any_architecture = true;

    refuse_if_fatal(draft.findings, script, observer);
    if (draft.spec.dialect == Dialect::slurm && draft.settings.has("clusters")) {
        const Settings& settings = draft.settings;
        settings.blaming(*settings.last("clusters"), [&] {
            slurm::check_clusters(cluster.site().site,
                                  items(settings.text("clusters").value_or("")));
        });
    }

    Preview preview = cluster.preview(draft.spec);
    require_features_known(draft, preview.spec);
    if (!preview.spec.time_limit &&
        (draft.spec.repeats.continuations > 0 || warns_handlers(draft.spec)))
        draft.warn(RuleId::no_effect, {},
                   "--continue and --signal do nothing in a job that has no time limit",
                   "add --time");
    Findings findings = run_checks(checker, preview, own_user_name());
    refuse_if_fatal(findings, script, observer);
    std::ranges::move(findings, std::back_inserter(draft.findings));
    return preview;
}

void fetch_images_here(const Preview& preview, Draft& draft, const Script& script,
                       const Observer& observer) {
    const Placeholders places{own_user_name(), preview.spec.account, current_origin().home};
    fetch_images(draft, script,
                 {.container_command = preview.site_environment.container_command,
                  .site_defaults = site_defaults(preview.site_environment, places),
                  .targets = preview.targets},
                 observer);
}

Receipt send_draft(BerthCluster& cluster, Draft& draft, const Script& script,
                   const Observer& observer) {
    if (!draft.spec.snapshot) return cluster.submit(draft.spec, draft.payload, draft.findings);
    if (draft.spec.session) {
        fail(Code::unsupported, "an interactive job cannot have a snapshot",
             "remove the line '# berth: snapshot', or submit it as a batch job");
    }
    return submit_with_snapshot(cluster, draft, script, observer);
}

enum class Intent : std::uint8_t { queue, queue_unchecked, try_out };

Receipt check_and_send(BerthCluster& cluster, Draft draft, const Script& script,
                       const Observer& observer, Intent intent) {
    try {
        settle_notify_targets(draft.spec, draft.payload, draft.findings);
        std::optional<Preview> preview;
        if (intent != Intent::queue_unchecked)
            preview = check_draft(cluster, draft, script, observer);
        if (intent != Intent::try_out && may_need_images(draft, script)) {
            if (!preview) preview = cluster.preview(draft.spec);
            fetch_images_here(*preview, draft, script, observer);
        }

        Receipt receipt = intent == Intent::try_out ? cluster.try_out(draft.spec, draft.findings)
                                                    : send_draft(cluster, draft, script, observer);
        draft.point_at_causes(receipt.findings);
        return receipt;
    } catch (const Failure& failure) {
        draft.point_at_cause(failure.error(), script);
        throw;
    }
}

}  // namespace

Receipt submit(BerthCluster& cluster, Draft draft, const Script& script, const Observer& observer) {
    return check_and_send(cluster, std::move(draft), script, observer, Intent::queue);
}

Receipt submit_unchecked(BerthCluster& cluster, Draft draft, const Script& script,
                         const Observer& observer) {
    return check_and_send(cluster, std::move(draft), script, observer, Intent::queue_unchecked);
}

Receipt try_out(BerthCluster& cluster, Draft draft, const Script& script,
                const Observer& observer) {
    return check_and_send(cluster, std::move(draft), script, observer, Intent::try_out);
}

PreparedJob prepare(BerthCluster& cluster, Draft draft, const Script& script) {
    try {
        settle_notify_targets(draft.spec, draft.payload, draft.findings);
        check_draft(cluster, draft, script, {});
        if (draft.spec.snapshot) take_snapshot_for_another(draft.spec, script);
    } catch (const Failure& failure) {
        draft.point_at_cause(failure.error(), script);
        throw;
    }
    return {.spec = draft.spec, .payload = draft.payload, .findings = draft.findings};
}

void refuse_if_fatal(Findings findings, const Script& script, const Observer& observer) {
    const auto fatal = std::ranges::find(findings, Severity::error, &Finding::severity);
    if (fatal == findings.end()) return;

    const std::string way_round = script.command.empty()
                                      ? formatted("add the line '# berth: ignore {}'", fatal->rule)
                                      : "set BERTH_IGNORE=" + fatal->rule;
    Error error{.code = Code::cannot_run,
                .message = formatted("{} [{}]", fatal->message, fatal->rule),
                .fix = formatted("{}; to submit it as it is, {}", fatal->fix, way_round),
                .place = {fatal->line}};
    if (fatal->line > 0) locate(error, script.label(), script.text);

    findings.erase(fatal);
    observer.on_refusal(findings);
    fail(std::move(error));
}

}  // namespace berth::operations
