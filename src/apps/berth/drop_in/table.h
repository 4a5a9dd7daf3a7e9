// The schedulers' commands that berth stands in for.
#pragma once

#include <span>
#include <string>

#include "base/text.h"
#include "dialects/options/grammar.h"

namespace berth::cli {

struct DropInCommand {
    const Grammar* grammar;  // which has its name
    int (*run)(const Strings& arguments);
};

// src/CMakeLists.txt makes a link for each.
std::span<const DropInCommand> drop_in_commands();
// For each, which options are honoured, have no effect or are refused. It is Markdown.
std::string compatibility_table();

// Each in a file of its name, or else in slurm_listings.cpp or slurm_accounting.cpp
int sbatch(const Strings& arguments);
int srun(const Strings& arguments);
int salloc(const Strings& arguments);
int sattach(const Strings& arguments);
int sbcast(const Strings& arguments);
int scancel(const Strings& arguments);
int scontrol(const Strings& arguments);
int squeue(const Strings& arguments);
int sinfo(const Strings& arguments);
int sacct(const Strings& arguments);
int sstat(const Strings& arguments);
int sacctmgr(const Strings& arguments);
int sshare(const Strings& arguments);
int sprio(const Strings& arguments);
int sreport(const Strings& arguments);
int seff(const Strings& arguments);

// qsub.cpp, pbs_listings.cpp and pbs_control.cpp
int qsub(const Strings& arguments);
int qstat(const Strings& arguments);
int qselect(const Strings& arguments);
int pbsnodes(const Strings& arguments);
int qdel(const Strings& arguments);
int qhold(const Strings& arguments);
int qrls(const Strings& arguments);
int qrerun(const Strings& arguments);
int qsig(const Strings& arguments);
int qalter(const Strings& arguments);
int qmove(const Strings& arguments);

// bsub.cpp, lsf_listings.cpp and lsf_control.cpp
int bsub(const Strings& arguments);
int bjobs(const Strings& arguments);
int bhist(const Strings& arguments);
int bstat(const Strings& arguments);
int bqueues(const Strings& arguments);
int bhosts(const Strings& arguments);
int nodestat(const Strings& arguments);
int lsid(const Strings& arguments);
int lshosts(const Strings& arguments);
int bparams(const Strings& arguments);
int btop(const Strings& arguments);
int bbot(const Strings& arguments);
int bkill(const Strings& arguments);
int bstop(const Strings& arguments);
int bresume(const Strings& arguments);
int brequeue(const Strings& arguments);
int bmod(const Strings& arguments);
int bswitch(const Strings& arguments);
int bpeek(const Strings& arguments);

// remote_commands.cpp
int pbsdsh(const Strings& arguments);
int pbs_tmrsh(const Strings& arguments);
int blaunch(const Strings& arguments);
int berth_rsh(const Strings& arguments);

}  // namespace berth::cli
