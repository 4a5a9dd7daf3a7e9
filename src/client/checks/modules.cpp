// Modules that the node's tree lacks or that are too old for it, and other nodes' trees.
#include <algorithm>
#include <deque>

#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"
#include "os/files.h"

namespace berth::checks {
namespace {

// Lmod and Environment Modules both take the start of a version for the whole.
std::string module_file(const std::string& tree, const std::string& module) {
    const std::string path = resolve_path(tree, module);
    for (const std::string& file : {path + ".lua", path}) {
        if (exists(file)) return file;
    }
    for (const auto& name : contains(module, "/") ? list_folder(parent_of(path)) : Strings{}) {
        if (name.starts_with(base_name(module)) || base_name(module) == "default")
            return resolve_path(parent_of(path), name);
    }
    return {};
}

// Whether one of these modules, or of those that they load, may add a tree, as a compiler's does
// in a hierarchy.
bool may_add_trees(const Strings& trees, std::deque<std::string> modules) {
    constexpr std::size_t kMostModules = 1000;
    const auto add = [&](const std::string& module) {
        if (modules.size() <= kMostModules && std::ranges::find(modules, module) == modules.end())
            modules.push_back(module);
    };
    for (std::size_t next = 0; next < modules.size() * trees.size(); ++next) {
        const std::string& module = modules[next / trees.size()];
        const std::string file = module_file(trees[next % trees.size()], module);
        const std::string text = text_of_file(file);
        if (!is_known(module) || modules.size() > kMostModules || contains(text, "MODULEPATH") ||
            contains(text, "module use"))
            return true;
        for (const auto& name : is_folder(file) ? list_folder(file) : Strings{})
            add(resolve_path(module, name));
        for (const auto line : split(text, "\n")) {
            if (!contains(line, "load") && !contains(line, "depends") &&
                !contains(line, "prereq") && !contains(line, "module add"))
                continue;
            for (const auto& word : items(line, " \t\"'(),{}[]")) {
                if (is_letter(word[0])) add(word);
            }
        }
    }
    return false;
}

// The module's other versions, or all modules' names if it has none.
Strings alternatives(const Strings& trees, const std::string& module) {
    const std::string name(cut(module, '/').before);
    Strings versions;
    Strings names;
    for (const auto& tree : trees) {
        for (const auto& file : list_folder(resolve_path(tree, name))) {
            if (!file.starts_with('.'))
                versions.push_back(formatted("{}/{}", name, replaced(file, ".lua", "")));
        }
        for (const auto& file : list_folder(tree)) names.push_back(replaced(file, ".lua", ""));
    }
    return versions.empty() ? names : versions;
}

void check_presence(Inspection& job, const std::string& module, const Invocation& call) {
    const std::string path = job.shell.value("MODULEPATH").value_or("");
    const Strings& own = job.target.software.modules;
    // A tree that is not to be seen from here may hold anything.
    if (own.empty() || !is_known(path) || !call.is_certain() || job.may_have_more_module_trees ||
        !std::ranges::all_of(own, is_folder) || std::ranges::any_of(own, is_nodes_own))
        return;

    const Strings trees = items(path, ":");
    const std::string subject = formatted("module {} {}", module, path);
    if (job.has_seen(subject) || job.is_full()) return;
    job.mark_seen(subject);

    bool has_aliases = false;
    for (const auto& tree : trees) {
        if (!module_file(tree, module).empty()) return;
        for (const std::string& folder : {tree, resolve_path(tree, cut(module, '/').before)})
            has_aliases =
                has_aliases || exists(folder + "/.modulerc.lua") || exists(folder + "/.modulerc");
    }

    Strings earlier = job.shell.loaded_modules();
    std::copy(call.words.begin() + 1, std::find(call.words.begin() + 1, call.words.end(), module),
              std::back_inserter(earlier));
    if (may_add_trees(trees, {earlier.begin(), earlier.end()})) {
        job.may_have_more_module_trees = true;
        return;
    }

    const Strings others = alternatives(trees, module);
    const bool is_version = !others.empty() && contains(others[0], "/");
    const std::string meant = nearest(cut(module, '/').before, others);
    std::string fix = meant.empty()
                          ? "see what is there with: berth run{queue} -- bash -c 'module avail'"
                          : formatted("did you mean '{}'?", meant);
    if (is_version) fix = "it has " + join(others, ", ");
    // A login's start-up files may add trees.
    job.add(RuleId::missing_module,
            has_aliases || job.spec.program.login ? Severity::warning : Severity::error,
            call.source->line,
            formatted("{} has no module {}", name_of(job.target), in_quotes(module)), fix);
}

// Whether the script has yet to put a tree on the path, on a node that needs that.
bool lacks_module_use(const Inspection& job) {
    const Software& software = job.target.software;
    const std::string path = job.shell.value("MODULEPATH").value_or("");
    if (!software.needs_module_use || software.modules.empty() || !is_known(path)) return false;

    // A script may also keep a tree of its own.
    const auto is_usual = [&](const std::string& tree) {
        return is_among(tree, items(variable(job.origin.environment, "MODULEPATH"), ":")) &&
               !is_among(trim_end(tree, "/"), software.modules);
    };
    return std::ranges::all_of(items(path, ":"), is_usual);
}

void check_loading(Inspection& job, const std::string& module, const Invocation& call) {
    if (!lacks_module_use(job)) {
        check_presence(job, module, call);
        return;
    }
    job.warn_once("module use", RuleId::no_module_use, call.source->line,
                  formatted("the modules for {} are not on the path by default, so {} would be "
                            "missing, or be another node's",
                            name_of(job.target), module),
                  "put this above it: module use " + job.target.software.modules.front());
}

void check_age(Inspection& job, const std::string& module, const Invocation& call) {
    const auto [name, version, has_version] = cut(module, '/');
    for (const std::string& least : job.target.software.least_modules) {
        const Cut wanted = cut(least, '/');
        // "CUDA/12" may well be 12.6.
        if (!has_version || !is_digit((std::string(version) + " ")[0]) ||
            lower(name) != lower(wanted.before) || wanted.after.starts_with(version) ||
            !is_older(version, wanted.after))
            continue;
        job.warn(RuleId::old_module, call.source->line,
                 formatted("{} is too old for {}", module, name_of(job.target)),
                 formatted("load {} or later", least));
    }
}

void check_order(Inspection& job, const Invocation& call) {
    const bool activates =
        activates_conda(call.words) || (call.is({"source", "."}) && call.words.size() > 1 &&
                                        base_name(call.words[1]) == "activate");
    if (!activates || !call.image.empty() || !job.uses_gpus() ||
        !is_known(job.shell.value("MODULEPATH").value_or("")))
        return;
    for (const std::string& wanted : job.target.software.load_first) {
        const auto is_it = [&](const std::string& module) {
            // A module such as PyTorch/2.1.2-CUDA-12.6.0 loads the wanted one.
            return !is_known(module) || contains(lower(module), lower(cut(wanted, '/').before));
        };
        if (std::ranges::any_of(job.shell.loaded_modules(), is_it)) continue;
        job.warn(RuleId::module_order, call.source->line,
                 formatted("on {}, {} must be loaded before an environment is activated",
                           name_of(job.target), wanted),
                 formatted("put this above it: {}module load {}",
                           lacks_module_use(job)
                               ? formatted("module use {}; ", job.target.software.modules.front())
                               : "",
                           wanted));
    }
}

// The architecture that a tree is for, if the site has several.
std::string architecture_of_tree(const Inspection& job, const std::string& tree) {
    std::string found;
    for (const Target& kind : job.preview.architectures) {
        const std::string& architecture = kind.platform.architecture;
        if (!is_among(std::string(trim_end(tree, "/")), kind.software.modules) &&
            !is_among(architecture, items(tree, "/")))
            continue;
        if (!found.empty() && found != architecture) return {};
        found = architecture;
    }
    return found;
}

}  // namespace

void check_modules(Inspection& job, const Invocation& call) {
    if (call.words.empty()) return;
    if (call.is_certain()) check_order(job, call);
    const Strings words = call.module_words();
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (words[0] == "load" && !is_known(words[i])) job.may_have_more_module_trees = true;
        if (words[0] == "load" && is_known(words[i])) {
            check_loading(job, words[i], call);
            if (call.is_certain()) check_age(job, words[i], call);
        }
        const std::string architecture =
            words[0] == "use" && call.is_certain() ? architecture_of_tree(job, words[i]) : "";
        if (architecture.empty() || architecture == job.target.platform.architecture) continue;
        job.warn(RuleId::foreign_modules, call.source->line,
                 formatted("the modules in {} are for {}, but {} is {}", words[i], architecture,
                           name_of(job.target), job.target.platform.architecture),
                 job.target.software.needs_module_use && !job.target.software.modules.empty()
                     ? "write: module use " + job.target.software.modules.front()
                     : "remove the line: the node's own modules are on the path already");
    }
}

void check_start_up_file(Inspection& job) {
    if (job.preview.architectures.empty()) return;
    for (const char* name : {".bashrc", ".bash_profile"}) {
        const std::string text = text_of_file(resolve_path(job.places.home, name));
        if (!contains(text, " use ")) continue;
        for (const ShellCommand& command : read_shell(text).commands) {
            const Strings words = job.shell.expand(command).module_words();
            if (command.conditional || words.size() < 2 || words[0] != "use") continue;
            const std::string architecture = architecture_of_tree(job, words[1]);
            if (architecture.empty()) continue;
            job.warn(
                RuleId::modules_in_bashrc, 0,
                formatted("line {} of ~/{} puts modules for {} on the path of every node, whatever "
                          "its architecture",
                          command.line, name, architecture),
                "remove it, and run 'module use' in the scripts that need it");
        }
    }
}

}  // namespace berth::checks
