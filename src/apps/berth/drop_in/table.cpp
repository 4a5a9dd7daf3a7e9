#include "apps/berth/drop_in/table.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "dialects/common/remote.h"
#include "dialects/lsf/lsf.h"
#include "dialects/pbs/pbs.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/control.h"
#include "dialects/slurm/status/queue.h"
#include "dialects/slurm/step.h"

namespace berth::cli {
namespace {

// An alias stands with the option that it names.
std::string options_with(const Grammar& grammar, Support support) {
    Strings names;
    grammar.each_option([&](const Option& option) {
        const Option& meant = *grammar.find(option.name);
        if (support == Support::refused ? meant.is_refused() : meant.support == support)
            names.push_back(grammar.spelling(option));
    });
    std::ranges::sort(names, {},
                      [](const std::string& name) { return std::pair(lower(name), name); });
    return names.empty() ? "" : "`" + join(names, "` `") + "`";
}

}  // namespace

std::span<const DropInCommand> drop_in_commands() {
    static const auto kTable = std::to_array<DropInCommand>({
        {&slurm::kSbatch, sbatch},
        {&slurm::kSrun, srun},
        {&slurm::kSalloc, salloc},
        {&slurm::kSattach, sattach},
        {&slurm::kSbcast, sbcast},
        {&slurm::kSqueue, squeue},
        {&slurm::kScancel, scancel},
        {&slurm::kScontrol, scontrol},
        {&slurm::kSinfo, sinfo},
        {&slurm::kSacct, sacct},
        {&slurm::kSstat, sstat},
        {&slurm::kSacctmgr, sacctmgr},
        {&slurm::kSshare, sshare},
        {&slurm::kSprio, sprio},
        {&slurm::kSreport, sreport},
        {&slurm::kSeff, seff},

        {&pbs::kQsub, qsub},
        {&pbs::kQstat, qstat},
        {&pbs::kQselect, qselect},
        {&pbs::kQdel, qdel},
        {&pbs::kQhold, qhold},
        {&pbs::kQrls, qrls},
        {&pbs::kQrerun, qrerun},
        {&pbs::kQsig, qsig},
        {&pbs::kQalter, qalter},
        {&pbs::kQmove, qmove},
        {&pbs::kPbsnodes, pbsnodes},
        {&pbs::kPbsdsh, pbsdsh},
        {&pbs::tmrsh_grammar(), pbs_tmrsh},

        {&lsf::kBsub, bsub},
        {&lsf::kBjobs, bjobs},
        {&lsf::kBhist, bhist},
        {&lsf::kBpeek, bpeek},
        {&lsf::kBkill, bkill},
        {&lsf::kBstop, bstop},
        {&lsf::kBresume, bresume},
        {&lsf::kBrequeue, brequeue},
        {&lsf::kBmod, bmod},
        {&lsf::kBswitch, bswitch},
        {&lsf::kBqueues, bqueues},
        {&lsf::kBhosts, bhosts},
        {&lsf::kLsid, lsid},
        {&lsf::kLshosts, lshosts},
        {&lsf::kBparams, bparams},
        {&lsf::kBtop, btop},
        {&lsf::kBbot, bbot},
        {&lsf::kBstat, bstat},
        {&lsf::kNodestat, nodestat},
        {&lsf::kBlaunch, blaunch},

        {&remote_shell_grammar(), berth_rsh},
    });
    return kTable;
}

std::string compatibility_table() {
    std::string text =
        "| Command | Honoured | Accepted without effect | Refused |\n|---|---|---|---|\n";
    for (const auto& [grammar, run] : drop_in_commands()) {
        text += formatted("| `{}` | {} | {} | {} |\n", grammar->command,
                          options_with(*grammar, Support::honoured),
                          options_with(*grammar, Support::no_effect),
                          options_with(*grammar, Support::refused));
    }
    return text;
}

}  // namespace berth::cli
