#include "client/operations/submit.h"

#include <algorithm>

#include "base/format.h"
#include "client/checks/check.h"
#include "client/connection/cluster.h"
#include "client/operations/drafting.h"
#include "client/operations/observer.h"
#include "client/operations/run_checks.h"

namespace berth::operations {
namespace {

void check_draft(BerthCluster& cluster, Draft& draft, const Script& script,
                 const Observer& observer) {
    const Origin origin = current_origin();
    const checks::Checker checker(script, origin, draft);
    if (contains(script.text, "# berth: any-architecture")) draft.spec.any_architecture = true;

    Findings findings = run_checks(checker, cluster.preview(draft.spec), own_user_name());
    refuse_if_fatal(findings, script, observer);
    std::ranges::move(findings, std::back_inserter(draft.findings));
}

enum class Intent : std::uint8_t { queue, try_out };

Receipt check_and_send(BerthCluster& cluster, Draft draft, const Script& script,
                       const Observer& observer, Intent intent) {
    try {
        check_draft(cluster, draft, script, observer);
        Receipt receipt = intent == Intent::try_out
                              ? cluster.try_out(draft.spec, draft.findings)
                              : cluster.submit(draft.spec, draft.payload, draft.findings);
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

Receipt try_out(BerthCluster& cluster, Draft draft, const Script& script,
                const Observer& observer) {
    return check_and_send(cluster, std::move(draft), script, observer, Intent::try_out);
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
