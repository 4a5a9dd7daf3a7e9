// Hardware and storage as a site file declares them, where this machine has neither.
#pragma once

#include "model/site.h"

namespace berth {

// A MIG profile's name says what the slice has: "3g.20gb" is 3 compute units and 20 GB.
struct SliceProfile {
    int units = 0;
    Mib memory = 0;
};
// The compute units of the cards that most sites slice: the A100, the H100 and their successors.
constexpr int kUnitsInCard = 7;
std::optional<SliceProfile> to_slice_profile(std::string_view name);

// Each slice of a sliced card is a GPU of its own.
std::vector<Gpu> emulated_gpus(const std::string& node, const DeclaredGpus& declared);

// The user's folder in `area` before any job has named a project.
std::string folder_without_project(const Area& area, Placeholders places);

}  // namespace berth
