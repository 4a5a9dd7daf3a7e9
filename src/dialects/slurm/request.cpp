// From sbatch's settings to a JobSpec.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "dialects/common/exports.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {
namespace {

DirectiveSyntax syntax(const Settings& /*command_line*/, const Origin& /*origin*/) {
    return {.prefix = "#SBATCH", .old_prefix = "#SLURM", .hash_ends_a_word = true};
}

void add_defaults(const Script& script, const Settings& command_line, const Origin& origin,
                  Draft& draft) {
    const Settings from_environment = settings_from_variables(kSbatch, origin.environment);
    const bool own_lines_only = draft.settings.has("ignore-pbs") ||
                                command_line.has("ignore-pbs") ||
                                from_environment.has("ignore-pbs");
    if (script.command.empty() && !own_lines_only) adopt_foreign_directives(script, origin, draft);
    draft.settings.override_with(from_environment);
}

Streams read_streams(const Settings& settings) {
    const auto mode = settings.read("open-mode", [](std::string_view text) {
        require_one_of(lower(text), {"append", "truncate"}, "a mode");
        return lower(text);
    });
    const auto file = [&](std::string_view option) {
        const std::string pattern = settings.text(option).value_or("");
        return lower(pattern) == "none" ? "/dev/null" : pattern;
    };
    return {.input = file("input"),
            .output = file("output"),
            .error = file("error"),
            .joined = file("error").empty() || file("error") == file("output"),
            .append_output = mode == "append",
            .append_error = mode == "append",
            .truncates_every_run = mode == "truncate"};
}

std::optional<FinishBy> read_deadline(const Settings& settings, Instant now) {
    const Seconds limit = settings.read("time", parse_time_limit).value_or(Seconds{0});
    const auto least_time = settings.read("time-min", [&](std::string_view text) {
        const Seconds least = parse_time_limit(text);
        if (limit > Seconds{0} && least > limit)
            fail(Code::bad_value, "it is longer than the time limit", "lower it, or raise --time");
        return least;
    });
    return settings.read("deadline", [&](std::string_view text) {
        return FinishBy{parse_begin(text, now), least_time};
    });
}

void read_timing(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    JobSpec& spec = draft.spec;
    spec.time_limit = settings.read("time", parse_time_limit);
    spec.not_before = settings.read(
        "begin", [&](std::string_view text) { return parse_begin(text, origin.now); });
    spec.deadline = read_deadline(settings, origin.now);
    spec.dependency = settings.read("dependency", parse_dependency).value_or(Dependency{});
    spec.cancel_if_hopeless = lower(settings.text("kill-on-invalid-dep").value_or("")) == "yes";
    spec.stopping = {.on_cancel = {SIGTERM},
                     .on_time_limit = {SIGTERM},
                     .grace = kKillWait,
                     .warning = settings.read("signal", parse_warning)};
    draft.blame_on(Code::over_time_limit, {"time", "deadline"});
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

void read_image(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    const Container container = read_container(settings, origin.folder);
    draft.spec.program.container = container.image;
    for (const auto& [name, value] : container.variables)
        export_variable(formatted("{}={}", name, value), {}, origin, draft);
    if (container.image.empty() && settings.has("container-name")) {
        draft.note_unsupported("--container-name without an image",
                               settings.place("container-name"),
                               "add --container-image, since no container is kept");
    }
}

void check_no_kill(Draft& draft) {
    const auto value = draft.settings.text("no-kill");
    const bool is_on = value && !is_among(lower(*value), {"off", "no"});
    if (is_on && draft.spec.resources.hosts().value_or(1) > 1) {
        draft.note_unsupported("--no-kill on several nodes", draft.settings.place("no-kill"),
                               "use --requeue, so that the job starts again if a node fails");
    }
}

std::string default_name(const Script& script) {
    if (!script.command.empty()) return "wrap";
    return script.path.empty() ? "sbatch" : base_name(script.path);
}

int parse_nice(std::string_view text) { return text.empty() ? 100 : parse_signed(text); }

void interpret(const Script& script, const Origin& origin, Draft& draft) {
    read_node_file(draft.settings, origin);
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

    read_resources(draft);
    spec.resources.cpus_are_named =
        settings.last_of({"cpus-per-task", "cpus-per-gpu", "mincpus"}) != nullptr;
    read_timing(origin, draft);
    read_mail(draft);
    read_environment(origin, draft);
    read_image(origin, draft);
    read_propagation(origin, draft);
    check_no_kill(draft);
    if (spec.program.interpreter.empty()) spec.program.interpreter = {"/bin/bash"};
}

}  // namespace

void check_clusters(const Site& site, const Strings& clusters) {
    const auto is_this = [&](const std::string& name) {
        return name == "all" || lower(name) == lower(site.name);
    };
    if (clusters.empty() || site.accept_unknown_names || std::ranges::any_of(clusters, is_this))
        return;
    fail(Code::bad_value,
         formatted("this cluster is {}, and not {}", in_quotes(site.name),
                   in_quotes(join(clusters, ","))),
         "leave out --clusters and unset SLURM_CLUSTERS, or log in to the other cluster");
}

const Conventions& conventions() {
    static const Conventions kConventions{Dialect::slurm, kSbatch, syntax, add_defaults, interpret};
    return kConventions;
}

}  // namespace berth::slurm
