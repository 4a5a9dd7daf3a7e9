// berth reload.
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
#include "client/operations/reload.h"
#include "client/views/findings.h"
#include "client/views/json.h"
#include "os/files.h"

namespace berth::cli {
namespace {

// Empty if there is no record of it here. A site that came from no file, such as that of
// `berth init --login`, has only the state folder's copy.
std::string last_site_file(const Home& home) {
    if (auto source = try_read_file(home.site_source())) return *source;
    const bool has_only_copy = exists(home.database()) && exists(home.site_file());
    return has_only_copy ? home.site_file() : "";
}

constexpr std::array kReloadOptions{
    Option{"check", 0, "", "show what would change, and change nothing"}};

int show_preview(const CommandLine& line, const std::string& file,
                 const operations::ReloadPreview& preview) {
    if (line.settings.has("json")) {
        print(json::site_changes(preview.changes, preview.findings));
        return 0;
    }
    for (const std::string& change : preview.changes) print(printable(change) + "\n");
    if (preview.changes.empty()) print("nothing would change\n");
    print_error(views::render_findings(preview.findings, file, {}));
    return 0;
}

int reload_command(const CommandLine& line) {
    require_operands(line, 0, 1);
    const Home home = Home::from_environment();
    const std::string file = line.operands.empty()
                                 ? last_site_file(home)
                                 : resolve_path(current_folder(), line.operands[0]);
    // Only the cluster's owner, on the controller's host, can see the database.
    if (file.empty() && exists(home.database()))
        return report_done(line, "the cluster has no site file, so there is nothing to reload");
    if (file.empty()) {
        fail(Code::usage, "there is no record here, that you may read, of where the site file is",
             "name it: berth reload FILE");
    }

    const auto cluster = local_cluster(home);
    if (line.settings.has("check"))
        return show_preview(line, file, operations::preview_reload(*cluster, file));
    print_error(views::render_findings(operations::reload(*cluster, file), file, {}));
    return report_done(line, "the cluster now goes by " + file);
}

}  // namespace

const Command kReloadCommand{
    "reload",
    {.command = "berth reload",
     .operands = "[FILE]",
     .summary = "Apply a changed site file.\nWithout FILE, it is the one last used. A bad one "
                "changes nothing.",
     .options = kReloadOptions,
     .shared_options = kPlainOptions,
     .examples = "berth reload --check /etc/berth/site.toml\nberth reload /etc/berth/site.toml"},
    reload_command};

}  // namespace berth::cli
