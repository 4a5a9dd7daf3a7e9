#include "steps/server/container.h"

#include <unistd.h>

#include "base/format.h"
#include "dialects/common/containers.h"
#include "dialects/common/runtime.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"

namespace berth::steps {

Strings container_entry(const Launch& launch, const Strings& folders) {
    Strings command = launch.site_environment.container_command;
    if (!launch.node_allocation().gpus.empty()) command.emplace_back("--nv");

    Strings seen = folders;
    for (const Area& area : launch.site_environment.areas) {
        if (area.path != "{home}") seen.push_back(fill_in(area.path, {}, placeholders_of(launch)));
    }
    for (const auto& folder : seen) {
        // The option has no way to quote these.
        if (is_folder(folder) && folder != "/" && folder.find_first_of(",:") == std::string::npos)
            command.insert(command.end(), {"--bind", folder});
    }
    return command;
}

std::string container_file(const Program& program, const Launch& launch,
                           const Environment& environment) {
    const ImageFetch fetch{.image = program.container,
                           .pull = pull_command(launch.site_environment.container_command),
                           .earlier_file = program.container_file};
    if (!needs_fetching(fetch.image) || fetch.pull.empty()) return program.container;

    const std::string code = formatted("{}{}", fetch_image_function(), fetch_image_call(fetch));
    Pipe result = make_pipe();
    const pid_t child = fork_to_run("berth-fetch", {result.write.get()}, [&] {
        reset_signals();
        dup2(result.write.get(), STDOUT_FILENO);
        return execute("/bin/sh", {"sh", "-c", code}, environment);
    });
    result.write = {};

    const std::string file = read_all(result.read.get(), "the image's path", kLargestFile);
    if (wait_for(child).shell_code() != 0 || !file.starts_with('/'))
        fail(Code::cannot_run, "cannot fetch the image " + in_quotes(fetch.image));
    return std::string(trim_end(file, "\n"));
}

Strings program_in_image(const Strings& words) {
    if (!words.empty() && !words.front().empty()) return words;

    Strings command = shell_in_image();
    if (!words.empty()) command.insert(command.end(), words.begin() + 1, words.end());
    return command;
}

}  // namespace berth::steps
