#include "check/commands.h"

#include <algorithm>

#include "base/files.h"

namespace berth {
namespace {

// `list` has a blank before and after each name.
bool is_listed(std::string_view name, std::string_view list) {
    return !contains(name, " ") && contains(list, " " + std::string(name) + " ");
}

bool has_word(const Strings& words, std::string_view list) {
    return std::ranges::any_of(
        words, [&](const std::string& word) { return is_listed(base_name(word), list); });
}

constexpr std::string_view kCompilers =
    " gcc g++ cc c++ clang clang++ gfortran nvcc mpicc mpicxx mpic++ mpif90 rustc ";

}  // namespace

bool is_shell_builtin(std::string_view name) {
    return is_listed(name,
                     " : . [ [[ alias break case cd continue echo eval exec exit export false for "
                     "kill module ml printf pwd"
                     " read return set shift shopt source test trap true ulimit umask unset wait ");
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

bool is_wrapper(std::string_view name) {
    return is_listed(
        name,
        " srun mpirun mpiexec pbsdsh exec env time nohup timeout nice numactl taskset stdbuf ");
}

bool installs_packages(const Strings& words) {
    return has_word(words, " pip pip3 conda mamba micromamba uv ") &&
           has_word(words, " install create sync ") && !has_word({words.at(0)}, " echo printf ");
}

bool compiles(const Strings& words) {
    const std::string name = base_name(words.at(0));
    if (has_word(words, " --version -V --help ") || is_listed(name, " echo printf which "))
        return false;
    if (is_listed(name, kCompilers) || is_listed(name, " cmake ninja eb ")) return true;
    // Many use make only to run things.
    if (name == "make")
        return words.size() == 1 || std::ranges::any_of(words, [](const auto& word) {
                   return word.starts_with("-j") || word == "install";
               });
    if (is_listed(name, " cargo go bazel spack apptainer singularity ") ||
        has_word(words, " setup.py "))
        return has_word(words, " build install build_ext develop bdist_wheel ");
    return installs_packages(words) && has_word(words, " --no-build-isolation --no-binary ");
}

bool may_write_files(const Invocation& call) {
    return is_listed(call.name,
                     " make cp mv ln rm tar unzip wget curl rsync scp git install bash sh pixi "
                     "virtualenv ") ||
           call.name.ends_with(".sh") || call.name == "configure" || compiles(call.words) ||
           installs_packages(call.words) || has_word(call.words, " venv pull ");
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

}  // namespace berth
