// Caches that are headed for a small home, and areas that are full.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/cache.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"
#include "client/checks/quota.h"
#include "dialects/common/listings.h"
#include "dialects/dispatch/dispatch.h"
#include "os/files.h"

namespace berth::checks {
namespace {

struct KnownCache {
    std::string_view variable;
    std::string_view users;  // commands that fill it; without the variable it is in the home folder
};

constexpr auto kKnownCaches = std::to_array<KnownCache>({
    {"HF_HOME", "hf huggingface-cli vllm sglang"},
    {"UV_CACHE_DIR", "uv uvx"},
    {"SGLANG_CACHE_DIR", "sglang"},
    {"HF_HUB_CACHE"},
    {"HF_DATASETS_CACHE"},
    {"TRANSFORMERS_CACHE"},
    {"TORCH_HOME"},
    {"PIP_CACHE_DIR", "pip pip3"},
    {"APPTAINER_CACHEDIR", "apptainer singularity"},
    {"XDG_CACHE_HOME"},
});

// The path with its links followed, even if its end has yet to be made.
std::string resolved_path(std::string path) {
    std::string rest;
    for (; path.size() > 1 && !exists(path); path = parent_of(path))
        rest.insert(0, "/" + base_name(path));
    return std::string(trim_end(real_path(path), "/")) + rest;
}

// The innermost storage area that holds the path. The link to an area may not have been made yet.
const Area* area_holding(const Inspection& job, const std::string& path) {
    const Area* found = nullptr;
    std::size_t depth = 0;
    for (const Area& area : job.preview.site_environment.areas) {
        if (!area.link.empty() && is_inside(path, resolve_path(job.places.home, area.link)))
            return &area;
        const std::string folder =
            resolved_path(fill_in(area.path, job.preview.site_environment, job.places));
        if (folder.size() <= depth || !is_inside(resolved_path(path), folder)) continue;
        found = &area;
        depth = folder.size();
    }
    return found;
}

bool is_in_small_area(const Inspection& job, const std::string& path) {
    const Area* area = path.empty() ? nullptr : area_holding(job, path);
    return area != nullptr && area->is_small;
}

void warn_of_cache(Inspection& job, std::string_view name, const std::string& where, int line) {
    const auto& areas = job.preview.site_environment.areas;
    const auto roomy = std::ranges::find(areas, false, &Area::is_small);
    if (roomy == areas.end()) return;
    const std::string usual =
        variable(site_defaults(job.preview.site_environment, job.places), name);
    const std::string folder = fill_in(roomy->path, job.preview.site_environment, job.places);
    job.warn_once(formatted("cache {}", name), RuleId::cache_in_home, line,
                  formatted("{} {}, and will fill the home folder's small quota", name, where),
                  usual.empty()
                      ? formatted("export {}={}/cache", name, folder.empty() ? roomy->path : folder)
                      : "leave it as the site sets it: " + usual);
}

bool fills_cache(const Strings& words, const Strings& names) {
    const std::string tool = tool_of(words);
    const auto has = [&](auto test) { return std::ranges::any_of(words, test); };
    if (!is_among(tool, names))
        return has([&](const auto& word) {
            return contains(word, ".launch") && is_among(cut(word, '.').before, names);
        });
    if (only_informs(words) || has([](const auto& word) {
            return word.starts_with("--no-cache") || word.starts_with("--cache-dir") ||
                   word == "--disable-cache" || word == "--no-index";
        }))
        return false;
    if (tool.starts_with("pip")) return installs_packages(words);
    return !is_listed(tool, " apptainer singularity ") ||
           has([](const auto& word) { return contains(word, "://"); });
}

bool uses(const Invocation& call, std::string_view commands) {
    if (call.words.empty() || commands.empty()) return false;
    const Strings names = items(commands, " ");
    return fills_cache(call.words, names) ||
           std::ranges::any_of(call.wrappers,
                               [&](const Strings& words) { return fills_cache(words, names); });
}

// Checks where a cache goes when its variable is not set.
void check_default_cache(Inspection& job, std::string_view name, const Invocation& call) {
    const bool is_apptainer = name == "APPTAINER_CACHEDIR";
    if ((is_apptainer && job.shell.value("SINGULARITY_CACHEDIR", call)) ||
        (name == "PIP_CACHE_DIR" && job.shell.value("PIP_NO_CACHE_DIR", call)))
        return;
    const std::string folder = job.shell.absolute(
        is_apptainer
            ? job.places.home + "/.apptainer"
            : job.shell.value("XDG_CACHE_HOME", call).value_or(job.places.home + "/.cache"));
    if (is_in_small_area(job, folder))
        warn_of_cache(job, name, "is not set, so that cache is in " + job.shown(folder),
                      call.source->line);
}

}  // namespace

void check_caches(Inspection& job, const Invocation& call) {
    if (std::ranges::none_of(job.preview.site_environment.areas, &Area::is_small) ||
        call.source->conditional)
        return;

    const bool is_first = !job.has_seen("inherited caches");
    job.mark_seen("inherited caches");
    for (const auto& [name, users] : kKnownCaches) {
        const auto value = job.shell.value(name, call);
        const bool is_set_here = call.assigned.contains(name);
        const bool is_inherited = is_first && !contains(job.script.text, formatted("{}=", name)) &&
                                  name != "XDG_CACHE_HOME";
        if (value && (is_set_here || is_inherited) &&
            is_in_small_area(job, job.shell.absolute(*value)))
            warn_of_cache(job, name, "is " + job.shown(job.shell.absolute(*value)),
                          is_set_here ? call.source->line : 0);
        if (!value && !job.shell.has_run_unknown_code() && uses(call, users))
            check_default_cache(job, name, call);
    }
}

void check_room(Inspection& job) {
    constexpr std::chrono::hours kOldestScan{24};
    const SiteEnvironment& site_environment = job.preview.site_environment;
    if (site_environment.areas.empty()) return;

    const JobView view{.job = {.tasks = job.spec.array},
                       .submission = std::make_shared<Submission>(Submission{.spec = job.spec})};
    Strings places{job.shell.absolute("."), expected_logs(view, {}).output.path};
    for (const auto& [name, folder] : site_defaults(site_environment, job.places))
        places.push_back(job.shell.value(name).value_or(""));
    for (const auto& place : places) {
        const Area* area =
            place.starts_with('/') && is_known(place) ? area_holding(job, place) : nullptr;
        if (area == nullptr || job.has_seen("area " + area->name)) continue;
        job.mark_seen("area " + area->name);

        const std::string folder = fill_in(area->path, site_environment, job.places);
        auto use = kernel_use(folder);
        if (!use)
            use = remembered_use(folder, cache_folder_of(job.origin.environment, job.origin.home));
        const Mib limit = use && use->limit > 0 ? use->limit : area->quota;
        if (use && limit > 0 && use->used >= limit - (limit / 50) &&
            job.origin.now - use->at < kOldestScan) {
            job.warn(RuleId::full_area, 0,
                     formatted("the job writes to {}, which has used {} of its {}", area->name,
                               format_size(use->used), format_size(limit)),
                     "make room, and check with: berth quota --scan");
        } else if (is_folder(folder) && free_space(folder) < (1U << 20U)) {
            job.warn(RuleId::full_area, 0,
                     formatted("the job writes to {}, whose file system is full", area->name),
                     "make room, or write elsewhere");
        }
    }
}

}  // namespace berth::checks
