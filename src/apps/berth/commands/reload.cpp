// berth reload.
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
#include "client/views/findings.h"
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
    const Done done = local_cluster(home)->administer(
        {.operation = Operation::reload, .text = read_file(file), .file = file});
    print_error(views::render_findings(done.findings, file, {}));
    return report_done(line, "the cluster now goes by " + file);
}

}  // namespace

const Command kReloadCommand{
    "reload",
    {.command = "berth reload",
     .operands = "[FILE]",
     .summary = "Apply a changed site file.\nWithout FILE, it is the one last used. A bad one "
                "changes nothing.",
     .options = kPlainOptions,
     .examples = "berth reload /etc/berth/site.toml"},
    reload_command};

}  // namespace berth::cli
