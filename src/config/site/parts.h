// The parts of a site file that have a reader of their own.
#pragma once

#include "base/suggest.h"
#include "config/site/section.h"
#include "model/site.h"

namespace berth {

// nodes.cpp. `host` is what "localhost" stands for.
void read_nodes_and_queues(const Section& top, const std::string& host, Site& site);
// countable.cpp. The licences come before the nodes.
void read_licenses(const Section& top, Site& site);
Counts read_node_resources(const Section& nodes, Site& site);
// gpus.cpp. The policy comes after the nodes.
DeclaredGpus read_node_gpus(const Section& nodes);
void read_gpu_policy(const Section& top, Site& site);
// rules.cpp, once the queues and accounts are known.
void read_rules(const Section& top, Site& site);
// site_environment.cpp
void read_site_environment(const Section& top, Site& site);

// sharing.cpp. The first comes before the queues, and the second after.
void read_accounts_and_qos(const Section& top, Site& site);
void read_sharing(const Section& top, Site& site);

// Refuses a name that is not declared, since a misspelt name would switch the rule off in silence.
template <class Named>
Strings read_names(const Section& section, std::string_view key, const std::vector<Named>& declared,
                   std::string_view what) {
    const Strings known = names_in(declared);
    return section
        .read(key,
              [&](std::string_view list) {
                  for (const auto& name : known.empty() ? Strings{} : items(list))
                      require_one_of(name, known, what);
                  return items(list);
              })
        .value_or(Strings{});
}

}  // namespace berth
