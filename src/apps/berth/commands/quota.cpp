// berth quota.
#include <unistd.h>

#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/checks/cache.h"
#include "client/checks/quota.h"
#include "client/operations/drafting.h"
#include "client/operations/select_cluster.h"
#include "client/views/json.h"
#include "client/views/table.h"
#include "os/clock.h"
#include "os/files.h"

namespace berth::cli {
namespace {

constexpr std::array kQuotaOptions{
    Option{"account", 'A', "NAME", "the project whose folders to measure"},
    Option{"scan", 0, "", "count again, though the last count is under an hour old"},
    Option{"for", 0, "DURATION", "how long to count in each area (default: 30s)"},
    kWhichSite,
    kJson,
    kHelp};

constexpr std::chrono::hours kFreshScan{1};

// The area's folder. For a project's area with no project named, these are the folder that its link
// leads to, and those of the site's accounts that the user can read.
Strings folders_of(const Area& area, const Site& site, Placeholders places) {
    if (const std::string folder = fill_in(area.path, {}, places); !folder.empty()) return {folder};
    Strings folders;
    const auto add = [&](const std::string& folder) {
        if (access(folder.c_str(), R_OK | X_OK) == 0 && !is_among(real_path(folder), folders))
            folders.push_back(real_path(folder));
    };
    if (!area.link.empty()) add(resolve_path(places.home, area.link));
    for (const Account& account : site.accounts) {
        places.account = account.name;
        add(fill_in(area.path, {}, places));
    }
    return folders.empty() ? Strings{area.path} : folders;
}

std::optional<checks::AreaUse> measure(const std::string& folder, const Origin& origin,
                                       const Settings& settings) {
    if (!is_folder(folder)) return std::nullopt;
    if (const auto use = checks::kernel_use(folder)) return use;
    const std::string cache = checks::cache_folder_of(origin.environment, origin.home);
    const auto last = settings.last_of({"scan", "for"}) == nullptr
                          ? checks::remembered_use(folder, cache)
                          : std::nullopt;
    if (last && origin.now - last->at < kFreshScan) return last;
    const bool is_watched = isatty(STDERR_FILENO) == 1;
    const checks::AreaUse use = checks::scan_use(
        folder, cache, settings.read("for", parse_duration).value_or(Seconds{30}),
        [&](std::int64_t files, Mib used) {
            if (is_watched)
                print_error(formatted("\rcounting: {} files, {}\x1b[K", files, format_size(used)));
        });
    if (is_watched) print_error("\r\x1b[K");
    return use;
}

std::string how_measured(const checks::AreaUse& use, Instant at) {
    if (use.source == checks::AreaUse::Source::kernel) return "the kernel's quota";
    const Seconds age = std::chrono::floor<Seconds>(at - use.at);
    return formatted("{} {}",
                     use.source == checks::AreaUse::Source::scan ? "counted" : "partly counted",
                     age < Seconds{60} ? "just now" : format_duration(age) + " ago");
}

void add_area(const Area& area, const std::string& folder,
              const std::optional<checks::AreaUse>& use, views::Table& table,
              std::vector<json::AreaRow>& rows) {
    const Mib limit = use && use->limit > 0 ? use->limit : area.quota;
    const Mib used = use ? use->used : 0;
    const bool is_part = use && use->source == checks::AreaUse::Source::partial_scan;
    const char* absent = contains(folder, "{") ? "name a project with --account" : "not there yet";
    table.add({{area.name},
               {folder},
               {use ? (is_part ? ">" : "") + format_size(used) : "-"},
               {limit > 0 ? format_size(limit) : "-"},
               {use && limit > 0 ? formatted("{}%", 100 * used / limit) : "",
                used * 10 >= limit * 9 ? Colour::red : Colour::plain},
               {area.backed_up ? "yes" : "no"},
               {use ? how_measured(*use, now()) : absent, Colour::dim}});
    rows.push_back({.name = area.name,
                    .path = folder,
                    .backed_up = area.backed_up,
                    .use = use,
                    .limit = limit});
}

int quota_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    Site site = operations::chosen_site(line.settings).site;
    if (site.site_environment.areas.empty())
        site.site_environment.areas = {{.name = "home", .path = "{home}"}};
    const Origin origin = operations::current_origin();

    views::Table table;
    table.add_header({"AREA", "PATH", "USED", "LIMIT", "", "BACKED UP", ""});
    std::vector<json::AreaRow> rows;
    for (const Area& area : site.site_environment.areas) {
        for (const auto& folder :
             folders_of(area, site,
                        {operations::own_user_name(), line.settings.text("account").value_or(""),
                         origin.home}))
            add_area(area, folder, measure(folder, origin, line.settings), table, rows);
    }
    print(line.settings.has("json") ? json::areas(rows) : table.render(output_palette()));
    return 0;
}

}  // namespace

const Command kQuotaCommand{"quota",
                            {.command = "berth quota",
                             .summary = "Show your use of the site's storage.",
                             .options = kQuotaOptions,
                             .examples = "berth quota\nberth quota --scan --for 5m"},
                            quota_command};

}  // namespace berth::cli
