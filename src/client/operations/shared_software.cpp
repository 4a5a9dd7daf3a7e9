// berth envs.
#include <algorithm>
#include <array>

#include "apps/berth/console.h"
#include "client/views/json.h"
#include "apps/berth/site/commands.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "client/checks/fitness.h"
#include "controller/admission/targets.h"
#include "os/files.h"

namespace berth {
namespace {

struct Shared {
    Collection::Kind kind;
    std::string path;
    std::string remark;
    bool fits = true;
};

// Of the weights, which may be a few folders down, as in a Hugging Face cache.
Mib weight_of(const std::string& path, int depth) {
    Mib size = 0;
    for (const auto& [name, is_folder] : folder_entries(path)) {
        const std::string inner = resolve_path(path, name);
        if (is_folder && depth > 0 && name != "blobs")
            size = std::max(size, weight_of(inner, depth - 1));
    }
    std::uint64_t bytes = 0;
    for (const auto& [name, is_folder] : folder_entries(path)) {
        if (is_among(name.substr(std::min(name.rfind('.'), name.size())),
                     {".safetensors", ".bin", ".gguf", ".pt", ".pth"}))
            bytes += size_of(resolve_path(path, name));
    }
    return std::max(size, static_cast<Mib>((bytes + (1U << 20U) - 1) >> 20U));
}

std::optional<Shared> judge_model(const std::string& path, const Target& target) {
    const Mib size = is_folder(path) ? weight_of(path, 2) : static_cast<Mib>(size_of(path) >> 20U);
    if (size == 0) return std::nullopt;
    Shared model{Collection::Kind::model, path, format_size(size)};
    if (target.gpu.memory == 0) return model;
    const std::int64_t gpus = (size + target.gpu.memory - 1) / target.gpu.memory;
    model.remark += formatted(", whose weights alone fill {}", counted(gpus, "GPU"));
    model.fits = gpus <= target.gpu.count * std::ssize(target.nodes);
    return model;
}

// Empty if it is not a thing of that kind.
std::optional<Shared> judge(Collection::Kind kind, const std::string& path, const Target& target) {
    if (kind == Collection::Kind::model) return judge_model(path, target);
    std::optional<checks::Binary> binary = checks::Binary{checks::image_architecture(path)};
    if (kind == Collection::Kind::environment) {
        if (!is_folder(path + "/bin")) return std::nullopt;
        const std::string python = real_path(path + "/bin/python");
        binary = checks::is_nodes_own(python) ? std::nullopt : checks::read_elf(python);
        if (!binary) return Shared{kind, path, "uses the node's own Python, or none"};
    }
    if (binary->architecture.empty()) return std::nullopt;
    const auto misfit = checks::misfit_of(*binary, target, false);
    return Shared{kind, path, misfit ? "it " + misfit->problem : binary->architecture, !misfit};
}

// A mirror may keep its models as ORGANISATION/MODEL.
Strings names_within(Collection::Kind kind, const std::string& folder) {
    Strings names;
    for (const auto& name : list_folder(folder)) {
        const std::string path = resolve_path(folder, name);
        if (kind != Collection::Kind::model || !is_folder(path) || weight_of(path, 0) > 0 ||
            exists(path + "/snapshots") || exists(path + "/model_index.json")) {
            names.push_back(name);
            continue;
        }
        for (const auto& inner : list_folder(path))
            names.push_back(formatted("{}/{}", name, inner));
    }
    return names;
}

std::vector<Shared> shared_things(const Site& site, const std::vector<Target>& targets) {
    std::vector<Shared> things;
    for (const auto& [kind, folder, summary] : site.collections) {
        if (!is_folder(folder))
            print_error(formatted("berth: {} is not to be seen from here\n", printable(folder)));
        for (const auto& name : names_within(kind, folder)) {
            std::optional<Shared> best;
            for (const Target& target : targets) {
                if (!best || !best->fits) best = judge(kind, resolve_path(folder, name), target);
            }
            if (best) things.push_back(*best);
        }
    }
    return things;
}

}  // namespace

int envs_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const SiteView view = chosen_site(line.settings);
    const Site& site = view.site;
    const std::string name = line.settings.text("queue").value_or(site.default_queue);
    Strings queues;
    for (const Queue& queue : site.queues) queues.push_back(queue.name);
    require_one_of(name, queues, "a queue");
    std::vector<Shared> things =
        shared_things(site, admission::targets_in(*site.find_queue(name), nullptr, view.nodes));
    const auto unfit = line.settings.has("all")
                           ? 0
                           : std::erase_if(things, [](const Shared& thing) { return !thing.fits; });

    constexpr std::array kKinds{"environment", "image", "model"};
    Table table;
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

}  // namespace berth
