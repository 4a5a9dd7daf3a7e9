// Conda and virtual environments whose packages cannot load on the node, and kernels cached from
// older ones.
#include <algorithm>
#include <deque>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/cache.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"
#include "client/checks/packages.h"
#include "os/files.h"

namespace berth::checks {
namespace {

// The program that Python is given, with -m as an import.
std::string python_source(const Inspection& job, const Strings& words, const Invocation& call) {
    if (!is_python(base_name(words[0]))) return {};
    for (std::size_t i = 1; i < words.size(); ++i) {
        const std::string& word = words[i];
        if (!word.starts_with('-')) return text_of_file(job.shell.absolute(word, call));
        if (i + 1 == words.size() || word == "-") break;
        if (word == "-m") return "import " + words[i + 1];
        if (word == "-c") return replaced(replaced(words[i + 1], "; ", "\n"), ";", "\n");
        if (word == "-W" || word == "-X") ++i;
    }
    return {};
}

// The triple quotes of the string that is open after this line; empty if none is.
std::string_view open_quotes(std::string_view line, std::string_view open) {
    for (std::size_t at = 0; at < line.size() && (!open.empty() || line[at] != '#'); ++at) {
        const std::string_view next = line.substr(at, 3);
        if (open.empty() ? next != R"(""")" && next != "'''" : next != open) continue;
        open = open.empty() ? next : "";
        at += 2;
    }
    return open;
}

// The packages that Python will import whatever happens: those at the top of its program.
Strings certain_imports(const std::string& source) {
    Strings names;
    std::string_view quotes;
    for (const auto line : split(source, "\n")) {
        const bool is_text = !quotes.empty();
        quotes = open_quotes(line, quotes);
        if (is_text) continue;
        // Later imports may be conditional, or may come from another folder.
        if (contains(line, "sys.path") || line.starts_with("def ") || line.starts_with("class "))
            break;
        const Strings parts = items(line, " .,\r");
        const bool imports =
            line.starts_with("import ") ||
            (line.starts_with("from ") && !line.starts_with("from .") && contains(line, " import"));
        if (imports && parts.size() > 1) names.push_back(parts[1]);
    }
    return names;
}

// A package is unfit only if none of its sampled files would do on the node.
std::optional<Misfit> misfit_of_all(const std::vector<Binary>& samples, const Inspection& job) {
    std::optional<Misfit> found;
    for (const Binary& sample : samples) {
        const auto misfit = misfit_of(sample, job.target, job.uses_gpus());
        if (misfit) {
            if (!found || sample.architecture == job.target.platform.architecture) found = misfit;
            continue;
        }

        // This file fits, but a file with no kernels says nothing of another that has them.
        const bool kernels_are_unfit =
            sample.gpu_code.empty() && found && found->is_about_gpu_code();
        const bool others_have_kernels = std::ranges::any_of(samples, [&](const Binary& other) {
            return &other != &sample && !other.gpu_code.empty();
        });
        if (!kernels_are_unfit && !others_have_kernels) return std::nullopt;
    }
    return found;
}

void check_packages(Inspection& job, const std::string& environment, const Strings& words,
                    const Invocation& call) {
    // One finding for each rule, in the order of the rules' names.
    struct Unfit {
        Misfit misfit;
        Strings packages;
    };
    std::map<std::string, Unfit> by_rule;
    for (const Package& package :
         compiled_packages(environment, cache_folder_of(job.origin.environment, job.origin.home))) {
        std::vector<Binary> samples = package.samples;
        if (!package.has_modules)
            std::erase_if(samples, [&](const Binary& one) {
                return one.architecture != job.target.platform.architecture;
            });
        const auto misfit = misfit_of_all(samples, job);
        if (!misfit) continue;

        Unfit& unfit = by_rule.try_emplace(rule_name(misfit->rule), Unfit{*misfit}).first->second;
        std::ranges::copy(package.names, std::back_inserter(unfit.packages));
    }

    for (const auto& [rule, found] : by_rule) {
        const auto& [misfit, names] = found;
        const Strings imports = job.shell.value("PYTHONPATH", call)
                                    ? Strings{}
                                    : certain_imports(python_source(job, words, call));
        const auto imported = std::ranges::find_first_of(names, imports);
        // Importing a package loads its modules, but need not launch its kernels.
        const bool is_certain = imported != names.end() && !misfit.is_about_gpu_code() &&
                                !call.is_guess && !job.shell.is_guessed(environment) &&
                                job.writes.at(site_packages_of(environment)) == Change::none;
        const std::string others =
            names.size() > 1 ? formatted(" (like {} more)", names.size() - 1) : "";
        job.add(misfit.rule, is_certain ? Severity::error : Severity::warning, call.source->line,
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
                 "make it again on that kind of node, with: berth run --build{queue}");
    }
}

// When the cache's oldest kernel was built.
std::optional<Instant> age_of_kernels(const std::string& cache) {
    constexpr int kMostFolders = 100;
    std::optional<Instant> oldest;
    std::deque<std::string> folders{cache};
    for (int left = kMostFolders; left > 0 && !folders.empty(); --left, folders.pop_front()) {
        for (const auto& [name, is_folder] : folder_entries(folders.front())) {
            const std::string path = resolve_path(folders.front(), name);
            if (is_folder) folders.push_back(path);
            if (name.ends_with(".so") && (!oldest || changed_at(path) < oldest))
                oldest = changed_at(path);
        }
    }
    return oldest;
}

// FlashInfer compiles kernels on first use, and goes on loading them after an upgrade.
void check_kernel_cache(Inspection& job, const std::string& environment, const Strings& words,
                        const Invocation& call) {
    const std::string cache =
        job.shell.value("FLASHINFER_WORKSPACE_BASE", call).value_or(job.places.home) +
        "/.cache/flashinfer";
    const std::string subject = formatted("kernels {} {}", environment, join(words, " "));
    if (!is_folder(cache) || job.writes.reach_into(cache) || job.has_seen(subject)) return;
    job.mark_seen(subject);

    const std::string text = join(words, " ") + python_source(job, words, call);
    if (!contains(text, "sglang") && !contains(text, "vllm") && !contains(text, "flashinfer"))
        return;
    const auto cached = age_of_kernels(cache);
    if (!cached) return;
    for (const char* name : {"sglang", "flashinfer_python", "flashinfer", "vllm"}) {
        if (changed_at(package_record(site_packages_of(environment), name)) <= cached) continue;
        job.warn(
            RuleId::stale_kernel_cache, call.source->line,
            formatted("{} is from before {} was installed in {}, and its kernels may fail to load",
                      job.shown(cache), name, job.shown(environment)),
            "remove it: rm -r " + shell_quoted(cache));
        return;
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
        job.add(RuleId::old_module, Severity::note, call.source->line,
                formatted("{} has packages for CUDA {}.{}, and the job loads {}",
                          job.shown(environment), wanted[0], wanted[1], module),
                "if they compile kernels, install that CUDA and set CUDA_HOME, PATH and "
                "LD_LIBRARY_PATH");
    }
}

}  // namespace

void check_environment(Inspection& job, const std::string& environment, const Strings& words,
                       const Invocation& call) {
    if (installs_packages(words) || only_informs(words)) return;
    check_kernel_cache(job, environment, words, call);

    if (job.has_seen("environment " + environment)) return;
    job.mark_seen("environment " + environment);
    if (job.writes.at(site_packages_of(environment)) == Change::expected) return;
    check_packages(job, environment, words, call);
    check_conda_level(job, environment, call);
    check_cuda_module(job, environment, call);
}

}  // namespace berth::checks
