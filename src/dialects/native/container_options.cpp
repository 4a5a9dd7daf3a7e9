#include "dialects/native/container_options.h"

#include "base/format.h"
#include "dialects/common/containers.h"
#include "dialects/common/exports.h"

namespace berth::native {
namespace {

// No shell reads a line of a script, or the part of a list that follows a comma.
void check_mounts(std::string_view list, const Setting& /*setting*/) {
    for (const std::string& mount : items(list)) {
        const auto parts = split(mount, ":");
        if (parts.size() > 3 || parts[0].empty() ||
            (parts.size() > 1 && !parts[1].starts_with('/'))) {
            fail(Code::bad_value, in_quotes(mount) + " is not a mount",
                 "write FROM:TO or FROM:TO:ro, with an absolute path for TO");
        }
        if (mount.starts_with('~') || mount.starts_with('$')) {
            fail(Code::bad_value, formatted("no shell expands {} here", in_quotes(parts[0])),
                 "write the whole path");
        }
    }
}

void check_workdir(std::string_view folder, const Setting& /*setting*/) {
    if (!folder.starts_with('/'))
        fail(Code::bad_value, in_quotes(folder) + " is not an absolute path in the image",
             "write it like /workspace");
}

}  // namespace

void apply_container_options(const Settings& options, Draft& draft) {
    JobSpec& spec = draft.spec;
    if (const Setting* image = options.last_of({"container", "container-image"})) {
        const bool is_pyxis = image->option->name == "container-image";
        if (is_pyxis && image->value.empty())
            options.refuse(*image, Code::bad_value, "--container-image is empty",
                           "name an image, or leave the option out");
        if (image->value.ends_with(".tar") && !contains(image->value, ":"))
            options.refuse(*image, Code::bad_value, "an archive needs its kind before its path",
                           formatted("write docker-archive:{0} or oci-archive:{0}", image->value));
        spec.program.container = is_pyxis ? pyxis_image(image->value, spec.submit_folder)
                                          : container_image(image->value, spec.submit_folder);
    }

    const Setting* detail = options.last_of({"container-mounts", "container-workdir"});
    if (detail == nullptr) return;
    if (spec.program.container.empty())
        options.refuse(*detail, Code::usage, formatted("--{} needs an image", detail->option->name),
                       "name one in the same place, with --container");

    options.each("container-mounts", check_mounts);
    options.each("container-workdir", check_workdir);
    if (options.has("container-mounts"))
        export_variable("APPTAINER_BIND=" + apptainer_binds(options.list("container-mounts")), {},
                        {}, draft);
    if (const auto folder = options.text("container-workdir"))
        export_variable("APPTAINER_PWD=" + *folder, {}, {}, draft);
}

}  // namespace berth::native
