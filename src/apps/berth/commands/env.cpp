// berth env.
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/views/json.h"
#include "os/environment.h"

namespace berth::cli {
namespace {

int env_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    Environment variables{{"PATH", Installation().path_with_drop_ins(own_variable("PATH"),
                                                                     Home::from_environment())}};
    variables["LSF_ENVDIR"] = Home::from_environment().lsf_folder();
    // Made absolute, so that it still holds after a cd.
    if (!own_variable("BERTH_HOME").empty())
        variables["BERTH_HOME"] = Home::from_environment().root();
    std::string text;
    for (const auto& [name, value] : variables)
        text += formatted("export {}={}\n", name, shell_quoted(value));
    print(line.settings.has("json") ? json::variables(variables) : text);
    return 0;
}

}  // namespace

const Command kEnvCommand{
    "env",
    {.command = "berth env",
     .summary = "Put sbatch, qsub, bsub and the rest on PATH.\nPrints lines for sh, bash or zsh.",
     .options = kPlainOptions,
     .examples = "eval \"$(berth env)\""},
    env_command};

}  // namespace berth::cli
