#include "client/checks/check.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/commands.h"
#include "client/checks/fixes.h"
#include "client/checks/inspection.h"
#include "client/checks/syntax.h"
#include "dialects/dispatch/dispatch.h"

namespace berth::checks {
namespace {

constexpr std::array kScriptChecks{check_own_image,     check_start_up_file, check_room,
                                   check_script_ending, check_job_shape,     note_unchecked_script};

// Rules named in BERTH_IGNORE, or on a line such as "# berth: ignore fixed-port".
Strings silenced_rules(std::string_view script, const Environment& environment) {
    constexpr std::string_view kMark = "berth: ignore ";
    constexpr std::size_t kMostSilenced = 100;
    Strings rules = items(variable(environment, "BERTH_IGNORE"), ", ");
    for (auto at = script.find(kMark); at != std::string_view::npos && rules.size() < kMostSilenced;
         at = script.find(kMark, at + 1))
        std::ranges::copy(items(cut(script.substr(at + kMark.size(), 500), '\n').before, ", "),
                          std::back_inserter(rules));
    return rules;
}

// What the job runs, as a shell would be given it. Empty for a script in another language.
std::string shell_text_of(const Script& script, const JobSpec& spec) {
    if (spec.session && spec.session->kind != Session::Kind::script) {
        const Strings& words = spec.session->words;
        if (words.size() == 3 && words[1] == "-c") return words[2];
        return (spec.session->kind == Session::Kind::srun ? "srun " : "") + shell_command(words);
    }
    if (!script.command.empty()) return script.command;
    const Strings& interpreter = spec.program.interpreter;
    return interpreter.empty() || is_bourne_shell(interpreter) ? script.text : "";
}

bool is_like_this_host(const Target& target, const JobSpec& spec) {
    return platform_mark(target.platform) == spec.submit_platform;
}

Environment starting_environment(const Draft& draft, const Preview& preview, const Target& target,
                                 const Placeholders& places) {
    Environment given = draft.payload.environment;
    const std::string home = places.home;
    given.insert({{"HOME", home}, {"USER", places.user}});
    given.merge(site_defaults(preview.site_environment, places));

    // The job's own variables are set, but only the folders among them are known yet.
    Launch launch{
        .view = {.job = {.tasks = preview.spec.array, .attempt = {.allocation = {{.cpus = 1}}}},
                 .submission = std::make_shared<Submission>(Submission{.spec = preview.spec})}};
    for (const auto& [name, value] : job_variables(render_runtime(launch, {}), given))
        given[name] = value == preview.spec.submit_folder ? value : std::string{kUnknown};
    given.insert({"MASTER_PORT", {kUnknown}});

    Strings path = items(variable(given, "PATH"), ":");
    if (!is_like_this_host(target, preview.spec)) {
        // This host's modules will be unloaded, and any folder but the user's own may go with them.
        if (given.contains("LOADEDMODULES"))
            std::erase_if(path, [&](const auto& folder) {
                return !is_inside(folder, home) && !is_nodes_own(folder);
            });
        given.erase("LOADEDMODULES");
        given.erase("MODULEPATH");
    }
    if (path.empty()) path = {{kUnknown}};
    path.insert(path.begin(), target.software.path.begin(), target.software.path.end());
    given["PATH"] = join(path, ":");
    if (!target.software.needs_module_use)
        given["MODULEPATH"] =
            join(target.software.modules, ":") + ":" + variable(given, "MODULEPATH");
    return given;
}

// A problem that several kinds of node have gets one finding, which is an error only if every kind
// has it.
void merge_findings(std::vector<Findings> by_target, Findings& merged) {
    for (const Findings& findings : by_target) {
        for (Finding finding : findings) {
            const auto same = [&](const Finding& other) {
                return other.rule == finding.rule && other.line == finding.line;
            };
            const auto fails_too = [&](const Findings& others) {
                return std::ranges::any_of(others, [&](const Finding& other) {
                    return other.line == finding.line && other.severity == Severity::error;
                });
            };
            if (&findings != by_target.data() && std::ranges::any_of(merged, same)) continue;
            if (finding.severity == Severity::error && !std::ranges::all_of(by_target, fails_too)) {
                finding.severity = Severity::warning;
                finding.fix += "; or keep the job off those nodes";
            }
            merged.push_back(std::move(finding));
        }
    }
}

}  // namespace

void Inspection::add(RuleId rule, Severity severity, int line, const std::string& message,
                     const std::string& fix) {
    // A job that this one waits for may well build or fetch what is missing.
    if (severity == Severity::error && (is_doubtful || !spec.dependency.empty()))
        severity = Severity::warning;

    const std::string name = rule_name(rule);
    if (is_full() || is_among(name, spec.silenced)) return;
    if (has_seen(name + message)) return;
    mark_seen(name + message);

    findings.push_back({.rule = name,
                        .severity = severity,
                        .line = script.command.empty() ? line : 0,
                        .message = replaced(message, {&kUnknown, 1}, "..."),
                        .fix = with_queue_option(fix, spec.queue)});
    if (progress.on_finding) progress.on_finding(findings.back());
}

void Inspection::note_unchecked(int line, const std::string& what) {
    constexpr std::size_t kMostUnchecked = 20;
    if (!progress.on_unchecked || unchecked >= kMostUnchecked || has_seen("unchecked " + what))
        return;
    mark_seen("unchecked " + what);
    ++unchecked;
    progress.on_unchecked({.rule = rule_name(RuleId::not_checked),
                           .line = script.command.empty() ? line : 0,
                           .message = replaced(what, {&kUnknown, 1}, "...")});
}

std::string Inspection::shown(const std::string& path) const {
    return is_inside(path, places.home) && places.home.size() > 1
               ? "~" + path.substr(places.home.size())
               : path;
}

Checker::Checker(const Script& script, const Origin& origin, Draft& draft)
    : script_(script),
      origin_(origin),
      draft_(draft),
      shell_(read_shell(shell_text_of(script, draft.spec))) {
    JobSpec& spec = draft.spec;
    std::ranges::copy(silenced_rules(script.text, origin.environment),
                      std::back_inserter(spec.silenced));
    std::erase_if(draft.findings, [&](const Finding& finding) {
        return is_among(finding.rule, spec.silenced) || is_up_to_site(finding);
    });

    const bool has_compile = std::ranges::any_of(shell_.commands, [](const ShellCommand& command) {
        const Strings words = innermost_words(command);
        return !words.empty() && compiles(words);
    });
    if (has_compile && spec.purpose == Purpose::work) spec.purpose = Purpose::compiles;
}

Findings Checker::syntax_findings(const JobSpec& spec, const Progress& progress) const {
    if (!script_.command.empty() || (spec.session && spec.session->kind != Session::Kind::script))
        return {};

    const auto finding = check_syntax(script_.text, shell_, spec.program, origin_.environment);
    if (!finding || is_among(finding->rule, spec.silenced)) return {};
    if (!has_rule(*finding, RuleId::not_checked)) return {*finding};
    if (progress.on_unchecked) progress.on_unchecked(*finding);
    return {};
}

Findings Checker::findings(const Preview& preview, const std::string& user,
                           const Progress& progress) const {
    std::vector<Findings> by_target;
    for (const Target& target : preview.targets) {
        const JobSpec& spec = preview.spec;
        const Placeholders places{user, spec.account, origin_.home, target.gpu.capability};
        const std::string folder =
            contains(spec.program.folder, "%") ? std::string{kUnknown} : spec.program.folder;
        Inspection job{
            .script = script_,
            .text = shell_,
            .origin = origin_,
            .preview = preview,
            .spec = spec,
            .target = target,
            .places = places,
            .shell = ShellState(starting_environment(draft_, preview, target, places), folder),
            .progress = progress};
        job.starting_path = job.shell.value("PATH").value_or("");

        job.reach(1);
        check_interpreter(job);
        if (!spec.program.arguments.empty() && script_.command.empty())
            job.shell.set_arguments(spec.program.arguments);
        check_commands(job);
        job.reach(0);
        for (const auto check : kScriptChecks) check(job);
        by_target.push_back(std::move(job.findings));
    }
    Findings merged;
    merge_findings(std::move(by_target), merged);
    return merged;
}

}  // namespace berth::checks
