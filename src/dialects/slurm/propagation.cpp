// --propagate: which of the submitter's process limits a job or a step gets.
#include "dialects/common/limits.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {
namespace {

// The limits that --propagate names. Without it, those on open files and on the stack.
Strings propagated_limits(const Settings& settings) {
    Strings all{"AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "NOFILE", "NPROC", "RSS", "STACK"};
    const auto parse = [&](std::string_view list) {
        Strings names = items(replaced(upper(list), "RLIMIT_", ""));
        if (names.empty() || names == Strings{"ALL"}) return all;
        if (names == Strings{"NONE"}) return Strings{};
        for (const std::string& name : names) {
            if (!is_among(name, all))
                fail(Code::bad_value, in_quotes(name) + " is not a limit",
                     "use ALL, NONE or some of " + join(all, ","));
        }
        return names;
    };
    return settings.read("propagate", parse).value_or(Strings{"NOFILE", "STACK"});
}

}  // namespace

void limit_propagation(const Settings& settings, Program& program) {
    const Strings names = propagated_limits(settings);
    if (!is_among("NOFILE", names)) program.open_files = 0;
    if (!is_among("STACK", names)) program.stack_bytes = 0;
}

void read_propagation(const Origin& origin, Draft& draft) {
    limit_propagation(draft.settings, draft.spec.program);
    const Strings names = propagated_limits(draft.settings);
    const ProcessLimits own = finite_among(origin.limits);
    for (const auto& [name, limit] : {std::pair("AS", &ProcessLimits::address_space_bytes),
                                      std::pair("CORE", &ProcessLimits::core_bytes),
                                      std::pair("CPU", &ProcessLimits::cpu_seconds),
                                      std::pair("DATA", &ProcessLimits::data_bytes),
                                      std::pair("FSIZE", &ProcessLimits::file_bytes)}) {
        if (is_among(name, names)) draft.spec.limits.each_process.*limit = own.*limit;
    }
    for (const std::string name : {"MEMLOCK", "NPROC", "RSS"}) {
        if (contains(upper(draft.settings.text("propagate").value_or("")), name))
            draft.note_no_effect("--propagate=" + name, draft.settings.place("propagate"));
    }
}

}  // namespace berth::slurm
