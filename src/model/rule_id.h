// The rules behind berth's own findings. Code goes by these ids. Users, `# berth: ignore` lines,
// JSON and the stored state have the names, which are released and do not change. A Finding holds
// the name, because a site's own rules have findings too. docs/checks.md says what each rule finds.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "model/finding.h"

namespace berth {

enum class RuleId : std::uint8_t {
    // What cannot run on the node.
    wrong_architecture,
    cpu_level,
    newer_glibc,
    wrong_gpu_code,
    slow_gpu_code,
    missing_module,
    old_module,
    module_order,
    foreign_modules,
    modules_in_bashrc,
    no_module_use,

    // Traps in a script.
    cache_in_home,
    full_area,
    fixed_port,
    stale_kernel_cache,
    no_arch_list,
    fixed_gpus,
    no_launcher,
    shared_log,
    install_in_array,
    not_an_array,
    index_unused,
    foreign_variable,
    wrong_folder,
    missing_file,
    own_folder,
    unset_removal,
    bash_in_sh,
    no_conda_hook,
    broken_continuation,
    no_wait,
    hidden_failure,
    syntax_error,

    // Directives.
    skipped_directive,
    no_effect,
    site_resource,
    other_dialect,
    not_expanded,
    pasted_punctuation,
    repeated_resource,
    tiny_memory,
    no_gpu,
    whole_gpu,
    unset_variable,
    fewer_tasks_than_nodes,

    // What the cluster would refuse, as `berth check` reports it.
    unknown_queue,
    unknown_account,
    unknown_node,
    unknown_feature,
    not_allowed,
    too_large,
    time_limit,
    bad_request,

    // From the controller.
    unknown_name,
    placeholder,
    hopeless_dependency,
    unused_queue,
    other_architecture,
    no_mail,
    not_notified,
    running_tasks,
    running_job,
    no_longer_login,
    unsafe_hook,
    notice,
    submit_hook,

    // Translation, and jobs for another scheduler's site.
    not_carried,
    adapted,
    held,
    not_synced,
    checks_skipped,
    not_checked,
    outside_snapshot,
};

// "fixed-port" for RuleId::fixed_port.
std::string rule_name(RuleId rule);

bool has_rule(const Finding& finding, RuleId rule);
bool has_any_rule(const Finding& finding, std::initializer_list<RuleId> rules);

}  // namespace berth
