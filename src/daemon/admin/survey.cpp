#include "daemon/admin/survey.h"

#include <algorithm>

#include "base/system.h"
#include "daemon/rehearsal.h"
#include "host/probe.h"

namespace berth {

SiteView survey_site(const Setup& setup) {
    const bool is_emulated = setup.emulate;
    const auto is_here = [](const DeclaredNode& node) { return node.name == host_name(); };
    // Someone else's cluster, which the user may yet be let into.
    SiteView view{setup.site()};
    if (!is_emulated && std::ranges::none_of(view.site.nodes, is_here))
        open_to_rehearsal(view.site);
    Probe probe;
    for (const DeclaredNode& declared : view.site.nodes) {
        NodeRules rules = view.site.rules;
        rules.confine = false;
        rules.emulate = is_emulated || !is_here(declared);
        probe.configure(declared, rules);
        view.nodes.push_back({.name = declared.name,
                              .hardware = probe.hardware(),
                              .features = declared.features,
                              .online = true,
                              .role = declared.role,
                              .software = declared.software});
    }
    return view;
}

}  // namespace berth
