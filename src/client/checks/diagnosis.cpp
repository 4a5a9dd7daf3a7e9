#include "client/checks/diagnosis.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "base/format.h"
#include "base/utf8.h"
#include "client/checks/fixes.h"

namespace berth::checks {
namespace {

// How far a line of the log that shows a symptom can be trusted.
enum class Weight : std::uint8_t {
    strong,
    strong_even_if_hung,  // it also explains a job that ran to its time limit
    // Programs look for commands, packages and libraries that they can do without, and say so.
    // These two count only near the end of the log.
    weak,
    weak_unless_an_error,
};

struct Symptom {
    std::string_view cause;  // as `berth why --json` names it
    // Alternatives between bars. A line must have all the parts of one, which are between stars.
    std::string_view signs;
    std::string_view message;
    std::string_view fix;
    Weight weight = Weight::strong;
};

constexpr std::string_view kBuildThere =
    "build it on that kind of node: berth run --build{queue} -- COMMAND";

constexpr std::string_view kMemoryCause = "memory";
constexpr std::string_view kQuotaCause = "quota";
constexpr Symptom kNewerCpu{"cpu-level", "Illegal instruction|CPU ISA level is lower",
                            "it ran code that was built for a newer CPU", kBuildThere};

// The more specific symptoms come first: a missing library is also an import error.
constexpr auto kSymptoms = std::to_array<Symptom>({
    {"wrong-architecture",
     "Exec format error|cannot execute binary file|conda*syntax error|conda*import: |wrong ELF "
     "class",
     "it ran a program that was built for another architecture",
     "use a build for the node; 'berth check SCRIPT' finds which, and 'berth envs' lists the "
     "site's"},
    kNewerCpu,
    {"newer-glibc", "GLIBC*not found", "it ran code that was built on a newer system", kBuildThere},
    {"wrong-gpu-code",
     "no kernel image is available|invalid device function|is not compatible with the current "
     "PyTorch",
     "its CUDA code has nothing for this GPU",
     "build for the GPU's own sm_ number, or install packages that are"},
    {"stale-kernel-cache", ".cache/flashinfer*.so", "a cached FlashInfer kernel did not load",
     "remove ~/.cache/flashinfer"},
    {"missing-library",
     "error while loading shared libraries|cannot open shared object file|undefined symbol",
     "a shared library is missing, or is not one for this node",
     "load its module in the script, or set LD_LIBRARY_PATH there", Weight::weak_unless_an_error},
    {"missing-module",
     "module(s) are unknown|Unable to locate a modulefile|module: command not found|module: not "
     "found",
     "a module is not on that node",
     "see what is there with: berth run{queue} -- bash -c 'module avail'"},
    {"missing-package", "ModuleNotFoundError|No module named", "a Python package is missing",
     "activate the right environment in the script, or install it there",
     Weight::weak_unless_an_error},
    {"gpu-memory",
     "CUDA out of memory|CUDA error: out of memory|OutOfMemoryError*CUDA|RESOURCE_EXHAUSTED",
     "it ran out of GPU memory", "use a smaller batch, or a GPU with more"},
    {kMemoryCause, "MemoryError|std::bad_alloc|Cannot allocate memory", "it ran out of memory",
     "ask for more"},
    {kQuotaCause, "Disk quota exceeded|No space left on device",
     "it ran out of disk space or quota", "see what is full with: berth quota"},
    {"port-in-use", "ddress already in use|EADDRINUSE", "a port that it wanted was taken",
     "use $MASTER_PORT, which berth keeps free for the job", Weight::strong_even_if_hung},
    {"no-conda-hook", "Run 'conda init'|not been properly configured to use 'conda",
     "conda was not set up in the script's shell",
     "put this above 'conda activate': eval \"$(conda shell.bash hook)\""},
    {"missing-command", "command not found|: not found", "a command was not found",
     "load its module or activate its environment in the script", Weight::weak},
});

bool shows(std::string_view line, std::string_view signs) {
    return std::ranges::any_of(split(signs, "|"), [&](std::string_view sign) {
        return std::ranges::all_of(split(sign, "*"),
                                   [&](std::string_view part) { return contains(line, part); });
    });
}

Diagnosis diagnosis_of(const Symptom& symptom, std::string_view line) {
    constexpr std::size_t kLongestEvidence = 300;
    return {std::string(symptom.cause), std::string(symptom.message), std::string(symptom.fix),
            std::string(first_characters(trim(line), kLongestEvidence))};
}

bool is_weak(const Symptom& symptom, std::string_view line) {
    const bool is_error = contains(line, "Error:") || contains(line, "error");
    return symptom.weight == Weight::weak ||
           (symptom.weight == Weight::weak_unless_an_error && !is_error);
}

// Where the log's ending starts: ten lines from the end, or at the last exception if that is later.
std::size_t start_of_ending(const Strings& lines) {
    constexpr std::size_t kEnding = 10;
    std::size_t start = lines.size();
    while (start > 0 && lines.size() - start < kEnding) {
        --start;
        if (contains(lines[start], "Error: ")) break;
    }
    return start;
}

std::optional<Diagnosis> from_log(std::string_view log, bool may_have_hung, int code) {
    const Strings lines = items(log, "\n\r");
    const std::size_t ending = code == 127 ? 0 : start_of_ending(lines);
    for (const Symptom& symptom : kSymptoms) {
        if (may_have_hung && symptom.weight != Weight::strong_even_if_hung) continue;
        for (std::size_t i = lines.size(); i-- > 0;) {
            const std::string& line = lines[i];
            if (shows(line, symptom.signs) && !contains(lower(line), "warning") &&
                (i >= ending || !is_weak(symptom, line)))
                return diagnosis_of(symptom, line);
        }
    }
    return std::nullopt;
}

std::optional<Diagnosis> cause_of(const JobView& view, std::string_view log) {
    const Job& job = view.job;
    if (!job.outcome || job.state == JobState::completed || job.state == JobState::cancelled ||
        job.state == JobState::node_failed)
        return std::nullopt;
    if (job.outcome->reason == EndReason::gpu_memory_limit) {
        return Diagnosis{std::string(kMemoryCause), "it needed more GPU memory than its share",
                         "ask for a larger --gpu-share, or keep below $BERTH_GPU_MEMORY_LIMIT_MB"};
    }
    if (job.state == JobState::out_of_memory) {
        return Diagnosis{
            std::string(kMemoryCause), "it needed more memory than it asked for",
            formatted("ask for more than {}", format_size(job.attempt.allocation.empty()
                                                              ? view.spec().resources.memory()
                                                              : job.attempt.allocation[0].memory))};
    }

    const int code = job.outcome->status.shell_code();
    if (auto found = from_log(formatted("{}\n{}", log, job.outcome->detail),
                              job.state == JobState::timed_out, code))
        return found;
    if (job.state == JobState::timed_out)
        return Diagnosis{"time", "it needed more time than it asked for",
                         "ask for more; the limit includes loading and warming up"};
    if (code == 128 + SIGILL) return diagnosis_of(kNewerCpu, {});
    if (code == 128 + SIGXFSZ)
        return Diagnosis{std::string(kQuotaCause), "a file passed its size limit",
                         "see what is full with: berth quota"};
    if (code == 128 + SIGKILL)
        return Diagnosis{std::string(kMemoryCause),
                         "it was killed outright, most likely by the kernel for its memory",
                         "ask for more memory"};
    return std::nullopt;
}

}  // namespace

std::optional<Diagnosis> diagnose(const JobView& view, std::string_view log) {
    auto found = cause_of(view, log);
    if (found && view.submission)
        found->fix = with_queue_option(found->fix, view.submission->spec.queue);
    return found;
}

}  // namespace berth::checks
