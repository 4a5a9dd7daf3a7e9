// --container, and the options of the Pyxis plug-in, as an image and the variables of Apptainer.
#include "dialects/common/containers.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {

Container read_container(const Settings& settings, const std::string& folder) {
    Container container;
    const Setting* image = settings.last_of({"container", "container-image"});
    if (image != nullptr) {
        container.image = image->option->name == "container" ? container_image(image->value, folder)
                                                             : pyxis_image(image->value, folder);
    }
    if (container.image.empty() && settings.has("container-image")) {
        settings.refuse(*settings.last("container-image"), Code::bad_value,
                        "--container-image is empty", "name an image, or leave the option out");
    }
    if (container.image.empty()) return container;

    Environment& variables = container.variables;
    if (settings.has("container-mounts"))
        variables["APPTAINER_BIND"] = apptainer_binds(settings.list("container-mounts"));
    if (const auto start = settings.text("container-workdir")) variables["APPTAINER_PWD"] = *start;
    if (settings.has("container-remap-root")) variables["APPTAINER_FAKEROOT"] = "1";
    if (settings.has("container-writable")) variables["APPTAINER_WRITABLE_TMPFS"] = "1";
    if (settings.has("no-container-mount-home")) variables["APPTAINER_NO_HOME"] = "1";
    return container;
}

}  // namespace berth::slurm
