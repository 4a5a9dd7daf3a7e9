// berth check.
#include <unistd.h>

#include <algorithm>

#include "apps/berth/console.h"
#include "apps/berth/foreign/commands.h"
#include "client/views/json.h"
#include "apps/berth/site/commands.h"
#include "apps/berth/submission.h"
#include "base/format.h"
#include "base/suggest.h"
#include "client/checks/check.h"
#include "client/remote/cluster.h"
#include "controller/admission/admission.h"
#include "controller/admission/site_rules.h"
#include "controller/admission/targets.h"
#include "model/rule_id.h"
#include "os/account.h"

namespace berth {
namespace {

RuleId rule_of(Code code) {
    switch (code) {
    case Code::unknown_queue: return RuleId::unknown_queue;
    case Code::unknown_account: return RuleId::unknown_account;
    case Code::unknown_host: return RuleId::unknown_node;
    case Code::unknown_feature: return RuleId::unknown_feature;
    case Code::short_of_cpus:
    case Code::short_of_memory:
    case Code::short_of_gpus:
    case Code::short_of_nodes:
    case Code::too_large: return RuleId::too_large;
    case Code::over_time_limit: return RuleId::time_limit;
    case Code::denied: return RuleId::not_allowed;
    default: return RuleId::bad_request;
    }
}

Finding as_finding(const Error& error) {
    return {rule_name(rule_of(error.code)),
            Severity::error,
            error.place.line,
            error.message,
            error.fix,
            error.code};
}

// So that one slip does not hide what else is wrong. False if there is no going on.
bool step_over(const Error& error, const Site& site, JobSpec& spec) {
    if (error.code == Code::unknown_queue) {
        spec.queue = nearest(error.subject, names_in(site.queues));
        return !spec.queue.empty();
    }
    if (error.code == Code::over_time_limit)
        return std::exchange(spec.time_limit, Seconds{0}) != Seconds{0};
    if (error.code != Code::unknown_account) return false;
    spec.account = nearest(error.subject, names_in(site.accounts));
    return true;
}

Findings findings_for(const CommandLine& line, const Script& script) {
    SiteView view = chosen_site(line.settings);
    Findings findings;
    if (view.site.engine.is_foreign()) {
        try {
            remote::ForeignCluster cluster(view);
            return check_abroad(cluster, line.settings, script);
        } catch (const Failure& failure) {
            if (failure.error().code != Code::unreachable) throw;
            findings = {{rule_name(RuleId::checks_skipped), Severity::note, 0,
                         formatted("only the site's rules were checked: {}", failure.what()),
                         failure.error().fix}};
        }
    }
    const bool sees_files = findings.empty();
    const Origin origin = current_origin();
    Draft draft = draft_for_berth(line.settings, script, view.site.lsf);
    draft.spec.silenced = line.settings.list("ignore");
    const checks::Checker checker(script, origin, draft);
    std::ranges::copy(draft.findings, std::back_inserter(findings));
    admission::open_to(draft.spec, view.site);
    const User me{geteuid(), getegid(), own_user_name()};
    const Submission submission =
        admitted_despite_errors({.owner = me,
                                 .spec = draft.spec,
                                 .groups = admission::groups_to_keep(view.site, identities_of(me))},
                                view, findings);
    draft.point_at_causes(findings);
    if (sees_files && view.site.find_queue(submission.spec.queue) != nullptr)
        std::ranges::copy(
            checker.findings(admission::preview_of(submission.spec, view.site, view.nodes),
                             submission.owner.name),
            std::back_inserter(findings));
    std::ranges::stable_sort(findings, {}, &Finding::line);
    return findings;
}

}  // namespace

Submission admitted_despite_errors(Submission request, const SiteView& view, Findings& findings) {
    for (;;) {
        Submission submission = request;
        try {
            admission::admit(
                submission, view.site, view.nodes,
                view.is_elsewhere ? view.site.everyone_allowed() : identities_of(request.owner));
        } catch (const Failure& failure) {
            const Error& error = failure.error();
            if (error.code != Code::site_rule) findings.push_back(as_finding(error));
            if (step_over(error, view.site, request.spec)) continue;
            if (submission.spec.queue.empty()) submission.spec.queue = view.site.default_queue;
        }
        std::ranges::copy(submission.findings, std::back_inserter(findings));
        return submission;
    }
}

int check_command(const CommandLine& line) {
    const Script script = script_for_berth(line);
    Findings findings;
    try {
        findings = findings_for(line, script);
    } catch (const Failure& failure) {
        // A fault of the script's is a finding. Any other is the command's own.
        if (failure.error().file != script.label() || failure.error().code == Code::bad_site) throw;
        findings = {as_finding(failure.error())};
    }
    print(line.settings.has("json") ? json::findings(findings)
                                    : render_findings(findings, script.label(), output_palette()));
    if (findings.empty()) remark("nothing found");
    return std::ranges::find(findings, Severity::error, &Finding::severity) == findings.end() ? 0
                                                                                              : 1;
}

}  // namespace berth
