// Hardware and storage as a site file declares them, where this machine has neither.
#pragma once

#include "model/site.h"

namespace berth {

std::vector<Gpu> emulated_gpus(const std::string& node, const DeclaredGpus& declared);

// The user's folder in `area` before any job has named a project.
std::string folder_without_project(const Area& area, Placeholders places);

}  // namespace berth
