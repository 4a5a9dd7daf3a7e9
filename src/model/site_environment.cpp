#include "model/site_environment.h"

#include <algorithm>

#include "base/format.h"

namespace berth {
namespace {

// An account may be any text that a user types.
std::string as_folder_name(const std::string& name) {
    const auto is_plain = [](char c) {
        return is_letter(c) || is_digit(c) || contains("._-@", {&c, 1});
    };
    return name.size() <= 100 && !name.starts_with('.') && std::ranges::all_of(name, is_plain)
               ? name
               : "";
}

std::string placeholder_value(std::string_view name, const SiteEnvironment& site_environment,
                              const Placeholders& places) {
    if (name == "user") return as_folder_name(places.user);
    if (name == "account") return as_folder_name(places.account);
    if (name == "home") return places.home;
    if (name == "gpu_capability")
        return places.gpu_capability > 0
                   ? formatted("{}.{}", places.gpu_capability / 10, places.gpu_capability % 10)
                   : "";
    const auto area = std::ranges::find(site_environment.areas, name, &Area::name);
    return area == site_environment.areas.end() ? "" : fill_in(area->path, {}, places);
}

}  // namespace

std::string fill_in(std::string_view text, const SiteEnvironment& site_environment,
                    const Placeholders& places) {
    std::string filled;
    for (;;) {
        const auto [before, after, found] = cut(text, '{');
        filled += before;
        if (!found) return filled;
        const auto [name, rest, closed] = cut(after, '}');
        const std::string value = placeholder_value(name, site_environment, places);
        if (value.empty()) return {};
        filled += value;
        text = rest;
    }
}

Environment site_defaults(const SiteEnvironment& site_environment, const Placeholders& places) {
    Environment filled;
    for (const auto& [name, text] : site_environment.defaults) {
        if (std::string value = fill_in(text, site_environment, places); !value.empty())
            filled[name] = std::move(value);
    }
    return filled;
}

}  // namespace berth
