// libFuzzer's way in. BERTH_FUZZ names the target; scripts/fuzz runs them all.
#include <cstdint>
#include <map>

#include "os/environment.h"
#include "targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace berth::fuzz;
    static const auto target =
        std::map<std::string, void (*)(std::string_view)>{
            {"directives", directives},
            {"options", options},
            {"shell", shell},
            {"headers", headers},
            {"traces", traces},
            {"sites", sites},
            {"listings", listings},
            {"slurm-conf", slurm_conf},
            {"multi-prog", multi_prog},
            {"pmi", pmi},
            {"logs", logs},
            {"notify-targets", notify_targets},
            {"api-jobs", api_jobs},
            {"shared-files", shared_files},
            {"frames", frames},
            {"requests", requests},
            {"save-request", save_request},
        }
            .at(berth::own_variable("BERTH_FUZZ"));
    may_refuse([&] { target({data, size}); });
    return 0;
}
