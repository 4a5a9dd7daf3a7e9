// --container, and the options of the Pyxis plug-in, as an image and the variables of Apptainer.
#include <array>

#include "base/format.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {
namespace {

// From "./a.sqsh", "ubuntu:22.04" or "me@nvcr.io#nvidia/pytorch:24.01-py3".
std::string pyxis_image(std::string_view text, const std::string& folder) {
    const bool is_file = text.starts_with('/') || text.starts_with('.') ||
                         text.ends_with(".sqsh") || text.ends_with(".sif");
    if (text.empty() || is_file) return container_image(text, folder);

    std::string name = replaced(text, "docker://", "");
    if (contains(name, "://")) return name;
    const auto [registry, image, has_registry] = cut(name, '#');
    if (!has_registry) return "docker://" + name;
    return formatted("docker://{}/{}", registry.substr(registry.find('@') + 1), image);
}

// Of a mount's flags, Apptainer knows only "ro".
std::string apptainer_binds(const Strings& mounts) {
    Strings binds;
    for (const std::string& mount : mounts) {
        Strings parts = items(mount, ":");
        const bool is_read_only = parts.size() > 2 && is_among("ro", items(parts[2], "+"));
        parts.resize(std::min<std::size_t>(parts.size(), 2));
        if (is_read_only) parts.emplace_back("ro");
        binds.push_back(join(parts, ":"));
    }
    return join(binds, ",");
}

}  // namespace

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
