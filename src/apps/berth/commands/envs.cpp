// berth envs.
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "base/suggest.h"
#include "client/operations/select_cluster.h"
#include "client/operations/shared_software.h"
#include "client/views/json.h"
#include "client/views/table.h"
#include "os/files.h"

namespace berth::cli {
namespace {

constexpr std::array kEnvsOptions{
    Option{"queue", 'q', "QUEUE", "for this queue (default: the site's default)"},
    Option{"all", 'a', "", "add those that do not fit, and why"}, kWhichSite, kJson, kHelp};

int envs_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const SiteView view = operations::chosen_site(line.settings);
    const Site& site = view.site;
    const std::string name = line.settings.text("queue").value_or(site.default_queue);
    require_one_of(name, names_in(site.queues), "a queue");

    for (const Collection& collection : site.collections) {
        if (!is_folder(collection.path))
            print_error(
                formatted("berth: {} is not to be seen from here\n", printable(collection.path)));
    }
    auto things = operations::shared_software(view, *site.find_queue(name));
    const auto unfit = line.settings.has("all")
                           ? 0
                           : std::erase_if(things, [](const operations::SharedItem& thing) {
                                 return !thing.fits;
                             });

    constexpr std::array kKinds{"environment", "image", "model"};

    views::Table table;
    table.add_header({"KIND", "PATH", "FITS", "DETAIL"});
    std::vector<json::SharedRow> rows;
    for (const auto& [kind, path, detail, fits] : things) {
        const char* kind_name = kKinds.at(static_cast<std::size_t>(kind));
        table.add({{kind_name},
                   {path},
                   {fits ? "yes" : "no", fits ? Colour::green : Colour::red},
                   {detail}});
        rows.push_back({.kind = kind_name, .path = path, .fits = fits, .detail = detail});
    }
    print(line.settings.has("json") ? json::shared(name, rows) : table.render(output_palette()));
    if (site.collections.empty()) remark("the site file names no [[shared]] folder");
    if (unfit > 0) remark(formatted("{} more do not fit queue {}; --all lists them", unfit, name));
    return 0;
}

}  // namespace

const Command kEnvsCommand{
    "envs",
    {.command = "berth envs",
     .summary = "List the site's environments, images and models that fit a queue.",
     .options = kEnvsOptions,
     .examples = "berth envs --queue gpu"},
    envs_command};

}  // namespace berth::cli
