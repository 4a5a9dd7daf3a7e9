// Conda and virtual environments whose packages cannot load on the node, and kernels cached from
// older ones.
#include <algorithm>

#include "base/files.h"
#include "base/format.h"
#include "check/cache.h"
#include "check/commands.h"
#include "check/inspection.h"
#include "check/packages.h"

namespace berth {
namespace {

// The packages that Python will import whatever happens: those at the top of its program.
Strings certain_imports(const Inspection& job, const Strings& words) {
    if (!is_python(base_name(words[0]))) return {};
    Strings names;
    for (const auto& module : option_values(words, {"-m"}))
        names.emplace_back(cut(module, '.').before);
    std::string source =
        replaced(replaced(join(option_values(words, {"-c"}), "\n"), "; ", "\n"), ";", "\n");
    const auto file =
        std::ranges::find_if(words, [](const std::string& word) { return word.ends_with(".py"); });
    if (file != words.end() && is_regular_file(job.shell.absolute(*file)))
        source = try_read_file(job.shell.absolute(*file)).value_or("");
    for (const auto line : split(source, "\n")) {
        // What follows may be only text, or may come from elsewhere.
        if (contains(line, "sys.path") || line.starts_with("def ") || line.starts_with("class "))
            break;
        const Strings parts = items(line, " .,\r");
        if ((line.starts_with("import ") || line.starts_with("from ")) && parts.size() > 1)
            names.push_back(parts[1]);
    }
    return names;
}

std::optional<Misfit> misfit_of_all(const std::vector<Binary>& samples, const Inspection& job) {
    std::optional<Misfit> found;
    for (const Binary& sample : samples) {
        // A module with no kernels says nothing of the one that has them.
        const auto misfit = misfit_of(sample, job.target, job.uses_gpus());
        if (!misfit &&
            (!sample.gpu_code.empty() || !contains(found.value_or(Misfit{}).rule, "gpu")) &&
            std::ranges::all_of(samples, [&](const Binary& other) {
                return other.gpu_code.empty() || &other == &sample;
            }))
            return std::nullopt;
        if (misfit && (!found || sample.architecture == job.target.platform.architecture))
            found = misfit;
    }
    return found;
}

void check_packages(Inspection& job, const std::string& environment, const Strings& words,
                    const Invocation& call) {
    std::map<std::string, std::pair<Misfit, Strings>> by_rule;
    for (const Package& package :
         compiled_packages(environment, cache_folder_of(job.origin.environment, job.origin.home))) {
        const auto misfit = misfit_of_all(package.samples, job);
        if (!misfit) continue;
        Strings& names = by_rule.try_emplace(misfit->rule, *misfit, Strings{}).first->second.second;
        std::ranges::copy(package.names, std::back_inserter(names));
    }
    for (const auto& [rule, found] : by_rule) {
        const auto& [misfit, names] = found;
        const Strings imports =
            job.shell.value("PYTHONPATH", call) ? Strings{} : certain_imports(job, words);
        const auto imported = std::ranges::find_first_of(names, imports);
        // Importing a package loads its modules, but need not launch its kernels.
        const bool is_certain = imported != names.end() && !contains(rule, "gpu");
        const std::string others =
            names.size() > 1 ? formatted(" (like {} more)", names.size() - 1) : "";
        job.add(rule, is_certain ? Severity::error : Severity::warning, call.source->line,
                formatted("the package {}{} in {} {}",
                          imported == names.end() ? names.front() : *imported, others,
                          job.shown(environment), misfit.problem),
                misfit.fix);
    }
}

void check_conda_level(Inspection& job, const std::string& environment, const Invocation& call) {
    const Platform& platform = job.target.platform;
    if (platform.cpu_level == 0 || platform.cpu_level >= 4) return;
    const Binary whole{.architecture = platform.architecture,
                       .cpu_level = conda_cpu_level(environment)};
    if (const auto misfit = misfit_of(whole, job.target, false)) {
        job.warn(misfit->rule, call.source->line,
                 formatted("the environment {} {}", job.shown(environment), misfit->problem),
                 "make it again on that kind of node, with: berth run --build");
    }
}

// FlashInfer compiles kernels on first use, and goes on loading them after an upgrade.
void check_kernel_cache(Inspection& job, const std::string& environment, const Invocation& call) {
    const std::string cache =
        job.shell.value("FLASHINFER_WORKSPACE_BASE", call).value_or(job.places.home) +
        "/.cache/flashinfer";
    const auto cached = changed_at(cache);
    if (!cached || job.shell.may_have_written(cache)) return;
    for (const char* name : {"sglang", "flashinfer_python", "flashinfer", "vllm"}) {
        if (changed_at(package_record(site_packages_of(environment), name)) <= cached) continue;
        return job.warn(
            "stale-kernel-cache", call.source->line,
            formatted("{} is from before {} was installed in {}, and its kernels may fail to load",
                      job.shown(cache), name, job.shown(environment)),
            "remove it: rm -r " + shell_quoted(cache));
    }
}

// A wheel brings its own CUDA runtime, but what it compiles uses the module's.
void check_cuda_module(Inspection& job, const std::string& environment, const Invocation& call) {
    for (const std::string& module : job.shell.loaded_modules()) {
        const auto [name, version, has_version] = cut(module, '/');
        if (lower(name) != "cuda" || !has_version || job.shell.value("CUDA_HOME")) continue;
        const std::string record =
            base_name(package_record(site_packages_of(environment), "nvidia_cuda_runtime_cu12"));
        const Strings wanted = items(cut(record, '-').after, ".");
        if (wanted.size() < 2 || !is_older(version, wanted[0] + "." + wanted[1])) continue;
        job.add("old-module", Severity::note, call.source->line,
                formatted("{} has packages for CUDA {}.{}, and the job loads {}",
                          job.shown(environment), wanted[0], wanted[1], module),
                "if they compile kernels, install that CUDA and set CUDA_HOME, PATH and "
                "LD_LIBRARY_PATH");
    }
}

}  // namespace

void check_environment(Inspection& job, const std::string& environment, const Strings& words,
                       const Invocation& call) {
    if (job.shell.may_have_written(environment) || installs_packages(words) ||
        is_among("--version", words))
        return;
    if (!job.is_new("environment " + environment)) return;
    check_packages(job, environment, words, call);
    check_conda_level(job, environment, call);
    check_kernel_cache(job, environment, call);
    check_cuda_module(job, environment, call);
}

}  // namespace berth
