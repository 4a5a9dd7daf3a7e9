// A rendezvous on a fixed port, which hangs if anything else on the node has it.
#include <algorithm>

#include "base/format.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"

namespace berth::checks {
namespace {

// Whether the script computes MASTER_PORT, as a loop that counts up to a free port does.
bool computes_port(const Inspection& job) {
    return std::ranges::any_of(job.text.commands, [](const ShellCommand& command) {
        return std::ranges::any_of(command.words, [&](const std::string& word) {
            if (assigned_name(word) == "MASTER_PORT")
                return word.find_first_of("$`") != std::string::npos;
            return (word.starts_with("((") || is_listed(command.words[0], " let read ")) &&
                   contains(word, "MASTER_PORT");
        });
    });
}

}  // namespace

void check_ports(Inspection& job, const Invocation& call) {
    if (call.source->conditional || call.is({"echo", "printf"})) return;
    // A launcher's operand may be a whole command line.
    const Strings words = items(join(call.words, " "), " \n\t\"';");
    Strings ports = option_values(words, {"--master_port", "--master-port", "--main_process_port",
                                          "--nccl-port", "MASTER_PORT"});

    const std::string assigned = variable(call.assigned, "MASTER_PORT");
    if (all_digits(assigned) && !call.words.empty()) {
        ports.push_back(assigned);
    } else if (all_digits(assigned) && !job.has_seen("assigned port")) {
        job.mark_seen("assigned port");
        if (!computes_port(job)) ports.push_back(assigned);
    }
    for (const auto& address :
         option_values(words, {"--rdzv_endpoint", "--rdzv-endpoint", "--dist-init-addr",
                               "--dist-url", "--dist_url"})) {
        if (contains(address, ":")) ports.push_back(address.substr(address.rfind(':') + 1));
    }

    for (const auto& port : ports) {
        if (!all_digits(port) || port == "0") continue;
        job.warn_once(
            "port " + port, RuleId::fixed_port, call.source->line,
            formatted("the job hangs or fails if port {} is taken on its first node", port),
            "use $MASTER_PORT as berth sets it: a free port that no other job has");
    }
}

}  // namespace berth::checks
