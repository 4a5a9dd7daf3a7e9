#include "client/operations/select_cluster.h"

#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/berthd.h"
#include "client/operations/lifecycle.h"
#include "client/remote/cluster.h"
#include "config/site/catalogue.h"
#include "os/environment.h"
#include "os/files.h"

namespace berth::operations {

SiteView site_called(const std::string& name) { return look_up_site(name).view; }

std::string site_name(const Settings& settings) {
    // Commands that only berth's own engine has take no --site.
    if (!settings.knows("site")) return own_variable("BERTH_SITE");
    return settings.text("site").value_or(own_variable("BERTH_SITE"));
}

std::optional<SiteView> named_site(const Settings& settings) {
    const std::string name = site_name(settings);
    return name.empty() ? std::nullopt : std::optional(site_called(name));
}

SiteView chosen_site(const Settings& settings) {
    const Home home = Home::from_environment();
    if (const std::string name = site_name(settings); !name.empty()) {
        NamedSite named = look_up_site(name);
        if (named.view.site.engine.is_foreign()) return std::move(named.view);
        return std::get<SiteView>(
            ask_daemon(home, "survey", settings, {},
                       {named.file.empty() ? std::string(kDetectedSite) : named.file}));
    }

    try {
        return local_cluster(home, Millis{0})->site();
    } catch (const Failure& failure) {
        if (failure.error().cause == Code::no_leader) return local_cluster(home)->site();
        // Another host has no copy of the site, and root's is not for others to read.
        if (failure.error().code != Code::unreachable || is_someone_elses(home) ||
            (exists(home.network_file()) && !exists(home.database())))
            throw;
    }
    return std::get<SiteView>(ask_daemon(home, "survey", settings, {}));
}

std::unique_ptr<remote::ForeignCluster> foreign_cluster(const Settings& settings) {
    auto site = settings.has("emulate") ? std::nullopt : named_site(settings);
    const bool is_foreign = site && site->site.engine.is_foreign();
    if (settings.has_if_known("sync") && (!is_foreign || site->route.ssh.empty())) {
        fail(Code::usage,
             "--sync copies this folder to a site behind ssh, but this job would run from here",
             "leave it out, or name such a site with --site; to wait for a job, use: berth run");
    }
    if (!is_foreign) return nullptr;
    return std::make_unique<remote::ForeignCluster>(std::move(*site));
}

std::unique_ptr<Cluster> chosen_cluster(const Settings& settings,
                                        const std::function<void(const Home&)>& on_local) {
    auto site = named_site(settings);
    if (site && site->site.engine.is_foreign())
        return std::make_unique<remote::ForeignCluster>(std::move(*site));

    const Home home = Home::from_environment();
    on_local(home);
    auto cluster = local_cluster(home);
    if (!site) return cluster;

    if (const std::string running = cluster->describe().name; running != site->site.name) {
        fail(Code::bad_site,
             formatted("the cluster here is {}, and the site {} has no [engine] to send this to",
                       running, in_quotes(site->route.name)),
             "leave out --site, or give that site an ssh alias; see 'berth site --help'");
    }
    return cluster;
}

Strings listed_users(const Settings& settings, Cluster& cluster) {
    if (const auto user = settings.text("user")) return *user == "all" ? Strings{} : Strings{*user};
    auto* foreign = dynamic_cast<remote::ForeignCluster*>(&cluster);
    return foreign == nullptr ? Strings{} : Strings{foreign->shell().remote_user().name};
}

}  // namespace berth::operations
