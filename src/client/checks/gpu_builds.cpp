// Builds that leave out the node's GPU, or that compile for every GPU there is.
#include <algorithm>

#include "base/format.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"

namespace berth::checks {
namespace {

using Codes = std::vector<GpuCode>;

// "sm_80", "compute_90a", "8.6" or "80". For "native" and the like there is no telling, so it adds
// code that serves everything.
void add_code(std::string_view text, bool machine_code, bool ptx, const Target& target,
              Codes& codes) {
    const std::string name = replaced(replaced(replaced(text, "sm_", ""), "compute_", ""), ".", "");
    const auto number = to_number(trim_end(name, "af")).value_or(0);
    const GpuCode code{
        number > 9 && number < 1000 ? static_cast<int>(number) : target.gpu.capability, false,
        name.ends_with('a')};
    if (machine_code) codes.push_back(code);
    if (ptx) codes.push_back({code.capability, true, code.is_exact});
}

Codes nvcc_codes(const Strings& words, const Target& target) {
    Codes codes;
    Strings named = option_values(words, {"-code", "--gpu-code"});
    const bool names_code = !named.empty();
    for (const auto& value : option_values(words, {"-gencode", "--generate-code"}))
        named.push_back(value.substr(
            std::min(value.find("code="), value.size() - std::min<std::size_t>(value.size(), 5)) +
            std::min<std::size_t>(value.size(), 5)));
    for (const auto& name : items(join(named, ","), ",[]\""))
        add_code(name, name.starts_with("sm_") || !is_known(name), !name.starts_with("sm_"), target,
                 codes);
    for (const auto& name :
         names_code ? Strings{} : option_values(words, {"-arch", "--gpu-architecture"}))
        add_code(name, !name.starts_with("compute_"), true, target, codes);
    return codes;
}

Codes torch_codes(std::string_view list, const Target& target) {
    Codes codes;
    for (const auto& item : items(list, "; "))
        add_code(cut(item, '+').before, true, item.ends_with("+PTX"), target, codes);
    return codes;
}

Codes cmake_codes(std::string_view list, const Target& target) {
    Codes codes;
    for (const auto& item : items(list, "; "))
        add_code(cut(item, '-').before, !item.ends_with("-virtual"), !item.ends_with("-real"),
                 target, codes);
    return codes;
}

bool builds_torch_extensions(const Strings& words) {
    const auto names = [&](const Strings& parts) {
        return std::ranges::any_of(words, [&](const auto& word) {
            return std::ranges::any_of(parts,
                                       [&](const auto& part) { return word.starts_with(part); });
        });
    };
    if (installs_packages(words))
        return names({"--no-build-isolation", "flash-attn", "flash_attn"});
    return (names({"setup.py"}) && compiles(words)) || names({"sglang."});
}

}  // namespace

void check_gpu_builds(Inspection& job, const Invocation& call) {
    const Target& target = job.target;
    if (target.gpu.capability == 0 || !call.is_certain() || call.is({"echo", "printf"})) return;
    const int line = call.source->line;
    // The job may be building for another GPU on purpose, so none of this is an error.
    const auto judge = [&](std::string_view subject, const Codes& codes, const std::string& fix) {
        if (const auto misfit = gpu_misfit_of(codes, target))
            job.warn(misfit->rule, line, formatted("what {} builds {}", subject, misfit->problem),
                     fix);
    };

    const int wanted = target.gpu.capability;
    const std::string name = gpu_code_name(target);
    const std::string torch_fix =
        formatted("build for sm_{}: export TORCH_CUDA_ARCH_LIST={}.{}{}", name, wanted / 10,
                  wanted % 10, target.software.gpu_code_suffix);
    const std::string cmake_fix = formatted("build for sm_{0}: add {0} to the list", name);
    judge("this TORCH_CUDA_ARCH_LIST",
          torch_codes(variable(call.assigned, "TORCH_CUDA_ARCH_LIST"), target), torch_fix);
    judge("this CUDAARCHS", cmake_codes(variable(call.assigned, "CUDAARCHS"), target), cmake_fix);

    if (call.words.empty()) return;
    Strings flags = call.name == "nvcc" ? call.words : Strings{};
    // As in: make NVCCFLAGS="-arch=sm_80"
    for (const std::string& word : call.name == "make" ? call.words : Strings{}) {
        if (!assigned_name(word).empty())
            std::ranges::move(items(cut(word, '=').after, " "), std::back_inserter(flags));
    }
    judge("nvcc", nvcc_codes(flags, target),
          formatted("add -gencode arch=compute_{0},code=sm_{0}", name));
    judge("CMake",
          cmake_codes(join(option_values(call.words, {"-DCMAKE_CUDA_ARCHITECTURES"}), ";"), target),
          cmake_fix);

    if (!builds_torch_extensions(call.words) || job.shell.has_run_unknown_code()) return;
    if (job.shell.value("TORCH_CUDA_ARCH_LIST", call).value_or("").empty())
        job.warn_once("arch list", RuleId::no_arch_list, line,
                      "without TORCH_CUDA_ARCH_LIST, extensions may compile for every kind of GPU, "
                      "which is slow",
                      torch_fix);
}

}  // namespace berth::checks
