#include "admin/survey.h"

#include <algorithm>

#include "node/hardware/probe.h"
#include "os/system.h"

namespace berth {

SiteView survey_site(const Setup& setup) {
    const bool is_emulated = setup.emulate;
    const auto is_here = [](const DeclaredNode& node) { return node.name == host_name(); };
    SiteView view{setup.site()};
    view.is_elsewhere = !is_emulated && std::ranges::none_of(view.site.nodes, is_here);
    node::Probe probe;
    for (const DeclaredNode& declared : view.site.nodes) {
        NodeRules rules = view.site.rules;
        rules.confine = false;
        rules.emulate = is_emulated || !is_here(declared);
        probe.configure(declared, rules);
        view.nodes.push_back({.name = declared.name,
                              .hardware = probe.read_hardware(),
                              .features = declared.features,
                              .online = true,
                              .role = declared.role,
                              .software = declared.software,
                              .counts = declared.counts});
    }
    return view;
}

}  // namespace berth
