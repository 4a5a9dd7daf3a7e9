#include "config/setup/setup.h"

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "config/setup/emulation.h"
#include "config/site/catalogue.h"
#include "config/site/includes.h"
#include "config/site/site_file.h"
#include "os/files.h"
#include "os/system.h"

namespace berth {
namespace {

void store_or_remove(const std::string& path, const std::optional<std::string>& content) {
    if (content) {
        replace_file(path, *content);
    } else {
        remove_tree(path);
    }
}

}  // namespace

Setup Setup::stored_in(const Home& home) {
    Setup setup{.file = home.site_file(),
                .emulate = exists(home.emulation_mark()),
                .membership = Membership::stored_in(home),
                .storage = home.storage_folder()};
    if (exists(setup.file)) setup.text = read_file(setup.file);
    return setup;
}

Setup Setup::chosen(const Home& home, const std::string& site, bool emulate) {
    Setup setup = stored_in(home);
    if (setup.membership.controller && (emulate || !site.empty())) {
        fail(Code::conflict, "this host takes its site from the controller",
             "change it on a controller's host with: berth reload FILE");
    }
    if (!site.empty()) {
        const Setup other = named(site);
        setup.text = other.text;
        setup.file = other.file;
    }
    setup.emulate = (emulate || (site.empty() && setup.emulate)) && setup.text;
    return setup;
}

Setup Setup::named(const std::string& site) {
    if (site == kDetectedSite) return {};
    const std::string file = find_site_file(site);
    return {read_site_file(file), file};
}

Site Setup::site() const {
    const std::string host = membership.localhost.empty() ? host_name() : membership.localhost;
    Site site = text ? parse_site(*text, file, host) : detected_site(host);
    site.rules.emulate = emulate;
    site.rules.networked = membership.listen.has_value();
    if (emulate && site.engine.is_foreign()) {
        // These are for that scheduler's nodes. Its epilog may well kill the user's processes.
        site.rules.hooks = {};
        site.rules.tmp_folder = Site{}.rules.tmp_folder;
    }
    if (emulate) {
        site.engine.kind = Dialect::berth;
        open_to_emulating_user(site);
        stand_in_for_storage(site, storage);
    }
    return site;
}

Strings Setup::local_nodes() const {
    if (membership.controller) return {membership.node};
    if (membership.listen && emulate) {
        fail(Code::conflict, "a cluster that other hosts join cannot be emulated",
             "set BERTH_HOME to another folder for that");
    }

    const std::string host = host_name();
    const Site declared = site();
    if (declared.engine.is_foreign()) {
        fail({.code = Code::bad_site,
              .message =
                  formatted("{} runs this site's jobs, so there is nothing for berth to start",
                            title_of(declared.engine.kind)),
              .fix = "use it with 'berth run --site', add --emulate to rehearse it, or remove "
                     "[engine] to have berth run it",
              .file = file});
    }

    Strings nodes;
    for (const DeclaredNode& node : declared.nodes) {
        if (membership.listen && node.name != host) continue;
        if (!emulate && node.name != host) {
            fail({.code = Code::bad_site,
                  .message = formatted("the node '{}' is not this machine, which is '{}'",
                                       node.name, host),
                  .fix = "add --emulate to rehearse the site here, write names = \"localhost\", or "
                         "start a cluster of several hosts with 'berth init'",
                  .file = file});
        }
        nodes.push_back(node.name);
    }
    return nodes;
}

void Setup::store_in(const Home& home) const {
    store_or_remove(home.site_file(), text);
    store_or_remove(home.emulation_mark(), emulate ? std::optional<std::string>("") : std::nullopt);
    if (!membership.text().empty()) membership.store_in(home);

    if (file == home.site_file()) return;
    store_or_remove(home.site_source(), file.empty()
                                            ? std::nullopt
                                            : std::optional(resolve_path(current_folder(), file)));
}

bool Setup::is_running_in(const Home& home) const {
    return try_read_file(home.running_setup()) == fingerprint();
}

void Setup::mark_running_in(const Home& home) const {
    replace_file(home.running_setup(), fingerprint());
}

std::string Setup::fingerprint() const {
    return formatted("{} {} {}\n{}{}", version(), host_name(), emulate, membership.text(),
                     text.value_or("(detected)"));
}

}  // namespace berth
