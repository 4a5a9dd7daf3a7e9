#include "client/checks/packages.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/time.h"
#include "client/checks/cache.h"
#include "os/clock.h"
#include "os/files.h"

namespace berth::checks {
namespace {

constexpr Millis kWalkTimeout{45};
constexpr Millis kReadTimeout{30};
constexpr std::size_t kSamplesOfEach = 3;

bool is_extension_module(std::string_view name) {
    return contains(name, ".cpython-") || contains(name, ".abi3.");
}

bool are_modules(const Strings& files) {
    return !files.empty() && (is_extension_module(files[0]) || files[0].starts_with("torch/"));
}

// A few compiled files of each package. The walk is breadth first, so that running out of time
// loses only the deepest files.
std::map<std::string, Strings> sample_files(const std::string& site_packages) {
    std::map<std::string, Strings> modules;
    std::map<std::string, Strings> libraries;
    const Deadline deadline(kWalkTimeout);
    for (std::deque<std::string> folders{""}; !folders.empty() && !deadline.passed();
         folders.pop_front()) {
        const std::string folder = folders.front();
        const std::string owner(cut(folder, '/').before);
        if (modules.contains(owner) && modules[owner].size() == kSamplesOfEach) continue;
        for (const auto& [name, is_folder] :
             folder_entries(formatted("{}/{}", site_packages, folder))) {
            if (is_folder && name != "__pycache__" && !contains(name, "."))
                folders.push_back(formatted("{}{}/", folder, name));
            if (is_folder || !name.ends_with(".so")) continue;
            auto& by_package = is_extension_module(name) ? modules : libraries;
            Strings& files = by_package[owner.empty() ? std::string(cut(name, '.').before) : owner];
            if (files.size() < kSamplesOfEach) files.push_back(folder + name);
        }
    }

    modules.merge(libraries);
    // PyTorch's kernels are in a library, and not in its module.
    if (exists(site_packages + "/torch/lib/libtorch_cuda.so"))
        modules["torch"] = {"torch/lib/libtorch_cuda.so"};
    return modules;
}

std::vector<Binary> read_samples(const std::string& site_packages, const Strings& files) {
    std::vector<Binary> samples;
    for (const auto& file : files) {
        const auto binary = read_elf(formatted("{}/{}", site_packages, file));
        if (binary && std::ranges::find(samples, *binary) == samples.end())
            samples.push_back(*binary);
    }
    return samples;
}

// A line for each group of packages that are alike: their names, a tab, and the first one's files.
std::string survey(const std::string& site_packages) {
    std::vector<std::pair<Package, Strings>> groups;
    const auto files_by_package = sample_files(site_packages);
    const Deadline deadline(kReadTimeout);
    for (const auto& [name, files] : files_by_package) {
        if (deadline.passed()) break;
        const std::vector<Binary> samples = read_samples(site_packages, files);
        if (samples.empty()) continue;
        const bool has_modules = are_modules(files);
        const auto alike = std::ranges::find_if(groups, [&](const auto& group) {
            return group.first.samples == samples && are_modules(group.second) == has_modules;
        });
        if (alike == groups.end()) {
            groups.emplace_back(Package{.names = {name}, .samples = samples}, files);
        } else {
            alike->first.names.push_back(name);
        }
    }

    std::string text;
    for (const auto& [package, files] : groups)
        text += formatted("{}\t{}\n", join(package.names, " "), join(files, "\t"));
    return text;
}

}  // namespace

std::string environment_of(const std::string& program) {
    const std::string prefix = parent_of(parent_of(program));
    const bool is_one = exists(prefix + "/pyvenv.cfg") || is_folder(prefix + "/conda-meta");
    return base_name(parent_of(program)) == "bin" && is_one ? prefix : "";
}

std::string site_packages_of(const std::string& environment) {
    // Tries the interpreter's own name first, since a conda environment's lib folder is large.
    const std::string python = base_name(real_path(environment + "/bin/python"));
    std::string folder = formatted("{}/lib/{}/site-packages", environment, python);
    if (is_folder(folder)) return folder;
    for (const auto& name : list_folder(environment + "/lib")) {
        folder = formatted("{}/lib/{}/site-packages", environment, name);
        if (name.starts_with("python") && is_folder(folder)) return folder;
    }
    return {};
}

std::vector<Package> compiled_packages(const std::string& environment,
                                       const std::string& cache_folder) {
    const std::string site_packages = site_packages_of(environment);
    if (site_packages.empty()) return {};
    // Installing or removing a package changes this folder.
    const std::string stamp =
        std::to_string(changed_at(site_packages).value_or(Instant{}).time_since_epoch().count());
    const CacheEntry cache(cache_folder, "packages", site_packages);
    std::string text = cache.read();
    if (cut(text, '\n').before != stamp) {
        text = stamp + "\n" + survey(site_packages);
        cache.write(text);
    }

    std::vector<Package> packages;
    for (const auto& line : items(cut(text, '\n').after, "\n")) {
        const auto [names, files, found] = cut(line, '\t');
        Package package{items(names, " "), read_samples(site_packages, items(files, "\t")),
                        are_modules(items(files, "\t"))};
        if (!package.samples.empty() && !package.names.empty())
            packages.push_back(std::move(package));
    }
    return packages;
}

int conda_cpu_level(const std::string& environment) {
    constexpr std::string_view kMarker = "_x86_64-microarch-level-";
    for (const auto& [name, is_folder] : folder_entries(environment + "/conda-meta")) {
        if (name.starts_with(kMarker) && is_digit(name[kMarker.size()]))
            return name[kMarker.size()] - '0';
    }
    return 0;
}

std::string package_record(const std::string& site_packages, std::string_view name) {
    for (const auto& [entry, is_folder] : folder_entries(site_packages)) {
        if (entry.ends_with(".dist-info") && cut(entry, '-').before == name)
            return formatted("{}/{}", site_packages, entry);
    }
    return {};
}

}  // namespace berth::checks
