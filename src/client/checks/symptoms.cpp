#include "client/checks/symptoms.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth::checks {
namespace {

constexpr std::string_view kBuildThere =
    "build it on that kind of node: berth run --build{queue} -- COMMAND";

constexpr auto kSymptoms = std::to_array<Symptom>({
    {"gpu-ecc", "uncorrectable ECC error|cudaErrorECCUncorrectable|CUDA_ERROR_ECC_UNCORRECTABLE",
     "a GPU's memory had an uncorrectable ECC error, which is a fault of the hardware",
     "tell the operators which node it ran on, and run it again on another",
     Weight::strong_even_if_hung},
    {"shared-memory",
     "workers are out of shared memory|insufficient shared memory (shm)|unable to allocate shared "
     "memory|unable to write to file </torch_",
     "a data loader ran out of shared memory (/dev/shm)",
     "use fewer workers, a lower prefetch_factor or smaller batches; /dev/shm may also count "
     "towards the job's memory",
     Weight::strong_even_if_hung},
    {"shared-memory", "/dev/shm/nccl-*No space left on device",
     "NCCL ran out of shared memory (/dev/shm)",
     "free some of the node's /dev/shm, or set NCCL_SHM_DISABLE=1"},
    {"wrong-architecture",
     "Exec format error|cannot execute binary file|conda*syntax error|conda*import: |wrong ELF "
     "class",
     "it ran a program that was built for another architecture",
     "use a build for the node; 'berth check SCRIPT' finds which, and 'berth envs' lists the "
     "site's"},
    {"cpu-level", "Illegal instruction|CPU ISA level is lower",
     "it ran code that was built for a newer CPU", kBuildThere},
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
     "CUDA out of memory|CUDA error: out of memory|OutOfMemoryError*CUDA|RESOURCE_EXHAUSTED|"
     "Cuda failure*out of memory",
     "it ran out of GPU memory", "use a smaller batch, or a GPU with more"},
    {"memory", "MemoryError|std::bad_alloc|Cannot allocate memory", "it ran out of memory",
     "ask for more"},
    {"memory", "DataLoader worker*is killed by signal: Killed",
     "a data loader's worker was killed, most likely by the kernel for its memory",
     "ask for more memory, or use fewer workers"},
    {"quota", "Disk quota exceeded|No space left on device", "it ran out of disk space or quota",
     "see what is full with: berth quota"},
    {"port-in-use", "ddress already in use|EADDRINUSE", "a port that it wanted was taken",
     "use $MASTER_PORT, which berth keeps free for the job", Weight::strong_even_if_hung},
    {"no-conda-hook", "Run 'conda init'|not been properly configured to use 'conda",
     "conda was not set up in the script's shell",
     "put this above 'conda activate': eval \"$(conda shell.bash hook)\""},
    {"missing-command", "command not found|: not found", "a command was not found",
     "load its module or activate its environment in the script", Weight::weak},
    {"nccl-timeout",
     "Watchdog caught collective operation timeout|NCCL*Heartbeat monitor timed out|"
     "watchdog got stuck for",
     "an NCCL operation timed out, because a rank never reached it",
     "look for a rank that died, is stuck or takes another branch; if one is only slow, raise the "
     "timeout of init_process_group",
     Weight::consequence},
    {"nccl-error",
     "NCCL error|NCCL Error|ncclSystemError|ncclInternalError|ncclUnhandledCudaError|"
     "ncclRemoteError|ncclInvalidUsage|ncclInvalidArgument|NCCL communicator was aborted",
     "NCCL failed, so the ranks could not reach each other",
     "run it with NCCL_DEBUG=INFO; check that each rank has a GPU of its own, and that "
     "NCCL_SOCKET_IFNAME names the right network",
     Weight::consequence},
});

}  // namespace

std::span<const Symptom> symptoms() { return kSymptoms; }

const Symptom& symptom_named(std::string_view cause) {
    return *std::ranges::find(kSymptoms, cause, &Symptom::cause);
}

bool shows(std::string_view line, std::string_view signs) {
    return std::ranges::any_of(split(signs, "|"), [&](std::string_view sign) {
        return std::ranges::all_of(split(sign, "*"),
                                   [&](std::string_view part) { return contains(line, part); });
    });
}

}  // namespace berth::checks
