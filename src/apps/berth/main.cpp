// berth, and under their own names the schedulers' commands.
#include <cerrno>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/slurm_command.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/manual.h"
#include "apps/berth/program.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "client/views/json.h"
#include "config/layout/layout.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"

namespace berth::cli {
namespace {

std::string overview() {
    std::string text =
        "Usage: berth COMMAND [OPTIONS]\n\n"
        "berth queues Slurm, PBS and LSF jobs, and gives each its own GPUs.\n";
    for (const CommandGroup& group : command_groups()) {
        text += formatted("\n{}:\n", group.heading);
        for (const Command* command : group.commands)
            text += formatted("  {:<14}{}\n", command->name,
                              cut(command->grammar.summary, '\n').before);
    }

    if (const Strings own = list_folder(Home::from_environment().commands_folder()); !own.empty())
        text += formatted("\nThis site's own: {}\n", printable(join(own, ", ")));
    return text +
           "\nExamples:\n"
           "  berth run train.sh\n"
           "  berth run --gpus 1 -- python train.py\n"
           "  berth shell --gpus 1\n"
           "  berth up && eval \"$(berth env)\" && sbatch train.sh\n\n"
           "'berth COMMAND --help' describes a command, and 'berth --version' gives the version.\n";
}

// Returns if the site has no such command.
void become_site_command(const Strings& words) {
    const std::string folder = Home::from_environment().commands_folder();
    if (!is_among(words.front(), list_folder(folder))) return;
    errno = execute(resolve_path(folder, words.front()), words, own_environment());
    fail_errno("run", words.front());
}

const Command& find_command(const Strings& words) {
    const std::string& name = words.front();
    Strings names;
    for (const CommandGroup& group : command_groups()) {
        for (const Command* command : group.commands) {
            if (command->name == name) return *command;
            names.emplace_back(command->name);
        }
    }

    become_site_command(words);
    const std::string fix = is_regular_file(name)
                                ? "to run that script: berth run " + shell_quoted(name)
                                : suggestion(name, names);
    fail(Code::usage, "there is no command " + in_quotes(name), fix);
}

int run_subcommand(const Command& command, const Strings& arguments) {
    const CommandLine line = parse_command_line(command.grammar, arguments);
    if (line.settings.has("help")) {
        print(help_text(command.grammar));
        return 0;
    }
    try {
        return command.run(line);
    } catch (const Failure& failure) {
        if (line.settings.has_if_known("json")) print(json::error(failure.error()));
        throw;
    }
}

std::vector<const Grammar*> all_grammars() {
    std::vector<const Grammar*> all;
    for (const CommandGroup& group : command_groups()) {
        for (const Command* command : group.commands) all.push_back(&command->grammar);
    }
    for (const auto& [grammar, run_drop_in] : drop_in_commands()) all.push_back(grammar);
    return all;
}

// `berth help man [PAGE]`, for the installation. With no page, it lists the pages.
std::string manual(const Strings& words) {
    static constexpr Grammar kBerth{
        .command = "berth",
        .operands = "COMMAND ...",
        .summary = "Queue Slurm, PBS and LSF jobs, and give each its own GPUs."};
    const std::vector<const Grammar*> all = all_grammars();
    if (words.empty()) {
        std::string names = "berth\n";
        for (const Grammar* grammar : all) names += manual_name(*grammar) + "\n";
        return names;
    }

    if (words == Strings{"berth"}) return manual_page(kBerth, all);
    for (const Grammar* grammar : all) {
        if (words == Strings{manual_name(*grammar)}) return manual_page(*grammar);
    }
    fail(Code::usage, "there is no page " + in_quotes(words[0]), "'berth help man' lists them");
}

// `berth help complete WORD...`, for the shells.
std::string completion_lines(const Strings& words) {
    std::string text;
    for (const auto& word : completions(words, all_grammars())) text += word + "\n";
    return text;
}

int run(std::string_view program, const Strings& arguments) {
    refuse_missing_slurm_command(program);
    for (const auto& [grammar, run_drop_in] : drop_in_commands()) {
        const std::string_view name = grammar->command;
        if (name == program) return run_drop_in(arguments);
        if (!arguments.empty() && name == arguments.front() && program == "berth") {
            return run_drop_in({arguments.begin() + 1, arguments.end()});
        }
    }

    if (arguments == Strings{"help", "compatibility"}) {
        print(compatibility_table());
    } else if (arguments.size() > 1 && arguments[0] == "help" &&
               is_among(arguments[1], {"man", "complete"})) {
        const Strings words(arguments.begin() + 2, arguments.end());
        print(arguments[1] == "man" ? manual(words) : completion_lines(words));
    } else if (arguments.empty() || is_among(arguments.front(), {"help", "--help", "-h"})) {
        print(arguments.size() > 1 ? help_text(find_command({arguments[1], "--help"}).grammar)
                                   : overview());
    } else if (is_among(arguments.front(), {"--version", "-V"})) {
        print(formatted("berth {}\n", version()));
    } else {
        return run_subcommand(find_command(arguments), {arguments.begin() + 1, arguments.end()});
    }
    return 0;
}

}  // namespace
}  // namespace berth::cli

int main(int argc, char** argv) { return berth::cli::run_program(argc, argv, berth::cli::run); }
