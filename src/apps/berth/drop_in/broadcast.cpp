#include "apps/berth/drop_in/broadcast.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "apps/berth/steps.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/checks/binary.h"
#include "dialects/common/remote.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"
#include "steps/client/step_run.h"

namespace berth::cli {
namespace {

// Every node looks before any node writes, since some may share the folder.
constexpr const char* kInspectDestination = R"sh(
refuse() { printf "%s: error: %s: %s\n" "$0" "$BERTH_NODE" "$1" >&2; exit 1; }
[ ! -d "$DEST" ] || refuse "'$DEST' is a folder, and not the name of a file"
[ -d "${DEST%/*}/" ] || refuse "there is no folder '${DEST%/*}'"
[ "$1" = replace ] || [ ! -e "$DEST" ] || refuse "'$DEST': File exists; --force replaces it"
)sh";

// The arguments are the size, the mode, and perhaps the two times. The file gets its name only once
// it is whole.
constexpr const char* kReceiveFile = R"sh(
mkdir -p -- "${DEST%/*}/" && part=$(mktemp "${DEST%/*}/.sbcast.XXXXXX") || exit
trap 'rm -f -- "$part"' EXIT
trap 'exit 1' HUP INT TERM
cat >"$part" || exit
if [ "$(wc -c <"$part")" -ne "$1" ]; then
  printf "%s: error: %s: the file changed while it was copied\n" "$0" "$BERTH_NODE" >&2; exit 1
fi
if [ $# -gt 2 ]; then touch -a -d "@$3" -- "$part" && touch -m -d "@$4" -- "$part" || exit; fi
chmod "$2" -- "$part" && mv -f -- "$part" "$DEST"
)sh";

using Destinations = std::map<std::size_t, std::string>;

class Broadcaster {
public:
    // The caller's own connection may hold the session, whose one step this must not be.
    Broadcaster(const steps::JobConnection& job, std::string command)
        : job_(Home::from_environment(), job.facts().ticket, false), command_(std::move(command)) {}

    void inspect(const Destinations& destinations, bool replaces) {
        run(destinations, kInspectDestination, {replaces ? "replace" : "keep"}, {});
    }

    void copy(const std::string& source, const Destinations& destinations, bool keeps_times) {
        struct stat status{};
        if (fstat(Fd::open(source, O_RDONLY).get(), &status) != 0) fail_errno("read", source);

        Strings facts{std::to_string(status.st_size), formatted("{:o}", status.st_mode & 0777U)};
        if (keeps_times)
            facts.insert(facts.end(),
                         {std::to_string(status.st_atime), std::to_string(status.st_mtime)});
        run(destinations, kReceiveFile, facts, source);
    }

private:
    void run(const Destinations& destinations, const char* script, const Strings& arguments,
             const std::string& input) {
        Program program = program_here({"/bin/sh", "-c", script, command_});
        program.arguments.insert(program.arguments.end(), arguments.begin(), arguments.end());
        program.folder = "/";

        std::vector<std::size_t> parts;
        for (const auto& [part, path] : destinations) parts.push_back(part);
        StepPlan plan = plan_remote(parts, program, {});
        plan.input = input;
        for (NodeWork& work : plan.nodes) {
            // With this, a node whose temporary folder has another name changes the path to suit.
            work.environment[kTmpFolderVariable] = own_variable(kTmpFolderVariable);
            work.environment["DEST"] = destinations.at(work.part);
            work.tasks.front().takes_input = !input.empty();
        }

        const steps::StepResult result = steps::run_step(job_, plan, {command_});
        if (result.status.shell_code() != 0)
            fail(Code::system, "the file was not copied to every node");
    }

    steps::JobConnection job_;
    std::string command_;
};

// The libraries' paths by the names that the program knows them by. ldd prints a line such as
// "libz.so.1 => /lib/libz.so.1 (0x7f00)" for each.
Environment libraries_of(const std::string& program) {
    if (checks::needed_libraries(program).empty()) return {};
    Pipe printed = make_pipe();
    const pid_t ldd = spawn({"ldd", program}, {.descriptors = {{1, printed.write.get()}}});
    printed.write = {};
    const std::string text = read_all(printed.read.get(), "the output of ldd", kLargestFile);
    if (wait_for(ldd).shell_code() != 0)
        fail(Code::system, "ldd cannot list the libraries of " + in_quotes(program),
             "leave out --send-libs");

    Environment libraries;
    for (const auto& line : items(text, "\n")) {
        const std::size_t arrow = line.find(" => ");
        if (arrow == std::string::npos) continue;
        const std::string name = base_name(line.substr(0, arrow));
        const std::string path = line.substr(0, line.rfind(" (")).substr(arrow + 3);
        if (!is_regular_file(std::string(trim(path))))
            fail(Code::system, formatted("the library {} is not found", in_quotes(name)),
                 "load its module, or set LD_LIBRARY_PATH");
        libraries[name] = resolve_path(current_folder(), trim(path));
    }
    return libraries;
}

Environment libraries_to_send(const Broadcast& request) {
    if (!request.sends_libraries) return {};
    const Strings excluded =
        items(request.excluded_folders.value_or("/lib,/usr/lib,/lib64,/usr/lib64"));
    Environment libraries = libraries_of(request.source);
    std::erase_if(libraries, [&](const auto& entry) {
        return std::ranges::any_of(excluded, [&](const std::string& folder) {
            return is_inside(entry.second, trim_end(folder, "/"));
        });
    });
    return libraries;
}

}  // namespace

void broadcast(const steps::JobConnection& job, const Broadcast& request,
               const std::string& command) {
    if (!is_regular_file(request.source)) {
        fail(Code::bad_value,
             in_quotes(request.source) +
                 (exists(request.source) ? " is not a plain file" : " is not there"),
             "name one file; for a folder, send an archive of it");
    }
    const Environment libraries = libraries_to_send(request);

    Broadcaster broadcaster(job, command);
    broadcaster.inspect(request.destinations, request.replaces);
    broadcaster.copy(request.source, request.destinations, request.keeps_times);
    for (const auto& [name, path] : libraries) {
        Destinations destinations = request.destinations;
        for (auto& [part, destination] : destinations)
            destination = resolve_path(library_folder_of(destination), name);
        broadcaster.copy(path, destinations, request.keeps_times);
    }
}

}  // namespace berth::cli
