// From sbatch's settings to a JobSpec.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "dialects/common/exports.h"
#include "dialects/slurm/gpu_binding.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

struct InputVariable {
    std::string_view name;
    std::string_view option;
};

constexpr auto kInputVariables = std::to_array<InputVariable>({
    {"SBATCH_ACCOUNT", "account"},
    {"SBATCH_ARRAY_INX", "array"},
    {"SBATCH_CLUSTERS", "clusters"},
    {"SBATCH_CONSTRAINT", "constraint"},
    {"SBATCH_CPUS_PER_GPU", "cpus-per-gpu"},
    {"SBATCH_DISTRIBUTION", "distribution"},
    {"SBATCH_ERROR", "error"},
    {"SBATCH_EXCLUSIVE", "exclusive"},
    {"SBATCH_EXPORT", "export"},
    {"SBATCH_GET_USER_ENV", "get-user-env"},
    {"SBATCH_GPU_BIND", "gpu-bind"},
    {"SBATCH_GPUS", "gpus"},
    {"SBATCH_GPUS_PER_NODE", "gpus-per-node"},
    {"SBATCH_GPUS_PER_TASK", "gpus-per-task"},
    {"SBATCH_GRES", "gres"},
    {"SBATCH_IGNORE_PBS", "ignore-pbs"},
    {"SBATCH_INPUT", "input"},
    {"SBATCH_JOB_NAME", "job-name"},
    {"SBATCH_MEM_PER_CPU", "mem-per-cpu"},
    {"SBATCH_MEM_PER_GPU", "mem-per-gpu"},
    {"SBATCH_MEM_PER_NODE", "mem"},
    {"SBATCH_NO_REQUEUE", "no-requeue"},
    {"SBATCH_OPEN_MODE", "open-mode"},
    {"SBATCH_OUTPUT", "output"},
    {"SBATCH_OVERCOMMIT", "overcommit"},
    {"SBATCH_PARTITION", "partition"},
    {"SBATCH_QOS", "qos"},
    {"SBATCH_REQUEUE", "requeue"},
    {"SBATCH_RESERVATION", "reservation"},
    {"SBATCH_SIGNAL", "signal"},
    {"SBATCH_TIMELIMIT", "time"},
    {"SBATCH_WAIT", "wait"},
    {"SBATCH_WCKEY", "wckey"},
});

DirectiveSyntax syntax(const Settings& /*command_line*/, const Origin& /*origin*/) {
    return {.prefix = "#SBATCH", .old_prefix = "#SLURM", .hash_ends_a_word = true};
}

void add_defaults(const Script& script, const Settings& command_line, const Origin& origin,
                  Draft& draft) {
    Settings from_environment(kSbatch);
    for (const auto& [name, option] : kInputVariables) {
        std::string value = variable(origin.environment, name);
        if (!value.empty()) from_environment.add(option, std::move(value));
    }
    const bool own_lines_only = draft.settings.has("ignore-pbs") ||
                                command_line.has("ignore-pbs") ||
                                from_environment.has("ignore-pbs");
    if (script.command.empty() && !own_lines_only) adopt_foreign_directives(script, origin, draft);
    draft.settings.override_with(from_environment);
}

void read_environment(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    const Setting* setting = settings.last("export");
    Strings list = setting == nullptr ? Strings{"ALL"} : split_quoted_list(setting->value);
    const auto take = [&](std::string_view word) {
        return std::erase_if(list, [&](const std::string& item) { return upper(item) == word; }) >
               0;
    };
    const bool all = take("ALL");
    const bool none = take("NONE");
    const bool nil = take("NIL");

    Environment& environment = draft.payload.environment;
    environment = all ? inherited_environment(origin) : fresh_environment(origin);
    draft.spec.program.login = (!all && !nil) || settings.has("get-user-env");
    if (draft.spec.program.login) environment["SLURM_GET_USER_ENV"] = "1";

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

Streams read_streams(const Settings& settings) {
    const bool append = settings
                            .read("open-mode",
                                  [](std::string_view mode) {
                                      require_one_of(lower(mode), {"append", "truncate"}, "a mode");
                                      return lower(mode) == "append";
                                  })
                            .value_or(false);
    const auto file = [&](std::string_view option) {
        const std::string pattern = settings.text(option).value_or("");
        return lower(pattern) == "none" ? "/dev/null" : pattern;
    };
    return {.input = file("input"),
            .output = file("output"),
            .error = file("error"),
            .joined = file("error").empty() || file("error") == file("output"),
            .append_output = append,
            .append_error = append};
}

void read_timing(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    JobSpec& spec = draft.spec;
    spec.time_limit = settings.read("time", parse_time_limit);
    spec.not_before = settings.read(
        "begin", [&](std::string_view text) { return parse_begin(text, origin.now); });
    spec.dependency = settings.read("dependency", parse_dependency).value_or(Dependency{});
    spec.cancel_if_hopeless = lower(settings.text("kill-on-invalid-dep").value_or("")) == "yes";
    spec.stopping = {.on_cancel = {SIGTERM},
                     .on_time_limit = {SIGTERM},
                     .grace = kKillWait,
                     .warning = settings.read("signal", parse_warning)};
    draft.blame_on(Code::over_time_limit, {"time"});
    draft.blame_on(Code::bad_dependency, {"dependency"});
}

void read_mail(Draft& draft) {
    MailSettings& mail = draft.spec.mail;
    mail.addresses = items(draft.settings.text("mail-user").value_or(""));
    for (const auto& typed : draft.settings.list("mail-type")) {
        const std::string type = upper(typed);
        if (type == "NONE") {
            mail = {.addresses = mail.addresses};
        } else if (!is_among(type, {"ALL", "BEGIN", "END", "FAIL", "REQUEUE", "TIME_LIMIT",
                                    "INVALID_DEPEND", "ARRAY_TASKS"})) {
            draft.note_no_effect("--mail-type=" + typed, draft.settings.place("mail-type"));
        }
        mail.on_begin = mail.on_begin || type == "ALL" || type == "BEGIN";
        mail.on_end = mail.on_end || type == "ALL" || type == "END";
        mail.on_failure =
            mail.on_failure || is_among(type, {"ALL", "FAIL", "TIME_LIMIT", "INVALID_DEPEND"});
        mail.on_requeue = mail.on_requeue || type == "ALL" || type == "REQUEUE";
        mail.each_task = mail.each_task || type == "ARRAY_TASKS";
    }
}

std::string default_name(const Script& script) {
    if (!script.command.empty()) return "wrap";
    return script.path.empty() ? "sbatch" : base_name(script.path);
}

int parse_nice(std::string_view text) { return text.empty() ? 100 : parse_signed(text); }

void interpret(const Script& script, const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    JobSpec& spec = draft.spec;
    spec.name = settings.text("job-name").value_or(default_name(script));
    spec.queue = settings.read("partition", [](std::string_view text) { return std::string(text); })
                     .value_or("");
    spec.account = settings.text("account").value_or("");
    spec.comment = settings.text("comment").value_or("");
    spec.qos = settings.text("qos").value_or("");
    spec.reservation = settings.text("reservation").value_or("");
    spec.nice = settings.read("nice", parse_nice).value_or(0);
    draft.blame_on(Code::bad_qos, {"qos"});
    draft.blame_on(Code::bad_reservation, {"reservation"});

    spec.hold = settings.has("hold");
    if (const Setting* again = settings.last_of({"requeue", "no-requeue"})) {
        spec.requeue = again->option->name == "requeue";
    }
    spec.program.folder = resolve_path(origin.folder, settings.text("chdir").value_or(""));
    spec.streams = read_streams(settings);
    settings.each("array", [&](std::string_view text, const Setting&) {
        set_array(spec, replaced(replaced(text, "[", ""), "]", ""));
    });

    draft.wait = settings.has("wait");
    draft.blame_on(Code::unknown_queue, {"partition"});
    draft.blame_on(Code::unknown_account, {"account"});
    draft.blame_on(Code::too_large, {"array"});
    spec.program.container =
        container_image(settings.text("container").value_or(""), origin.folder);

    read_resources(draft);
    spec.resources.cpus_are_named =
        settings.last_of({"cpus-per-task", "cpus-per-gpu", "mincpus"}) != nullptr;
    read_timing(origin, draft);
    read_mail(draft);
    read_environment(origin, draft);
    pass_on_to_steps(draft);
    if (spec.program.interpreter.empty()) spec.program.interpreter = {"/bin/bash"};
}

}  // namespace

std::string_view input_variable_of(std::string_view option) {
    const auto* found = std::ranges::find(kInputVariables, option, &InputVariable::option);
    return found == kInputVariables.end() ? "" : found->name;
}

const Conventions& conventions() {
    static const Conventions kConventions{Dialect::slurm, kSbatch, syntax, add_defaults, interpret};
    return kConventions;
}

}  // namespace berth::slurm
