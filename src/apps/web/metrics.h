// What /metrics gives, in Prometheus's text format.
#pragma once

#include <string>

#include "protocol/messages/cluster_view.h"

namespace berth::web {

// `cluster` is null if the controller does not answer.
std::string metrics_text(const ClusterView* cluster);

}  // namespace berth::web
