#include "dialects/common/dialect.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "dialects/lsf/lsf.h"
#include "dialects/native/native.h"
#include "dialects/pbs/pbs.h"
#include "dialects/slurm/slurm.h"

namespace berth {
namespace {

constexpr std::array kSchedulers{Dialect::slurm, Dialect::pbs, Dialect::lsf};

DirectiveSyntax usual_syntax(Dialect dialect) {
    const Conventions& conventions = conventions_of(dialect);
    return conventions.syntax(Settings(conventions.grammar), {});
}

JobSpec starting_spec(Dialect dialect, const Script& script, const Origin& origin) {
    const bool from_file = script.command.empty() && !script.path.empty();
    return {
        .dialect = dialect,
        .program = {.command =
                        from_file ? resolve_path(origin.folder, script.path) : script.command,
                    .interpreter = interpreter_of(script.text),
                    .arguments = script.arguments,
                    .folder = origin.folder,
                    .umask = origin.umask,
                    .open_files = origin.open_files,
                    .stack_bytes = origin.stack_bytes},
        .submit_host = origin.host,
        .submit_folder = origin.folder,
        .submit_platform = origin.platform,
    };
}

void note_other_dialects(const Script& script, Draft& draft) {
    // sbatch reads the other dialects' directives too, and has said so already.
    const auto is_noted = [](const Finding& finding) {
        return has_rule(finding, RuleId::other_dialect);
    };
    if (std::ranges::any_of(draft.findings, is_noted)) return;

    for (const Dialect other : kSchedulers) {
        const DirectiveSyntax syntax = usual_syntax(other);
        const DirectiveCount found = count_directives(script.text, syntax);
        if (other == draft.spec.dialect || found.count == 0) continue;
        draft.note(RuleId::other_dialect, {found.first_line},
                   formatted("the {} lines are comments in a {} job", syntax.prefix,
                             name_of(draft.spec.dialect)),
                   formatted("to use them instead: berth submit --dialect {}", name_of(other)));
    }
}

// Requests that are valid, but are hardly what was meant.
void note_odd_resources(Draft& draft) {
    constexpr Mib kTinyMemory = 32;
    const Resources& resources = draft.spec.resources;
    const auto place_of = [&](Code code) {
        return draft.blame.contains(code) ? draft.blame.at(code) : Place{};
    };
    if (resources.memory() > 0 && resources.memory() < kTinyMemory) {
        draft.warn(RuleId::tiny_memory, place_of(Code::short_of_memory),
                   formatted("the job asks for only {} of memory", format_size(resources.memory())),
                   "add a unit, such as GB");
    }

    const std::string& model = resources.chunks.front().gpu_kind.model;
    if (resources.gpus() == 0 && !model.empty()) {
        draft.warn(
            RuleId::no_gpu, place_of(Code::short_of_gpus),
            formatted("the job names the GPU model {}, but asks for no GPU", in_quotes(model)),
            "add a count of GPUs");
    }
}

void note_ineffective_settings(Draft& draft) {
    for (const Setting& setting : draft.settings.all()) {
        const std::string name = draft.settings.grammar().spelling(*setting.option);
        if (setting.option->support == Support::no_effect) {
            draft.note_no_effect(name, setting.place);
        } else if (setting.place.line > 0 &&
                   (contains(setting.value, "$") || setting.value.starts_with("~/"))) {
            draft.warn(RuleId::not_expanded, setting.place,
                       formatted("{} {} is taken literally: no shell reads a directive", name,
                                 in_quotes(setting.value)),
                       "write the value out, or give the option on the command line");
        }
    }
}

}  // namespace

const Conventions& conventions_of(Dialect dialect) {
    switch (dialect) {
    case Dialect::slurm: return slurm::conventions();
    case Dialect::pbs: return pbs::conventions();
    case Dialect::lsf: return lsf::conventions();
    case Dialect::berth: break;
    }
    return native::conventions();
}

Dialect parse_dialect(std::string_view name) {
    require_one_of(lower(name), {"slurm", "pbs", "lsf"}, "a dialect");
    return *std::ranges::find(kSchedulers, lower(name),
                              [](Dialect dialect) { return name_of(dialect); });
}

Dialect detect_dialect(const Script& script) {
    Dialect best = Dialect::berth;
    DirectiveCount most;
    if (!script.command.empty()) return best;
    for (const Dialect dialect : kSchedulers) {
        const DirectiveCount found = count_directives(script.text, usual_syntax(dialect));
        if (std::tuple(found.in_header, found.count, -found.first_line) >
            std::tuple(most.in_header, most.count, -most.first_line)) {
            best = dialect;
            most = found;
        }
    }
    return best;
}

Draft draft_job(Dialect dialect, const Script& script, const Settings& command_line,
                const Origin& origin) {
    const Conventions& conventions = conventions_of(dialect);
    const bool has_directives = script.command.empty();
    Draft draft{.settings = Settings(conventions.grammar),
                .spec = starting_spec(dialect, script, origin),
                .payload = {.script = script.text}};
    try {
        if (has_directives)
            read_directives(script.text, conventions.syntax(command_line, origin), draft);
        if (conventions.add_defaults != nullptr)
            conventions.add_defaults(script, command_line, origin, draft);
        draft.settings.override_with(command_line);
        conventions.interpret(script, origin, draft);
        check_bounds(draft.spec.resources);
    } catch (const Failure& failure) {
        locate(failure.error(), script.label(), script.text);
        throw;
    }

    // Scripts without a #! line were written where sh is bash.
    Program& program = draft.spec.program;
    if (program.interpreter.empty() && !program.login) program.interpreter = {"/bin/bash"};

    if (has_directives) note_other_dialects(script, draft);
    note_odd_resources(draft);
    note_ineffective_settings(draft);
    std::ranges::stable_sort(draft.findings, {}, &Finding::line);
    return draft;
}

Draft draft_job(Dialect dialect, const Script& script, const Origin& origin) {
    return draft_job(dialect, script, Settings(conventions_of(dialect).grammar), origin);
}

}  // namespace berth
