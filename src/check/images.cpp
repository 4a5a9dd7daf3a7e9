// Container images for another architecture. An image brings its own glibc.
#include <algorithm>

#include "base/files.h"
#include "base/format.h"
#include "check/commands.h"
#include "check/inspection.h"

namespace berth {
namespace {

void check_image(Inspection& job, const std::string& path, int line) {
    if (path.empty()) return;
    const std::string architecture = image_architecture(path);
    if (architecture.empty()) return;
    if (const auto misfit = misfit_of({architecture}, job.target, false)) {
        job.add(misfit->rule, Severity::error, line,
                formatted("the image {} {}", job.shown(path), misfit->problem),
                formatted("pull or build one for {}; 'berth envs' lists the site's",
                          job.target.platform.architecture));
    }
}

}  // namespace

void check_images(Inspection& job, const Invocation& call) {
    if (call.words.empty() || !call.is_certain() || call.is({"echo", "printf"})) return;
    const int line = call.source->line;
    const auto check_unless_made = [&](const std::string& path) {
        if (!job.shell.may_have_written(path)) check_image(job, path, line);
    };
    if (call.name.ends_with(".sif")) return check_unless_made(job.shell.absolute(call.words[0]));
    for (const auto& image :
         call.name == "srun" ? option_values(call.words, {"--container"}) : Strings{})
        check_unless_made(job.shell.absolute(image));
    auto word = std::ranges::find_if(call.words, [](const auto& one) {
        return is_among(base_name(one), {"apptainer", "singularity"});
    });
    word = std::find_if(word, call.words.end(), [](const auto& one) {
        return is_among(one, {"exec", "run", "shell", "start"});
    });
    for (; word != call.words.end(); ++word) {
        const std::string path = word->starts_with('-') ? "" : job.shell.absolute(*word);
        if (!path.empty() && !image_architecture(path).empty()) return check_unless_made(path);
    }
}

void check_own_image(Inspection& job) {
    const std::string& image = job.spec.program.container;
    if (!image.starts_with('/')) return;
    if (!exists(image))
        return job.warn("missing-file", 0, formatted("the image {} is not there", job.shown(image)),
                        "check the path");
    check_image(job, image, 0);
}

}  // namespace berth
