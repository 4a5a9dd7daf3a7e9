// The parts of a site file that have a reader of their own.
#pragma once

#include "model/site.h"
#include "site/section.h"

namespace berth {

// nodes.cpp. `host` is what "localhost" stands for.
void read_nodes_and_queues(const Section& top, const std::string& host, Site& site);
// rules.cpp, once the queues and accounts are known.
void read_rules(const Section& top, Site& site);
// habitat.cpp
void read_habitat(const Section& top, Site& site);

}  // namespace berth
