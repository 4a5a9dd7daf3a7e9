// berth site.
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "client/operations/import_site.h"
#include "client/operations/select_cluster.h"
#include "client/remote/import.h"
#include "client/views/guide.h"
#include "client/views/starter_site.h"
#include "os/files.h"

namespace berth::cli {
namespace {

constexpr std::array kSiteOptions{
    kWhichSite, Option{"output", 'o', "FILE", "for import: write this file, and not to stdout"},
    kHelp};

int write_imported_site(const Settings& settings, const std::string& source) {
    const auto path = settings.text("output");
    if (path && exists(*path))
        fail(Code::conflict, in_quotes(*path) + " is there already", "name another file");

    remote::Import import = operations::import_site(settings, source);
    const std::string text = remote::site_file_from(import);
    if (path) {
        make_folders(parent_of(resolve_path(current_folder(), *path)), 0777);
        write_file(*path, text, 0644);
    }

    print(path ? formatted("wrote {}: {} and {}\n", shell_quoted(*path),
                           counted(std::ssize(import.nodes), "node"),
                           counted(std::ssize(import.queues), "queue"))
               : text);
    for (const auto& item : import.left)
        print_error(formatted("berth: not carried over: {}\n", printable(item)));
    return 0;
}

int print_guide(Settings settings, const std::string& site) {
    if (!site.empty()) settings.add("site", site);
    print(views::site_guide(operations::chosen_site(settings)));
    return 0;
}

int write_starter_site(Settings settings, const std::string& path) {
    if (exists(path))
        fail(Code::conflict, in_quotes(path) + " is there already",
             "name another file, or - to print it");

    settings.add("site", "detected");
    const std::string text = views::starter_site(operations::chosen_site(settings));
    if (path == "-") {
        print(text);
    } else {
        write_file(path, text, 0644);
        print(formatted("wrote {0}; run it with: berth up --site {0}\n", shell_quoted(path)));
    }
    return 0;
}

int site_command(const CommandLine& line) {
    require_operands(line, 1, 2);
    const std::string& task = line.operands[0];
    require_one_of(task, {"guide", "init", "import"}, "something to do with a site");
    const std::string operand = line.operands.size() > 1 ? line.operands[1] : "";

    if (task == "import") return write_imported_site(line.settings, operand);
    if (task == "guide") return print_guide(line.settings, operand);
    return write_starter_site(line.settings, operand.empty() ? "site.toml" : operand);
}

}  // namespace

const Command kSiteCommand{
    "site",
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
    site_command};

}  // namespace berth::cli
