// A user's own settings: the sites that they work on, how each is reached, and whom jobs notify.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/messages/requests.h"

namespace berth {

struct OwnSite {
    Route route;
    std::string file;               // a path, or the name of a shipped site; empty for none
    std::optional<Dialect> engine;  // in place of the file's
};

std::vector<OwnSite> parse_own_sites(std::string_view bytes, std::string_view file);
std::vector<NotifyTarget> parse_default_targets(std::string_view bytes, std::string_view file);

}  // namespace berth
