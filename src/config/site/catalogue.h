// Finds the site that a name stands for: one of the user's own, a file, or one that ships.
#pragma once

#include <string>
#include <string_view>

#include "protocol/messages/requests.h"

namespace berth {

// This machine, which has no file.
constexpr std::string_view kDetectedSite = "detected";

// From a path, or a shipped site's name.
std::string find_site_file(const std::string& site);
Strings own_site_names();
// Whom the user's jobs notify, unless they say otherwise.
std::vector<NotifyTarget> own_default_targets();

struct NamedSite {
    std::string file;  // empty if it has none
    SiteView view;     // with nodes only if the site is foreign, since berth's own are probed
};
NamedSite look_up_site(const std::string& name);

}  // namespace berth
