// The settings of slurm.conf that are for the whole cluster.
#pragma once

#include <set>

#include "client/remote/import.h"
#include "client/remote/slurm_conf.h"

namespace berth::remote::slurm_text {

class ClusterSettings {
public:
    void add(const Assignment& one) { all_.assignments.push_back(one); }
    // The last value given, or nothing. A setting that has been asked for counts as carried.
    std::string take(const std::string& name);
    bool counts_cores();

    // Call it last, since it lists what nobody has taken. A running Slurm has hundreds of settings,
    // so then only those that bear on jobs are listed.
    void carry(Import& import, bool is_written_by_hand);

private:
    void carry_keys(Import& import);
    void carry_hooks(Import& import);
    void carry_scheduling(Import& import);
    std::string weight_keys(Import& import);
    void list_the_rest(Import& import, bool is_written_by_hand) const;

    ConfLine all_;
    std::set<std::string> taken_;
};

}  // namespace berth::remote::slurm_text
