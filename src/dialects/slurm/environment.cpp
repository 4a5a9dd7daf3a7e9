// Which variables a Slurm job is given by its submitter.
#include <algorithm>

#include <charconv>
#include "base/format.h"
#include "base/paths.h"
#include "dialects/common/exports.h"
#include "dialects/slurm/gpu_binding.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

// A number in place of the file's name is an open descriptor.
void read_export_file(const Origin& origin, Draft& draft) {
    draft.settings.each("export-file", [&](std::string_view name, const Setting& setting) {
        const std::string path =
            all_digits(name) ? formatted("/dev/fd/{}", name) : resolve_path(origin.folder, name);
        const std::string text = read_named_file(path, origin);
        for (const auto item : split(text, std::string_view("\0", 1))) {
            if (!item.empty()) export_variable(item, setting.place, origin, draft);
        }
    });
}

void read_exports(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    const Setting* setting = settings.last("export");
    const bool has_file = settings.has("export-file");
    Strings list =
        setting == nullptr ? Strings{has_file ? "NIL" : "ALL"} : split_quoted_list(setting->value);
    const auto take = [&](std::string_view word) {
        const auto is_word = [&](const std::string& item) { return upper(item) == word; };
        return std::erase_if(list, is_word) > 0;
    };
    const bool all = take("ALL");
    const bool none = take("NONE");
    const bool nil = take("NIL");

    Environment& environment = draft.payload.environment;
    environment = all ? inherited_environment(origin) : fresh_environment(origin);
    Program& program = draft.spec.program;
    program.login = (!all && !nil) || settings.has("get-user-env");
    program.outranks_login = program.login;
    if (program.login) environment["SLURM_GET_USER_ENV"] = "1";

    read_export_file(origin, draft);
    if (setting == nullptr) return;
    if (!all || none) environment["SLURM_EXPORT_ENV"] = setting->value;
    settings.blaming(*setting, [&] {
        for (const auto& item : list) export_variable(item, setting->place, origin, draft);
    });
}

// These options are for the job's steps, which read them from variables.
void pass_on_to_steps(Draft& draft) {
    const Settings& settings = draft.settings;
    Environment& environment = draft.payload.environment;
    if (settings.has("overcommit")) environment["SLURM_OVERCOMMIT"] = "1";
    if (const auto count = settings.text("ntasks-per-gpu"))
        environment["SLURM_NTASKS_PER_GPU"] = *count;

    const auto pass = [&](const char* name, const char* variable, const auto& check) {
        if (!settings.has(name)) return;
        try {
            check();
            environment[variable] = settings.text(name).value_or("");
        } catch (const Failure&) {
            draft.note_no_effect(formatted("--{}", name), settings.place(name));
        }
    };
    pass("distribution", "SLURM_DISTRIBUTION",
         [&] { settings.read("distribution", parse_distribution); });
    pass("gpu-bind", "SLURM_GPU_BIND", [&] { gpu_binding(settings, 0); });
    pass("tres-bind", "SLURM_TRES_BIND", [&] { gpu_binding(settings, 0); });
    check_oom_kill_step(settings);
}

// In octal with a leading 0, and otherwise in decimal.
void read_umask(const Origin& origin, Draft& draft) {
    const std::string text = variable(origin.environment, "SLURM_UMASK");
    if (text.empty()) return;
    constexpr unsigned kWidestMask = 0777;
    unsigned mask = 0;
    const auto [end, problem] =
        std::from_chars(text.data(), text.data() + text.size(), mask, text[0] == '0' ? 8 : 10);
    if (problem != std::errc{} || end != text.data() + text.size() || mask > kWidestMask) {
        fail(Code::bad_value, formatted("SLURM_UMASK is {}, which is no mask", in_quotes(text)),
             "write it like 0027");
    }
    draft.spec.program.umask = mask;
}

}  // namespace

void read_environment(const Origin& origin, Draft& draft) {
    read_exports(origin, draft);
    pass_on_to_steps(draft);
    read_umask(origin, draft);
}

}  // namespace berth::slurm
