#include "config/setup/site_files.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "dialects/lsf/lsf.h"
#include "os/files.h"
#include "os/log.h"

namespace berth {
namespace {

constexpr unsigned kForEveryone = 0755;

std::string script_for(const SiteCommand& command, const Home& home) {
    const std::string line(trim(command.line, " \t\n"));
    const bool places_arguments = contains(line, "$@") || contains(line, "\n");
    const std::string help =
        formatted("{}{}It runs: {}", command.summary, command.summary.empty() ? "" : "\n", line);
    // A single command replaces the shell, which would otherwise die of the user's Ctrl-C.
    const bool simple =
        line.find_first_of(";&|\n") == std::string::npos && !contains(cut(line, ' ').before, "=");
    return formatted(
        "#!/bin/sh\n# Made from the site file.\n"
        "if [ \"$*\" = --help ]; then exec printf '%s\\n' {}; fi\n"
        "export BERTH_HOME={} PATH={}:\"$PATH\"\n{}{}{}\n",
        shell_quoted(help), shell_quoted(home.root()), shell_quoted(Installation().drop_ins()),
        simple ? "exec " : "", line, places_arguments ? "" : " \"$@\"");
}

void publish_file(const std::string& path, const std::string& content, unsigned mode) {
    make_folders(parent_of(path));
    chmod(parent_of(path).c_str(), kForEveryone);
    if (try_read_file(path) != content) replace_file(path, content);
    chmod(path.c_str(), mode);
}

}  // namespace

void install_site_files(const Home& home, const std::vector<SiteCommand>& commands,
                        const LsfHabits& habits) {
    const std::string folder = home.commands_folder();
    for (const auto& name : list_folder(folder)) {
        if (std::ranges::find(commands, name, &SiteCommand::name) == commands.end())
            remove_tree(resolve_path(folder, name));
    }
    try {
        publish_file(home.lsf_folder() + "/lsf.conf", lsf::configuration(habits), 0644);
        for (const SiteCommand& command : commands)
            publish_file(resolve_path(folder, base_name(command.name)), script_for(command, home),
                         kForEveryone);
    } catch (const Failure& failure) {
        log_warning(failure.what());
    }
}

}  // namespace berth
