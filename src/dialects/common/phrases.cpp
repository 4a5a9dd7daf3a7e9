#include "dialects/common/phrases.h"

#include <array>

#include "base/format.h"

namespace berth {
namespace {

struct Phrases {
    std::string_view submit_folder;
    std::string_view index;
    std::string_view one_node;
    std::string_view prefix;
    std::string_view submit;
    std::string_view shell_start;
    std::string_view shell_end;
};

// In the order of Dialect. berth's own has no directives, so its examples are Slurm's.
constexpr auto kPhrases = std::to_array<Phrases>({
    {"PWD", "the index", "--cpus", "#SBATCH", "berth submit job.sh", "srun", " --pty bash"},
    {"SLURM_SUBMIT_DIR", "%a", "--nodes=1", "#SBATCH", "sbatch job.sh", "srun", " --pty bash"},
    {"PBS_O_WORKDIR", "^array_index^", "-l place=pack", "#PBS", "qsub job.sh", "qsub -I", ""},
    {"LS_SUBCWD", "%I", "-R \"span[hosts=1]\"", "#BSUB", "bsub < job.sh", "bsub", " -Is bash"},
});

const Phrases& phrases_of(Dialect dialect) {
    return kPhrases.at(static_cast<std::size_t>(dialect));
}

Strings example_options(Dialect dialect, const Example& example, bool memory_per_slot) {
    const auto& [queue, account, time, cpus, gpus, memory] = example;
    const auto size = [](Mib amount) {
        return amount % 1024 == 0 ? formatted("{}GB", amount / 1024) : formatted("{}MB", amount);
    };
    const auto only = [](bool wanted, const std::string& option) { return wanted ? option : ""; };
    const std::string quoted = shell_quoted(account);

    Strings options{"--partition=" + queue,
                    only(!account.empty(), "--account=" + quoted),
                    only(gpus > 0, formatted("--gres=gpu:{}", gpus)),
                    formatted("--cpus-per-task={}", cpus),
                    "--mem=" + size(memory),
                    "--time=" + format_clock(time)};
    if (dialect == Dialect::pbs) {
        options = {"-q " + queue, only(!account.empty(), "-P " + quoted),
                   formatted("-l select=1:ncpus={}{}:mem={}", cpus,
                             only(gpus > 0, formatted(":ngpus={}", gpus)), lower(size(memory))),
                   "-l walltime=" + format_clock(time)};
    } else if (dialect == Dialect::lsf) {
        options = {"-q " + queue,
                   only(!account.empty(), "-P " + quoted),
                   only(gpus > 0, formatted("-gpu num={}", gpus)),
                   formatted("-n {}", cpus),
                   formatted("-R \"span[hosts=1] rusage[mem={}]\"",
                             size(memory_per_slot ? memory / cpus : memory)),
                   formatted("-W {}:{:02}", time.count() / 3600, time.count() / 60 % 60)};
    }
    std::erase(options, "");
    return options;
}

}  // namespace

std::string_view submit_folder_variable(Dialect dialect) {
    return phrases_of(dialect).submit_folder;
}
std::string_view index_pattern(Dialect dialect) { return phrases_of(dialect).index; }
std::string_view one_node_option(Dialect dialect) { return phrases_of(dialect).one_node; }
std::string_view submit_command(Dialect dialect) { return phrases_of(dialect).submit; }

std::optional<Dialect> dialect_of_variable(std::string_view name) {
    if (name.starts_with("SLURM_")) return Dialect::slurm;
    if (name.starts_with("PBS_")) return Dialect::pbs;
    return name.starts_with("LSB_") || name == "LS_SUBCWD" ? std::optional(Dialect::lsf)
                                                           : std::nullopt;
}

std::string example_script(Dialect dialect, const Example& example, bool memory_per_slot) {
    std::string text = "#!/bin/bash\n";
    for (const auto& option : example_options(dialect, example, memory_per_slot))
        text += formatted("{} {}\n", phrases_of(dialect).prefix, option);
    if (dialect == Dialect::lsf) text += "#BSUB -o job.%J.out\n";
    if (dialect == Dialect::pbs) text += "\ncd \"$PBS_O_WORKDIR\"";
    return text + formatted("\necho \"running on $BERTH_NODE{}\"\n",
                            example.gpus > 0 ? " with GPU $CUDA_VISIBLE_DEVICES" : "");
}

std::string example_shell(Dialect dialect, const Example& example, bool memory_per_slot) {
    const Phrases& phrases = phrases_of(dialect);
    return formatted("{} {}{}\n", phrases.shell_start,
                     join(example_options(dialect, example, memory_per_slot), " "),
                     phrases.shell_end);
}

}  // namespace berth
