#include "base/paths.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace berth {

std::string resolve_path(std::string_view folder, std::string_view path) {
    if (path.starts_with('/')) return std::string(path);
    while (path.starts_with("./"))
        path.remove_prefix(std::min(path.find_first_not_of('/', 1), path.size()));
    if (path.empty() || path == ".") return std::string(folder);
    return formatted("{}{}{}", folder, folder.ends_with('/') ? "" : "/", path);
}

std::string resolve_in_home(std::string_view home, std::string_view path) {
    const bool names_home = path == "~" || path.starts_with("~/");
    return resolve_path(home, names_home ? trim(path.substr(1), "/") : path);
}

std::string parent_of(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return ".";
    return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string base_name(std::string_view path) {
    return std::string(path.substr(path.rfind('/') + 1));
}

bool is_inside(std::string_view path, std::string_view folder) {
    if (folder.empty()) return false;
    folder = trim_end(folder, "/");
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace berth
