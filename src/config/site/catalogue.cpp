#include "config/site/catalogue.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/format.h"
#include "base/paths.h"
#include "config/layout/layout.h"
#include "config/site/includes.h"
#include "config/site/own_sites.h"
#include "config/site/site_file.h"
#include "model/emulation.h"
#include "os/files.h"
#include "os/system.h"

namespace berth {
namespace {

std::string settings_file() { return own_settings_folder() + "/config.toml"; }
std::string own_site_file(const std::string& name) {
    return formatted("{}/sites/{}.toml", own_settings_folder(), name);
}

// A file in sites/ is a site too, whose commands run on this host.
std::vector<OwnSite> own_sites() {
    auto sites = exists(settings_file())
                     ? parse_own_sites(read_file(settings_file()), settings_file())
                     : std::vector<OwnSite>{};
    for (const auto& file : list_folder(own_settings_folder() + "/sites")) {
        const std::string name = file.substr(0, file.rfind('.'));
        const auto is_named = [&](const OwnSite& site) { return site.route.name == name; };
        if (file.ends_with(".toml") && std::ranges::none_of(sites, is_named))
            sites.push_back({{name}});
    }
    return sites;
}

std::string file_of(const OwnSite& own) {
    const std::string& name = own.route.name;
    if (own.file.starts_with("~/")) return find_site_file(own_home_folder() + own.file.substr(1));
    if (own.file.ends_with(".toml") || contains(own.file, "/"))
        return find_site_file(resolve_path(own_settings_folder(), own.file));
    if (!own.file.empty()) return find_site_file(own.file);
    for (const auto& file :
         {own_site_file(name), formatted("{}/{}.toml", Installation().sites(), name)}) {
        if (exists(file)) return file;
    }
    if (own.engine) return {};
    fail(
        {.code = Code::bad_site,
         .message = formatted("the site {} has no site file", in_quotes(name)),
         .fix = formatted(
             R"(add engine = "slurm", "pbs" or "lsf" to it; then 'berth site import --site {} --output {}' writes one)",
             name, own_site_file(name)),
         .file = settings_file()});
}

// A node of another scheduler's site. What the file leaves out is for that scheduler to judge. If
// berth runs on the site itself, the nodes are taken to be like this host.
Node foreign_node(const DeclaredNode& declared, const Route& route) {
    const Platform platform = declared.platform == Platform{} && route.ssh.empty()
                                  ? Platform{host_architecture(), {}, host_glibc()}
                                  : declared.platform;
    const bool computes = declared.role == Role::compute;
    return {
        .name = declared.name,
        .hardware = {.cpus = computes ? declared.cpus.value_or(kMaxCount) : 0,
                     .memory = computes ? declared.memory.value_or(Mib{1} << 30U) : 0,
                     .architecture = platform.architecture,
                     .gpus = emulated_gpus(declared.name, declared.gpus.value_or(DeclaredGpus{})),
                     .os = platform.os,
                     .glibc = platform.glibc,
                     .cpu_level = platform.cpu_level},
        .features = declared.features,
        .online = true,
        .role = declared.role,
        .software = declared.software};
}

}  // namespace

std::string find_site_file(const std::string& site) {
    if (exists(site) && !is_folder(site)) return site;
    const std::string shipped = Installation().sites();
    Strings names{std::string(kDetectedSite)};
    for (const auto& file : list_folder(shipped)) {
        if (file == site + ".toml") return resolve_path(shipped, file);
        names.push_back(replaced(file, ".toml", ""));
    }
    std::ranges::copy(own_site_names(), std::back_inserter(names));
    const bool is_path = contains(site, "/") || site.ends_with(".toml");
    fail(Code::bad_site,
         formatted("there is no site {}{}", is_path ? "file " : "", in_quotes(site)),
         is_path ? "check the path"
                 : formatted("give a file's path, or a name: {}; name your own in {}/config.toml",
                             join(names, ", "), own_settings_folder()));
}

Strings own_site_names() {
    Strings names;
    for (const OwnSite& site : own_sites()) names.push_back(site.route.name);
    return names;
}

std::vector<NotifyTarget> own_default_targets() {
    return parse_default_targets(try_read_file(settings_file()).value_or(""), settings_file());
}

NamedSite look_up_site(const std::string& name) {
    if (name == kDetectedSite) return {{}, {.site = detected_site(host_name()), .route = {name}}};
    const bool is_path = contains(name, "/") || name.ends_with(".toml");
    const auto sites = is_path ? std::vector<OwnSite>{} : own_sites();
    const auto found =
        std::ranges::find(sites, name, [](const OwnSite& site) { return site.route.name; });
    const OwnSite own = found == sites.end() ? OwnSite{{name}} : *found;
    const std::string file = found == sites.end() ? find_site_file(name) : file_of(own);
    const std::string text = file.empty()
                                 ? formatted("name = \"{}\"\n[engine]\nkind = \"{}\"\n", name,
                                             name_of(own.engine.value_or(Dialect::berth)))
                                 : read_site_file(file);
    SiteView view{
        .site = parse_site(text, file, host_name()), .is_elsewhere = true, .route = own.route};

    Engine& engine = view.site.engine;
    const bool is_declared = engine.is_foreign();
    if (own.engine) engine.kind = *own.engine;
    // A site file that was written for emulation still says which scheduler the real site has.
    if (!own.route.ssh.empty() && !engine.is_foreign()) engine.kind = view.site.guide.dialect;
    if (!engine.is_foreign()) return {file, std::move(view)};

    // The site file for a berth on that site's login node, which lacks the user's settings.
    view.route.site_text = is_declared ? text
                                       : formatted("{}\n[engine]\nkind = \"{}\"\n",
                                                   decode_text(text, file), name_of(engine.kind));
    for (const DeclaredNode& declared : view.site.nodes)
        view.nodes.push_back(foreign_node(declared, own.route));
    return {file, std::move(view)};
}

}  // namespace berth
