#include "client/operations/check.h"

#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "base/suggest.h"
#include "client/checks/check.h"
#include "client/operations/drafting.h"
#include "client/operations/lifecycle.h"
#include "client/operations/remote_submission.h"
#include "client/operations/run_checks.h"
#include "client/operations/select_cluster.h"
#include "client/remote/cluster.h"
#include "controller/admission/admission.h"
#include "controller/admission/site_rules.h"
#include "controller/admission/targets.h"
#include "model/rule_id.h"
#include "os/account.h"

namespace berth::operations {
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
    case Code::short_of_scratch:
    case Code::too_large: return RuleId::too_large;
    case Code::over_time_limit: return RuleId::time_limit;
    case Code::denied: return RuleId::not_allowed;
    default: return RuleId::bad_request;
    }
}

Finding as_finding(const Error& error) {
    return {.rule = rule_name(rule_of(error.code)),
            .severity = Severity::error,
            .line = error.place.line,
            .message = error.message,
            .fix = error.fix,
            .cause = error.code};
}

// Mends the request so that admission can go on, and one mistake does not hide the others. Returns
// false if it cannot be mended.
bool mend_request(const Error& error, const Site& site, JobSpec& spec) {
    if (error.code == Code::unknown_queue) {
        spec.queue = nearest(error.subject, names_in(site.queues));
        return !spec.queue.empty();
    }
    if (error.code == Code::over_time_limit) {
        if (spec.time_limit == Seconds{0}) return false;
        spec.time_limit = Seconds{0};
        return true;
    }
    if (error.code != Code::unknown_account) return false;
    // A site that lists no accounts has refused a placeholder, and takes any other name.
    spec.account =
        site.accounts.empty() ? "project" : nearest(error.subject, names_in(site.accounts));
    return true;
}

Finding unchecked(std::string what, std::string fix = {}) {
    return {
        .rule = rule_name(RuleId::not_checked), .message = std::move(what), .fix = std::move(fix)};
}

// With no site file, no --site and no cluster running, nothing says that the job is for this
// machine.
bool has_no_site(const SiteView& view, const Settings& options) {
    return view.site.is_detected && site_name(options).empty() &&
           !running_cluster(Home::from_environment());
}

void leave_size_unjudged(CheckReport& report) {
    const auto is_shortage = [](const Finding& finding) {
        return has_rule(finding, RuleId::too_large) && finding.cause != Code::too_large;
    };
    const bool fits_here = std::erase_if(report.findings, is_shortage) == 0;
    report.unchecked.push_back(
        unchecked(formatted("the job's size, queue, account and limits, since no site is named{}",
                            fits_here ? "" : " (this machine could not run it)"),
                  "name the cluster that it is for with --site"));
}

CheckReport report_for(SiteView view, const Settings& options, const Script& script) {
    Findings findings;
    if (view.site.engine.is_foreign()) {
        try {
            remote::ForeignCluster cluster(view);
            return {.findings = check_remote(cluster, options, script)};
        } catch (const Failure& failure) {
            if (failure.error().code != Code::unreachable) throw;
            findings = {
                {.rule = rule_name(RuleId::checks_skipped),
                 .severity = Severity::note,
                 .message = formatted("only the site's rules were checked: {}", failure.what()),
                 .fix = failure.error().fix}};
        }
    }

    const bool sees_files = findings.empty();
    const Origin origin = current_origin();
    Draft draft = draft_for_berth(options, script, view.site.lsf);
    draft.spec.silenced = options.list("ignore");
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

    CheckReport report;
    if (sees_files && view.site.find_queue(submission.spec.queue) != nullptr) {
        report = run_checks_for_report(
            checker, admission::preview_of(submission.spec, view.site, view.nodes),
            submission.owner.name);
    } else if (sees_files) {
        report.unchecked = {unchecked("the script's commands, since its queue is not known")};
    }

    report.findings.insert(report.findings.begin(), findings.begin(), findings.end());
    if (has_no_site(view, options)) leave_size_unjudged(report);
    std::ranges::stable_sort(report.findings, {}, &Finding::line);
    return report;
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
            if (mend_request(error, view.site, request.spec)) continue;
            if (submission.spec.queue.empty()) submission.spec.queue = view.site.default_queue;
        }
        std::ranges::copy(submission.findings, std::back_inserter(findings));
        return submission;
    }
}

CheckReport check_and_report(const SiteView& site, const Settings& options, const Script& script) {
    try {
        return report_for(site, options, script);
    } catch (const Failure& failure) {
        if (failure.error().file != script.label() || failure.error().code == Code::bad_site) throw;
        return {.findings = {as_finding(failure.error())},
                .unchecked = {unchecked("the rest of the script, until that error is mended")}};
    }
}

}  // namespace berth::operations
