#include "apps/berth/site/commands.h"

#include <array>

#include "apps/berth/console.h"
#include "client/operations/berthd.h"
#include "apps/berth/foreign/commands.h"
#include "client/operations/select_cluster.h"
#include "base/format.h"
#include "base/suggest.h"
#include "client/connection/cluster.h"
#include "config/site/catalogue.h"
#include "dialects/native/native.h"
#include "os/files.h"

namespace berth {
namespace {

constexpr Option kWhichSite{"site", 0, "NAME|FILE", "go by this site, and not the cluster's"};

constexpr std::array kCheckOptions{
    kWhichSite, Option{"ignore", 0, "RULE,...", "leave out these findings"}, kJson, kHelp};
constexpr std::array kEnvsOptions{
    Option{"queue", 'q', "QUEUE", "for this queue (default: the site's default)"},
    Option{"all", 'a', "", "add those that do not fit, and why"}, kWhichSite, kJson, kHelp};
constexpr std::array kQuotaOptions{
    Option{"account", 'A', "NAME", "the project whose folders to measure"},
    Option{"scan", 0, "", "count again, though the last count is under an hour old"},
    Option{"for", 0, "DURATION", "how long to count in each area (default: 30s)"},
    kWhichSite,
    kJson,
    kHelp};
constexpr std::array kSiteOptions{
    kWhichSite, Option{"output", 'o', "FILE", "for import: write this file, and not to stdout"},
    kHelp};

int site_command(const CommandLine& line) {
    require_operands(line, 1, 2);
    const std::string& task = line.operands[0];
    require_one_of(task, {"guide", "init", "import"}, "something to do with a site");
    Settings settings = line.settings;
    const std::string operand = line.operands.size() > 1 ? line.operands[1] : "";
    if (task == "import") return import_site(settings, operand);
    if (task == "guide") {
        if (!operand.empty()) settings.add("site", operand);
        print(site_guide(chosen_site(settings)));
        return 0;
    }
    settings.add("site", "detected");
    const std::string path = operand.empty() ? "site.toml" : operand;
    if (exists(path))
        fail(Code::conflict, in_quotes(path) + " is there already",
             "name another file, or - to print it");
    const std::string text = starter_site(chosen_site(settings));
    path == "-" ? print(text) : write_file(path, text, 0644);
    if (path != "-")
        print(formatted("wrote {0}; run it with: berth up --site {0}\n", shell_quoted(path)));
    return 0;
}

const auto kSiteCommands = std::to_array<Command>({
    {"check",
     {.command = "berth check",
      .operands = "SCRIPT [ARGUMENT...] | -- COMMAND [ARGUMENT...]",
      .summary = "Find what would go wrong with a job, without running it.\nNeeds no cluster. "
                 "Exits 1 if the job would be refused.",
      .options = native::job_options(),
      .shared_options = kCheckOptions,
      .examples = "berth check train.sh\nberth check --site site.toml --json train.sh"},
     check_command},
    {"envs",
     {.command = "berth envs",
      .summary = "List the site's environments, images and models that fit a queue.",
      .options = kEnvsOptions,
      .examples = "berth envs --queue gpu"},
     envs_command},
    {"quota",
     {.command = "berth quota",
      .summary = "Show your use of the site's storage.",
      .options = kQuotaOptions,
      .examples = "berth quota\nberth quota --scan --for 5m"},
     quota_command},
    {"site",
     {.command = "berth site",
      .operands = "guide [SITE] | init [FILE] | import [slurm | pbs | lsf | SLURM.CONF]",
      .summary =
          "Print the site's user guide, or write a site file.\n"
          "'init' describes this machine, and 'import' another scheduler's cluster. To reach that\n"
          "over ssh with --site NAME, put this in ~/.config/berth/config.toml:\n"
          "  [sites.NAME]\n  ssh = \"ALIAS\"\n  engine = \"slurm\"",
      .options = kSiteOptions,
      .examples =
          "berth site guide > guide.md\nberth site init\nberth site import --output hpc.toml\n"
          "berth site import --site hpc --output ~/.config/berth/sites/hpc.toml"},
     site_command},
});

}  // namespace

std::span<const Command> site_commands() { return kSiteCommands; }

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
        // Another host has no copy of the site, and root's is not for others to read.
        if (failure.error().code != Code::unreachable || is_someone_elses(home) ||
            (exists(home.network_file()) && !exists(home.database())))
            throw;
    }
    return std::get<SiteView>(ask_daemon(home, "survey", settings, {}));
}

}  // namespace berth
