#include "dialects/common/dialect.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/format.h"
#include "base/paths.h"

namespace berth {
namespace {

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
        .submit_line = origin.command_line,
        .submit_platform = origin.platform,
    };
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
        } else if (setting.option->support == Support::unavailable) {
            draft.note_unsupported(name, setting.place, std::string(setting.option->help));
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

Draft read_request(const Conventions& conventions, const Script& script,
                   const Settings& command_line, const Origin& origin) {
    const bool has_directives = script.command.empty();
    Draft draft{.settings = Settings(conventions.grammar),
                .spec = starting_spec(conventions.dialect, script, origin),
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

    note_odd_resources(draft);
    note_ineffective_settings(draft);
    std::ranges::stable_sort(draft.findings, {}, &Finding::line);
    return draft;
}

}  // namespace berth
