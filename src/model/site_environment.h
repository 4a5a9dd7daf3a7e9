// What the site provides for every job: storage, default variables, modules and containers.
#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "base/units.h"

namespace berth {

struct Area {
    std::string name;
    std::string path;  // may hold {home}, {user} and {account}
    Mib quota = 0;     // of one such folder
    Mib size = 0;      // of the whole
    bool backed_up = false;
    bool is_small = false;  // no place for caches
    std::string link;       // the name of a link to the area, in the home folder
    std::string summary;

    // Whether berth makes each user's or project's folder.
    bool is_made_on_use() const { return !path.starts_with("{home}") && contains(path, "{"); }
};

// A folder of things that the site keeps for everyone.
struct Collection {
    enum class Kind : std::uint8_t { environment, image, model };

    Kind kind = Kind::environment;
    std::string path;
    std::string summary;
};

struct SiteEnvironment {
    std::vector<Area> areas;
    Environment defaults;     // may hold the areas' names in braces, and {gpu_capability}
    std::string module_init;  // empty for the usual places
    Strings container_command;
};

struct Placeholders {
    std::string user;
    std::string account;
    std::string home;
    int gpu_capability = 0;
};

// Empty if a placeholder has no value, or one that cannot be part of a path.
std::string fill_in(std::string_view text, const SiteEnvironment& site_environment,
                    const Placeholders& places);
// The site's default variables, leaving out those whose placeholders cannot be filled in.
Environment site_defaults(const SiteEnvironment& site_environment, const Placeholders& places);

}  // namespace berth
