// A job in Slurm's words, for squeue, sacct and scontrol.
#pragma once

#include <string>
#include <string_view>

#include "dialects/common/listings.h"
#include "model/job.h"

namespace berth::slurm {

struct StateName {
    std::string_view name;
    std::string_view code;
};
StateName state_name(const Job& job);
// The full names, from names or codes in any case, or "all". Refuses what Slurm does not know.
Strings parse_states(const Strings& words);

// "12", "12_3" or "12_[4-9%2]".
std::string job_id(const JobView& view);
std::string task_ids(const JobView& view);
std::string reason(const JobView& view);
// Scripts read this to find their own file, so it is a path or "(null)", and never a command.
std::string script_path(const JobSpec& spec);
std::string dependency_text(const JobView& view);
std::int64_t priority(const JobView& view);
std::string qos_of(const JobSpec& spec);

// "8G", or "1000M" where that is not whole or `convert` is off.
std::string size_text(Mib size, bool convert = true);
int least_cpus(const Resources& resources);
// The memory for each CPU if that is how it was asked for, and otherwise for each node.
Mib least_memory(const JobView& view);
// The scratch space on each node, where the site counts it.
Mib least_scratch(const JobView& view);
// "gres:gpu:1,gres:fpga:2"; empty if there is none.
std::string gres_per_node(const JobView& view);
// ",gres/fpga=2,gres/gpu=1", for so many of the request's GPUs and nodes.
std::string gres_as_tres(const Resources& resources, int gpus, int nodes);
// ",TYPE/NAME=N" for each count that is not 0.
std::string tres_items(std::string_view type, const Counts& counts);
// "cpu=4,mem=8G,node=1,billing=4,gres/gpu=1".
std::string tres_text(const JobView& view);
std::string required_nodes(const Resources& resources);

// "00:00:04" or "1-02:00:00".
std::string format_padded(Seconds duration);
// In the format that SLURM_TIME_FORMAT names.
std::string time_text(Instant at, const Viewpoint& from);
std::string time_or(std::optional<Instant> at, std::string_view otherwise, const Viewpoint& from);
// The later of when the job was submitted and when it asked to start.
Instant eligible_at(const JobView& view);
// When the job started, or when it is forecast to.
std::optional<Instant> start_of(const JobView& view);
// When the job ended, or when its time limit will end it.
std::optional<Instant> end_of(const JobView& view);
// "1:0", or "0:9" for a signal.
std::string exit_text(ExitStatus status);
Strings mail_types(const MailSettings& mail);
std::string or_null(const std::string& text);

}  // namespace berth::slurm
