// Storage, default variables, shared software and builds.
#include <algorithm>

#include "base/suggest.h"
#include "config/site/parts.h"
#include "config/site/values.h"

namespace berth {
namespace {

// With no quota given, a home is taken to have room.
constexpr Mib kSmallHome = Mib{100} * 1024;

auto with_placeholders(Strings names) {
    return [names = std::move(names)](std::string_view text) {
        if (contains(text, "$"))
            fail(Code::bad_value, "no shell reads this, so $ would stay as it is",
                 "write {home} or {user}");
        for (std::string_view rest = text; contains(rest, "{");) {
            const Cut inside = cut(cut(rest, '{').after, '}');
            require_one_of(inside.before, names, "a placeholder");
            rest = inside.after;
        }
        return text.starts_with('~') ? "{home}" + std::string(text.substr(1)) : std::string(text);
    };
}

Area read_area(const Section& section) {
    section.require("name", R"("scratch")");
    section.require("path", R"("/scratch/{user}")");
    Area area{
        .name = section.read("name", parse_name).value_or(""),
        .path = section.read("path", with_placeholders({"home", "user", "account"})).value_or(""),
        .quota = section.read("quota", parse_memory).value_or(0),
        .size = section.read("size", parse_memory).value_or(0),
        .backed_up = section.flag("backed_up"),
        .link = section
                    .read("link",
                          [](std::string_view text) {
                              return parse_name(text.substr(text.starts_with("~/") ? 2 : 0));
                          })
                    .value_or(""),
        .summary = section.read("summary", parse_text).value_or("")};
    area.path = trim_end(area.path, "/");
    if (!area.path.starts_with('/') && !area.path.starts_with("{home}"))
        section.refuse_key("path", "the path is not absolute", "start it with / or {home}");
    area.is_small =
        section.flag("small", area.path == "{home}" && area.quota > 0 && area.quota <= kSmallHome);
    return area;
}

void read_defaults(const toml::node& node, SiteEnvironment& site_environment) {
    Strings names{"home", "user", "account", "gpu_capability"};
    for (const Area& area : site_environment.areas) names.push_back(area.name);
    const Strings variables = keys_of(node);
    const Section section(node, "[environment]", variables);
    for (const auto& name : variables) {
        if (name == "PATH")
            section.refuse_key(name, "a job always has a PATH, so this would never apply",
                               "list the folders as path under [[nodes]]");
        site_environment.defaults[name] = section.read(name, with_placeholders(names)).value_or("");
    }
}

Collection read_collection(const Section& section) {
    section.require("kind", R"("environments")");
    section.require("path", R"("/shared/envs")");
    const auto kind = section.read("kind", [](std::string_view text) {
        const Strings kinds{"environments", "images", "models"};
        require_one_of(text, kinds, "a kind of shared folder");
        return static_cast<Collection::Kind>(std::ranges::find(kinds, text) - kinds.begin());
    });
    return {kind.value_or(Collection::Kind::environment),
            section.read("path", parse_path).value_or(""),
            section.read("summary", parse_text).value_or("")};
}

void read_build(const Section& section, Site& site) {
    BuildDefaults& build = site.build;
    build.queue = section.read("queue", parse_name).value_or("");
    if (!build.queue.empty() && site.find_queue(build.queue) == nullptr)
        section.refuse_key("queue", "there is no queue " + in_quotes(build.queue),
                           "name one of [[queues]]");
    build.time = section.read("time", parse_duration).value_or(build.time);
    build.cpus = section.read("cpus", parse_positive).value_or(build.cpus);
    build.gpus = section.read("gpus", parse_count).value_or(0);
}

}  // namespace

void read_site_environment(const Section& top, Site& site) {
    SiteEnvironment& site_environment = site.site_environment;
    for (const auto* node : top.tables("storage"))
        site_environment.areas.push_back(read_area(
            {*node,
             "[[storage]]",
             {"name", "path", "quota", "size", "backed_up", "small", "link", "summary"}}));
    if (const auto* node = top.get("environment")) read_defaults(*node, site_environment);

    site_environment.module_init = top.read("module_init", parse_path).value_or("");
    site_environment.container_command =
        top.read("container_command", [](std::string_view text) { return items(text, ", "); })
            .value_or(Strings{"apptainer", "exec"});
    if (site_environment.container_command.empty())
        top.refuse_key("container_command", "container_command is empty",
                       R"(write it like "apptainer exec")");

    for (const auto* node : top.tables("shared"))
        site.collections.push_back(
            read_collection({*node, "[[shared]]", {"kind", "path", "summary"}}));
    if (const auto* node = top.get("build"))
        read_build({*node, "[build]", {"queue", "time", "cpus", "gpus"}}, site);
}

}  // namespace berth
