#include "config/setup/emulation.h"

#include <unistd.h>

#include <algorithm>

#include "base/paths.h"
#include "config/layout/layout.h"
#include "model/emulation.h"
#include "os/account.h"
#include "os/files.h"
#include "os/system.h"

namespace berth {

void open_to_emulating_user(Site& site) {
    const auto is_absent_group = [](const std::string& name) {
        return name.starts_with('@') && !has_group(name.substr(1));
    };
    const auto open = [&](std::optional<People>& allow) {
        if (allow && !allow->empty() && std::ranges::all_of(*allow, is_absent_group))
            allow->push_back(look_up_user(geteuid()).name);
    };
    for (Queue& queue : site.queues) {
        open(queue.allow);
        open(queue.guests);
    }
    for (Account& account : site.accounts) open(account.allow);
}

void stand_in_for_storage(Site& site, const std::string& folder) {
    for (Area& area : site.site_environment.areas) {
        if (area.is_made_on_use() && !is_folder(parent_of(cut(area.path, '{').before)))
            area.path.insert(0, folder);
    }
}

void link_stand_in_storage(const Site& site, const std::string& folder) {
    const Placeholders places{.user = look_up_user(geteuid()).name, .home = own_home_folder()};
    for (const Area& area : site.site_environment.areas) {
        const std::string link = resolve_path(places.home, area.link);
        const std::string own = folder_without_project(area, places);
        if (area.link.empty() || !is_inside(own, folder) || exists(link)) continue;

        make_folders(parent_of(own), 0755);
        make_folders(own);
        std::ignore = symlink(own.c_str(), link.c_str());
    }
}

}  // namespace berth
