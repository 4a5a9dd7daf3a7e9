#include "model/rule_id.h"

#include <algorithm>

namespace berth {
namespace {

// With no default, so that an id without a name does not compile.
// NOLINTNEXTLINE(readability-function-size): it is a table
std::string_view released_name(RuleId rule) {
    switch (rule) {
    case RuleId::wrong_architecture: return "wrong-architecture";
    case RuleId::cpu_level: return "cpu-level";
    case RuleId::newer_glibc: return "newer-glibc";
    case RuleId::wrong_gpu_code: return "wrong-gpu-code";
    case RuleId::slow_gpu_code: return "slow-gpu-code";
    case RuleId::missing_module: return "missing-module";
    case RuleId::old_module: return "old-module";
    case RuleId::module_order: return "module-order";
    case RuleId::foreign_modules: return "foreign-modules";
    case RuleId::modules_in_bashrc: return "modules-in-bashrc";
    case RuleId::no_module_use: return "no-module-use";
    case RuleId::cache_in_home: return "cache-in-home";
    case RuleId::full_area: return "full-area";
    case RuleId::fixed_port: return "fixed-port";
    case RuleId::stale_kernel_cache: return "stale-kernel-cache";
    case RuleId::no_arch_list: return "no-arch-list";
    case RuleId::fixed_gpus: return "fixed-gpus";
    case RuleId::no_launcher: return "no-launcher";
    case RuleId::shared_log: return "shared-log";
    case RuleId::install_in_array: return "install-in-array";
    case RuleId::not_an_array: return "not-an-array";
    case RuleId::index_unused: return "index-unused";
    case RuleId::foreign_variable: return "foreign-variable";
    case RuleId::wrong_folder: return "wrong-folder";
    case RuleId::missing_file: return "missing-file";
    case RuleId::own_folder: return "own-folder";
    case RuleId::unset_removal: return "unset-removal";
    case RuleId::bash_in_sh: return "bash-in-sh";
    case RuleId::no_conda_hook: return "no-conda-hook";
    case RuleId::broken_continuation: return "broken-continuation";
    case RuleId::no_wait: return "no-wait";
    case RuleId::hidden_failure: return "hidden-failure";
    case RuleId::syntax_error: return "syntax-error";
    case RuleId::skipped_directive: return "skipped-directive";
    case RuleId::no_effect: return "no-effect";
    case RuleId::site_resource: return "site-resource";
    case RuleId::other_dialect: return "other-dialect";
    case RuleId::not_expanded: return "not-expanded";
    case RuleId::pasted_punctuation: return "pasted-punctuation";
    case RuleId::repeated_resource: return "repeated-resource";
    case RuleId::tiny_memory: return "tiny-memory";
    case RuleId::no_gpu: return "no-gpu";
    case RuleId::whole_gpu: return "whole-gpu";
    case RuleId::unset_variable: return "unset-variable";
    case RuleId::fewer_tasks_than_nodes: return "fewer-tasks-than-nodes";
    case RuleId::unknown_queue: return "unknown-queue";
    case RuleId::unknown_account: return "unknown-account";
    case RuleId::unknown_node: return "unknown-node";
    case RuleId::unknown_feature: return "unknown-feature";
    case RuleId::not_allowed: return "not-allowed";
    case RuleId::too_large: return "too-large";
    case RuleId::time_limit: return "time-limit";
    case RuleId::bad_request: return "bad-request";
    case RuleId::unknown_name: return "unknown-name";
    case RuleId::placeholder: return "placeholder";
    case RuleId::hopeless_dependency: return "hopeless-dependency";
    case RuleId::unused_queue: return "unused-queue";
    case RuleId::other_architecture: return "other-architecture";
    case RuleId::no_mail: return "no-mail";
    case RuleId::not_notified: return "not-notified";
    case RuleId::running_tasks: return "running-tasks";
    case RuleId::running_job: return "running-job";
    case RuleId::no_longer_login: return "no-longer-login";
    case RuleId::notice: return "notice";
    case RuleId::submit_hook: return "submit-hook";
    case RuleId::unsafe_hook: return "unsafe-hook";
    case RuleId::not_carried: return "not-carried";
    case RuleId::adapted: return "adapted";
    case RuleId::held: return "held";
    case RuleId::not_synced: return "not-synced";
    case RuleId::checks_skipped: return "checks-skipped";
    case RuleId::not_checked: return "not-checked";
    case RuleId::outside_snapshot: return "outside-snapshot";
    }
    return {};
}

}  // namespace

std::string rule_name(RuleId rule) { return std::string(released_name(rule)); }

bool has_rule(const Finding& finding, RuleId rule) { return finding.rule == released_name(rule); }

bool has_any_rule(const Finding& finding, std::initializer_list<RuleId> rules) {
    return std::ranges::any_of(rules, [&](RuleId rule) { return has_rule(finding, rule); });
}

}  // namespace berth
