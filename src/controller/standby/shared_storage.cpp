#include "controller/standby/shared_storage.h"

#include <utility>

#include "config/layout/layout.h"
#include "controller/store/migrations.h"

namespace berth::controller {

ControllerStatus own_status(std::int64_t beat, bool is_leading, std::string problem) {
    return {.beat = beat,
            .is_leading = is_leading,
            .version = std::string(version()),
            .format = static_cast<int>(migrations().size()),
            .problem = std::move(problem)};
}

}  // namespace berth::controller
