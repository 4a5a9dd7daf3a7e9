// Container images for another architecture. An image brings its own glibc.
#include <algorithm>

#include "base/format.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"
#include "dialects/common/containers.h"
#include "os/files.h"

namespace berth::checks {
namespace {

void check_image(Inspection& job, const std::string& path, int line) {
    const Change change = path.empty() ? Change::expected : job.writes.at(path);
    if (change == Change::expected) return;
    const std::string architecture = image_architecture(path);
    if (architecture.empty()) return;
    if (const auto misfit = misfit_of({architecture}, job.target, false)) {
        job.add(misfit->rule, change == Change::none ? Severity::error : Severity::warning, line,
                formatted("the image {} {}", job.shown(path), misfit->problem),
                formatted("pull or build one for {}; 'berth envs' lists the site's",
                          job.target.platform.architecture));
    }
}

}  // namespace

void check_images(Inspection& job, const Invocation& call) {
    if (call.words.empty() || !call.is_certain()) return;
    std::string image = call.image;
    if (image.empty() && call.name.ends_with(".sif")) image = call.words[0];
    if (image.empty() && call.is({"apptainer", "singularity"}) &&
        subcommand_of(call.words) == "instance" && is_among("start", call.words)) {
        const auto file = std::ranges::find_if(
            call.words, [](const auto& word) { return word.ends_with(".sif"); });
        if (file != call.words.end()) image = *file;
    }
    check_image(job, job.shell.absolute(image, call), call.source->line);
}

void check_own_image(Inspection& job) {
    const std::string& image = job.spec.program.container;
    const std::string source = image_source_file(image);
    if (source.empty()) return;
    if (!exists(source)) {
        job.warn(RuleId::missing_file, 0, formatted("the image {} is not there", job.shown(source)),
                 "check the path");
        return;
    }
    if (source == image) check_image(job, image, 0);
}

}  // namespace berth::checks
