// Reading what Slurm's commands print.
#pragma once

#include "client/remote/driver.h"
#include "client/remote/slurm_settings.h"

namespace berth::remote::slurm_text {

// slurm_jobs.cpp. Each field ends in `delimiter`, which no job's name can hold.
Strings queue_command(const JobQuery& query, const std::string& delimiter);
std::vector<JobView> queued_jobs(std::string_view listing, std::string_view delimiter);
// Slurm has kept a job's command line since 21.08.
Strings accounting_command(const JobQuery& query, Instant since, const std::string& delimiter,
                           bool with_command);
std::vector<JobView> accounted_jobs(std::string_view listing, std::string_view delimiter,
                                    bool with_command);
std::vector<Record> records_in(std::string_view listing, std::string_view delimiter,
                               const Strings& fields);
// Fails if what `command` has printed is no such listing, or ends within a record.
std::vector<Record> whole_records_in(std::string_view command, std::string_view listing,
                                     std::string_view delimiter, const Strings& fields);
// From "gpu:a100:2(S:0-1),shard:8" or "gres:gpu:2". With several models, the first stands for all.
DeclaredGpus gpus_in_gres(std::string_view gres);

// slurm_import.cpp
// Lines of "Key=Value ...", as slurm.conf has them and as scontrol prints nodes and partitions.
Import import_settings(std::string_view text, bool is_written_by_hand);

// slurm_partitions.cpp. With no `nodes`, the queue has all.
void add_partition(const ConfLine& partition, Strings nodes, ClusterSettings& cluster,
                   Import& import);
void add_billing(const std::vector<ConfLine>& partitions, Import& import);

// slurm_accounts.cpp, from sacctmgr's lines with these columns.
constexpr std::string_view kQosColumns =
    "name,priority,preempt,usagefactor,maxwall,maxtres,maxjobspu,maxtrespu,maxjobspa,maxtrespa,"
    "grpjobs,grptres,maxsubmitpu,maxsubmitpa,grpsubmit,grptresmins,grpwall,maxtrespernode,mintres";
constexpr std::string_view kAssociationColumns =
    "account,user,parentname,partition,share,qos,maxwall,maxtres,maxjobs,maxsubmit,grpjobs,grptres,"
    "grptresmins";
void add_qos(std::string_view listing, Import& import);
void add_accounts(std::string_view listing, Import& import);

}  // namespace berth::remote::slurm_text
