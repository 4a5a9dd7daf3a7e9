#include "model/emulation.h"

#include "base/format.h"

namespace berth {

namespace {

Gpu emulated_slice(const Gpu& card, const std::string& name, std::size_t place) {
    const SliceProfile profile = to_slice_profile(name).value_or(SliceProfile{});
    const std::string uuid = formatted("MIG-{}-{}", cut(card.uuid, '-').after, place);
    return {
        .uuid = uuid,
        .model = formatted("{} MIG {}", card.model, name),
        .memory = profile.memory,
        .cuda_name = uuid,
        .capability = card.capability,
        .slice = GpuSlice{.card = card.uuid, .thousandths = profile.units * 1000 / kUnitsInCard}};
}

}  // namespace

std::optional<SliceProfile> to_slice_profile(std::string_view name) {
    const auto [units, memory, has_dot] = cut(name, '.');
    if (!units.ends_with('g') || !memory.ends_with("gb")) return std::nullopt;
    const auto count = to_number(units.substr(0, units.size() - 1)).value_or(0);
    const auto gigabytes = to_number(memory.substr(0, memory.size() - 2)).value_or(0);
    if (count < 1 || count > kUnitsInCard || gigabytes < 1 || gigabytes > kMaxCount)
        return std::nullopt;
    return SliceProfile{.units = static_cast<int>(count), .memory = gigabytes * 1024};
}

std::vector<Gpu> emulated_gpus(const std::string& node, const DeclaredGpus& declared) {
    std::vector<Gpu> gpus;
    for (int number = 0; number < declared.count; ++number) {
        const Gpu card{.uuid = formatted("GPU-emulated-{}-{}", node, number),
                       .model = declared.model.empty() ? "emulated" : declared.model,
                       .memory = declared.memory,
                       .cuda_name = std::to_string(number),
                       .capability = declared.capability};
        if (number < declared.count - declared.sliced_cards) {
            gpus.push_back(card);
            continue;
        }
        for (std::size_t place = 0; place < declared.slices.size(); ++place)
            gpus.push_back(emulated_slice(card, declared.slices[place], place));
    }

    for (std::size_t index = 0; index < gpus.size(); ++index)
        gpus[index].index = static_cast<int>(index);
    return gpus;
}

std::string folder_without_project(const Area& area, Placeholders places) {
    places.account = "no-project-" + places.user;
    return fill_in(area.path, {}, places);
}

}  // namespace berth
