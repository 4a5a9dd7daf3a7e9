#include "client/operations/reload.h"

#include <set>

#include "base/format.h"
#include "config/site/differences.h"
#include "config/site/includes.h"
#include "config/site/site_file.h"
#include "model/rule_id.h"
#include "os/account.h"
#include "os/system.h"

namespace berth::operations {
namespace {

void warn_of_unknown_people(const Site& site, Findings& findings) {
    const People named = site.everyone_named();
    for (const std::string& name : std::set(named.begin(), named.end())) {
        const bool is_group = name.starts_with('@');
        const std::string bare = name.substr(is_group ? 1 : 0);
        if (name == "*" || (is_group ? has_group(bare) : find_user(bare).has_value())) continue;
        findings.push_back({.rule = rule_name(RuleId::unknown_name),
                            .severity = Severity::warning,
                            .message = formatted("this host knows no {} {}",
                                                 is_group ? "group" : "user", in_quotes(bare)),
                            .fix = "check its spelling; a group's name starts with @"});
    }
}

}  // namespace

Findings reload(BerthCluster& cluster, const std::string& file) {
    return cluster
        .administer({.operation = Operation::reload, .text = read_site_file(file), .file = file})
        .findings;
}

ReloadPreview preview_reload(BerthCluster& cluster, const std::string& file) {
    const std::string text = read_site_file(file);
    Done review =
        cluster.administer({.operation = Operation::review_site, .text = text, .file = file});
    warn_of_unknown_people(parse_site(text, file, host_name()), review.findings);
    return {.changes = site_differences(review.text, text), .findings = std::move(review.findings)};
}

}  // namespace berth::operations
