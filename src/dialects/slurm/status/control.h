// scontrol.
#pragma once

#include <string>
#include <vector>

#include "dialects/common/dialect.h"
#include "dialects/common/listings.h"
#include "dialects/options/parser.h"
#include "dialects/slurm/status/job_steps.h"

namespace berth::slurm {

// control.cpp
extern const Grammar kScontrol;
Refusal control_refusal(std::string_view command, const Error& error);
// What scontrol prints when it cannot apply `verb`, or an update, to one job.
std::string job_complaint(const Error& error, std::optional<Verb> verb);

// The KEY=VALUE words of `scontrol update`, with the keys in lower case.
using Assignments = std::vector<std::pair<std::string, std::string>>;
Assignments parse_assignments(std::span<const std::string> words);
JobChange job_change(const Assignments& assignments, const JobView& view, const Origin& origin);
AdminRequest node_or_queue_change(const Assignments& assignments);
// From the words after `scontrol reboot`.
AdminRequest reboot_request(const Strings& words);

// show.cpp
struct ShowStyle {
    bool is_one_line = false;
    bool is_detailed = false;
};
std::string show_job(const JobView& view, const Viewpoint& from, ShowStyle style);
std::string show_step(const JobView& view, const ListedStep& step, const Viewpoint& from,
                      ShowStyle style);
std::string show_node(const NodeView& view, ShowStyle style);
std::string show_partition(const Queue& queue, const ClusterView& cluster, ShowStyle style);
// Every licence if `name` is empty.
std::string show_licenses(const ClusterView& cluster, const std::string& name, ShowStyle style);
std::string show_config(const ClusterView& cluster);
// What `scontrol ping` prints.
std::string ping_text(const ClusterView& cluster);

}  // namespace berth::slurm
