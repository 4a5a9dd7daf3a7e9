// Hardware as a site file declares it, where there is none to ask.
#pragma once

#include "model/site.h"

namespace berth {

std::vector<Gpu> emulated_gpus(const std::string& node, const DeclaredGpus& declared);

}  // namespace berth
