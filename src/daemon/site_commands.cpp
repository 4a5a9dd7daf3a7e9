#include "daemon/site_commands.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/format.h"
#include "daemon/log.h"

namespace berth {
namespace {

constexpr unsigned kForEveryone = 0755;

std::string script_for(const SiteCommand& command, const Home& home) {
    const std::string line(trim(command.line, " \t\n"));
    const bool places_arguments = contains(line, "$@") || contains(line, "\n");
    const std::string help =
        formatted("{}{}It runs: {}", command.summary, command.summary.empty() ? "" : "\n", line);
    // One line takes the shell's place, which would otherwise die of the user's Ctrl-C.
    const bool simple =
        line.find_first_of(";&|\n") == std::string::npos && !contains(cut(line, ' ').before, "=");
    return formatted(
        "#!/bin/sh\n# Made from the site file.\n"
        "if [ \"$*\" = --help ]; then exec printf '%s\\n' {}; fi\n"
        "export BERTH_HOME={} PATH={}:\"$PATH\"\n{}{}{}\n",
        shell_quoted(help), shell_quoted(home.root()), shell_quoted(Installation().drop_ins()),
        simple ? "exec " : "", line, places_arguments ? "" : " \"$@\"");
}

}  // namespace

void install_site_commands(const Home& home, const std::vector<SiteCommand>& commands) {
    const std::string folder = home.commands_folder();
    for (const auto& name : list_folder(folder)) {
        if (std::ranges::find(commands, name, &SiteCommand::name) == commands.end())
            remove_tree(resolve_path(folder, name));
    }
    try {
        for (const SiteCommand& command : commands) {
            make_folders(folder);
            chmod(folder.c_str(), kForEveryone);
            const std::string path = resolve_path(folder, base_name(command.name));
            const std::string script = script_for(command, home);
            if (try_read_file(path) != script) replace_file(path, script);
            chmod(path.c_str(), kForEveryone);
        }
    } catch (const Failure& failure) {
        log_warning(failure.what());
    }
}

}  // namespace berth
