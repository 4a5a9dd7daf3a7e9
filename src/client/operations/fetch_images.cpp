#include "client/operations/fetch_images.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/common/containers.h"
#include "dialects/translate/srun_function.h"
#include "os/environment.h"
#include "os/process.h"

namespace berth::operations {
namespace {

constexpr const char* kFetchChoiceVariable = "BERTH_IMAGE_FETCH";
constexpr std::size_t kMostStepImages = 8;

struct FetchResult {
    ExitStatus status;
    std::string file;
    Strings last_lines;  // of what the fetch has said
};

std::string fetch_code(const ImageFetch& fetch, const ImageHost& host) {
    std::string code;
    for (const char* name :
         {"BERTH_IMAGE_CACHE", "APPTAINER_CACHEDIR", "APPTAINER_TMPDIR", "XDG_CACHE_HOME"}) {
        if (!host.site_defaults.contains(name)) continue;
        code += formatted("[ -n \"${{{0}-}}\" ] || export {0}={1}\n", name,
                          shell_quoted(variable(host.site_defaults, name)));
    }

    // Apptainer fetches for the architecture that it runs on.
    std::set<std::string> architectures;
    for (const Target& target : host.targets) architectures.insert(target.platform.architecture);
    architectures.erase("");
    if (!architectures.empty()) {
        code += formatted(
            "case {} in *\" $(uname -m) \"*) ;; *)\n"
            "  echo \"berth: its nodes have another architecture\" >&2; exit {} ;;\nesac\n",
            shell_quoted(" " + join({architectures.begin(), architectures.end()}, " ") + " "),
            kCannotFetchHere);
    }
    return formatted("{}{}{}", code, fetch_image_function(), fetch_image_call(fetch));
}

// Passes each whole line on, and leaves the rest in `text`.
void report_fetch_lines(std::string& text, FetchResult& result, const Observer& observer) {
    constexpr std::size_t kKeptLines = 2;
    const std::size_t end = text.find_last_of("\r\n") + 1;
    for (const std::string& said : items(std::string_view(text).substr(0, end), "\r\n")) {
        const std::string line = said.starts_with("berth: ") ? said.substr(7) : said;
        observer.on_progress(line);
        result.last_lines.push_back(line);
        if (result.last_lines.size() > kKeptLines)
            result.last_lines.erase(result.last_lines.begin());
    }
    text.erase(0, end);
}

// Closes the stream at its end.
void append_from(Fd& stream, std::string& text) {
    const std::string bytes = read_some(stream.get());
    if (bytes.empty()) stream = {};
    text += bytes;
}

// A large image takes many minutes, so there is no time limit. Ctrl-C reaches the fetch.
FetchResult run_fetch(const std::string& code, const ImageHost& host, const Observer& observer) {
    const Strings words = host.shell == nullptr ? Strings{"/bin/sh", "-c", code}
                                                : host.shell->command_for(code, false, false);
    const Fd nothing = Fd::open("/dev/null", O_RDONLY);
    Pipe output = make_pipe();
    Pipe errors = make_pipe();
    const pid_t child = spawn(
        words,
        {.descriptors = {{0, nothing.get()}, {1, output.write.get()}, {2, errors.write.get()}}});
    output.write = {};
    errors.write = {};

    // Standard output's end is the fetch's. A shared ssh connection may keep standard error open.
    FetchResult result;
    for (std::string said; output.read;) {
        std::array watched{pollfd{errors.read.get(), POLLIN}, pollfd{output.read.get(), POLLIN}};
        if (poll(watched.data(), watched.size(), -1) <= 0) continue;

        if (watched[0].revents != 0) {
            append_from(errors.read, said);
            report_fetch_lines(said, result, observer);
        } else {
            append_from(output.read, result.file);
        }
    }

    result.status = wait_for(child);
    result.file = trim_end(result.file, "\n");
    return result;
}

[[noreturn]] void refuse_image(const std::string& image, const FetchResult& result) {
    if (result.status.signal != 0 || result.status.code == 128 + SIGINT)
        fail(Code::cannot_run, formatted("the fetch of {} was interrupted", in_quotes(image)),
             "submit the job again");

    Strings reasons = result.last_lines;
    std::erase_if(reasons,
                  [&](const std::string& line) { return line == "cannot fetch " + image; });
    const std::string reason = reasons.empty() ? "no reason was given" : reasons.back();
    const std::string fix =
        image_source_file(image).empty()
            ? formatted(
                  "check its name and your login to its registry; to have the job fetch it, "
                  "set {}=job",
                  kFetchChoiceVariable)
            : "check that the archive is whole; 'docker save' writes a docker-archive";
    fail(Code::cannot_run, formatted("cannot fetch the image {}: {}", in_quotes(image), reason),
         fix);
}

}  // namespace

bool may_need_images(const Draft& draft, const Script& script) {
    return needs_fetching(draft.spec.program.container) || contains(script.text, "--container");
}

void fetch_images(Draft& draft, const Script& script, const ImageHost& host,
                  const Observer& observer) {
    Program& program = draft.spec.program;
    Strings images = !host.has_pyxis && script.command.empty()
                         ? translation::images_in_srun_calls(script.text, draft.spec.submit_folder)
                         : Strings{};
    std::erase(images, program.container);
    images.resize(std::min(images.size(), kMostStepImages));
    if (!host.has_pyxis || !draft.settings.has_if_known("container-image"))
        images.insert(images.begin(), program.container);
    std::erase_if(images, [](const std::string& image) { return !needs_fetching(image); });

    const Strings pull = pull_command(host.container_command);
    if (images.empty() || pull.empty()) return;
    const std::string choice = own_variable(kFetchChoiceVariable);
    if (!choice.empty()) require_one_of(choice, {"job", "again"}, "a value of BERTH_IMAGE_FETCH");
    if (choice == "job") return;

    // A step's image refuses nothing, since the script may never come to that step.
    for (const std::string& image : images) {
        const ImageFetch fetch{.image = image, .pull = pull, .again = choice == "again"};
        const FetchResult result = run_fetch(fetch_code(fetch, host), host, observer);
        const bool is_own = image == program.container;
        const bool was_interrupted = result.status.shell_code() > 128;
        if (result.status.shell_code() == 0 && result.file.starts_with('/')) {
            if (is_own) program.container_file = result.file;
        } else if (was_interrupted || (is_own && result.status.code != kCannotFetchHere)) {
            refuse_image(image, result);
        } else {
            observer.on_progress(formatted("so the job will fetch {} when it needs it", image));
        }
    }
}

bool has_pyxis(remote::Shell& shell) {
    return contains(shell.run("srun --help").out, "--container-image");
}

}  // namespace berth::operations
