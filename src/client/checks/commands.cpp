#include "client/checks/commands.h"

#include <algorithm>

#include "base/paths.h"
#include "client/checks/shell_words.h"

namespace berth::checks {
namespace {

bool has_word(const Strings& words, std::string_view list) {
    return std::ranges::any_of(words,
                               [&](const std::string& word) { return is_listed(word, list); });
}

// The words from the module or script that Python is given. All the words of any other command.
Strings without_python(const Strings& words) {
    if (!is_python(base_name(words.at(0)))) return words;
    const auto first = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
        return !word.starts_with('-') || word == "-c";
    });
    return first == words.end() ? words : Strings{first, words.end()};
}

// As "install" in "uv pip install".
std::string second_subcommand_of(const Strings& words) {
    const auto first = std::find(words.begin() + 1, words.end(), subcommand_of(words));
    return first == words.end() ? "" : subcommand_of({first, words.end()});
}

constexpr std::string_view kCondas = " conda mamba micromamba ";
constexpr std::string_view kCompilers =
    " gcc g++ cc c++ clang clang++ gfortran nvcc mpicc mpicxx mpic++ mpif90 rustc ";

}  // namespace

bool is_shell_builtin(std::string_view name) {
    return is_listed(
        name,
        " : . [ [[ alias break case cd command continue echo eval exec exit export false for "
        "kill module ml printf pwd"
        " read return set shift shopt source test time trap true ulimit umask unset wait ");
}

bool is_toolchain(std::string_view name) {
    return is_listed(name, kCompilers) || is_listed(name, " mpirun mpiexec cmake ");
}

bool is_python(std::string_view name) {
    return name.starts_with("python") &&
           name.find_first_not_of("0123456789.", 6) == std::string_view::npos;
}

bool reaches_other_nodes(std::string_view name) {
    return name.starts_with("mpirun") || name.starts_with("mpiexec") ||
           is_listed(name,
                     " srun pbsdsh pbs_tmrsh blaunch berth-rsh jsrun aprun ibrun ssh pdsh "
                     "deepspeed horovodrun ray parallel dask ");
}

std::string subcommand_of(const Strings& words) {
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (!words[i].starts_with('-')) return words[i];
        if (is_listed(words[i], " -C --directory --project --cache-dir --python ")) ++i;
    }
    return {};
}

bool only_informs(const Strings& words) {
    return has_word(words, " --version --help ") ||
           (words.size() == 2 && is_listed(words[1], " -V -h "));
}

bool sets_only_options(const Strings& words) {
    return std::all_of(words.begin() + 1, words.end(), [](const std::string& word) {
        return (word.find_first_of("-+") == 0 && word != "--") ||
               is_listed(word, " pipefail errexit nounset xtrace ");
    });
}

bool activates_conda(const Strings& words) {
    return is_listed(base_name(words.at(0)), kCondas) && subcommand_of(words) == "activate";
}

std::string tool_of(const Strings& words) { return base_name(without_python(words)[0]); }

bool installs_packages(const Strings& words) {
    const Strings own = without_python(words);
    const std::string tool = base_name(own[0]);
    if (!is_listed(tool, " pip pip3 uv ") && !is_listed(tool, kCondas)) return false;
    const std::string verb = subcommand_of(own);
    return is_listed(verb == "pip" || verb == "env" ? second_subcommand_of(own) : verb,
                     " install create update sync add ");
}

bool makes_environment(const Strings& words) {
    const std::string tool = tool_of(words);
    return is_listed(tool, " venv virtualenv ") ||
           (tool == "uv" && subcommand_of(words) == "venv") ||
           (is_listed(tool, kCondas) && installs_packages(words) && is_among("create", words));
}

bool compiles(const Strings& words) {
    if (only_informs(words)) return false;
    const Strings own = without_python(words);
    const std::string name = base_name(own[0]);
    const std::string verb = subcommand_of(own);
    if (is_listed(name, kCompilers)) return !verb.empty() && !has_word(own, " -E ");
    if (name == "cmake") return own.size() > 1 && !has_word(own, " -E -P ");
    if (name == "ninja" || name == "eb") return !has_word(own, " -t -n -S --search ");
    // Many use make only to run things.
    if (name == "make")
        return own.size() == 1 || std::ranges::any_of(own, [](const auto& word) {
                   return word.starts_with("-j") || word == "install";
               });
    if (is_listed(name, " cargo go bazel spack apptainer singularity meson setup.py "))
        return is_listed(verb, " build install compile build_ext develop bdist_wheel ");
    return installs_packages(words) && has_word(words, " --no-build-isolation --no-binary ");
}

bool may_build(const Strings& words) {
    const std::string tool = tool_of(words);
    if (only_informs(words) || is_listed(tool, " apptainer singularity ")) return false;
    if (is_listed(tool, kCompilers)) return compiles(words) && !is_among("-o", words);
    const std::string name =
        lower(is_listed(tool, " bash sh ") ? base_name(subcommand_of(words)) : tool);
    return compiles(words) ||
           is_listed(name, " meson scons waf configure nextflow just cargo go bazel setup.py ") ||
           contains(name, "build") || contains(name, "compile") ||
           (name.ends_with("make") && name != "cmake");
}

Strings option_values(const Strings& words, const Strings& options) {
    Strings values;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const auto [name, value, has_value] = cut(words[i], '=');
        if (!is_among(name, options)) continue;
        if (has_value || i + 1 < words.size())
            values.push_back(has_value ? std::string(value) : words[i + 1]);
    }
    return values;
}

}  // namespace berth::checks
