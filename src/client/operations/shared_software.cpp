#include "client/operations/shared_software.h"

#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/fitness.h"
#include "controller/admission/targets.h"
#include "os/files.h"

namespace berth::operations {
namespace {

// The size of a model's weights, which may be a few folders down, as in a Hugging Face cache.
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

std::optional<SharedItem> judge_model(const std::string& path, const Target& target) {
    const Mib size = is_folder(path) ? weight_of(path, 2) : static_cast<Mib>(size_of(path) >> 20U);
    if (size == 0) return std::nullopt;
    SharedItem model{Collection::Kind::model, path, format_size(size)};
    if (target.gpu.memory == 0) return model;
    const std::int64_t gpus = (size + target.gpu.memory - 1) / target.gpu.memory;
    model.remark += formatted(", whose weights alone fill {}", counted(gpus, "GPU"));
    model.fits = gpus <= target.gpu.count * std::ssize(target.nodes);
    return model;
}

// Empty if `path` is not an item of that kind.
std::optional<SharedItem> judge(Collection::Kind kind, const std::string& path,
                                const Target& target) {
    if (kind == Collection::Kind::model) return judge_model(path, target);
    std::optional<checks::Binary> binary = checks::Binary{checks::image_architecture(path)};
    if (kind == Collection::Kind::environment) {
        if (!is_folder(path + "/bin")) return std::nullopt;
        const std::string python = real_path(path + "/bin/python");
        binary = checks::is_nodes_own(python) ? std::nullopt : checks::read_elf(python);
        if (!binary) return SharedItem{kind, path, "uses the node's own Python, or none"};
    }
    if (binary->architecture.empty()) return std::nullopt;
    const auto misfit = checks::misfit_of(*binary, target, false);
    return SharedItem{kind, path, misfit ? "it " + misfit->problem : binary->architecture, !misfit};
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

}  // namespace

std::vector<SharedItem> shared_software(const SiteView& view, const Queue& queue) {
    const std::vector<Target> targets = admission::targets_in(queue, nullptr, view.nodes);
    std::vector<SharedItem> things;
    for (const auto& [kind, folder, summary] : view.site.collections) {
        for (const auto& name : names_within(kind, folder)) {
            std::optional<SharedItem> best;
            for (const Target& target : targets) {
                if (!best || !best->fits) best = judge(kind, resolve_path(folder, name), target);
            }
            if (best) things.push_back(*best);
        }
    }
    return things;
}

}  // namespace berth::operations
