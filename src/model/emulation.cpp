#include "model/emulation.h"

#include "base/format.h"

namespace berth {

std::vector<Gpu> emulated_gpus(const std::string& node, const DeclaredGpus& declared) {
    std::vector<Gpu> gpus;
    gpus.reserve(static_cast<std::size_t>(declared.count));
    for (int index = 0; index < declared.count; ++index) {
        gpus.push_back({.uuid = formatted("GPU-emulated-{}-{}", node, index),
                        .model = declared.model.empty() ? "emulated" : declared.model,
                        .memory = declared.memory,
                        .index = index,
                        .cuda_name = std::to_string(index),
                        .capability = declared.capability});
    }
    return gpus;
}

std::string folder_without_project(const Area& area, Placeholders places) {
    places.account = "no-project-" + places.user;
    return fill_in(area.path, {}, places);
}

}  // namespace berth
