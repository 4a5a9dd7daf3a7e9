// The aspects in which the translator compares a request with the one that it reads back from its
// own result. An aspect that differs is a loss, or an adaptation.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/job_spec.h"

namespace berth::translation {

enum class Aspect : std::uint8_t {
    name,
    queue,
    account,
    comment,
    qos,
    reservation,
    nice,

    cpus,
    gpus,
    tasks,
    nodes,
    most_nodes,
    memory,
    all_memory,
    gpu_model,
    gpu_memory,
    gpu_share,
    gpu_slice,
    whole_nodes,
    features,
    node_list,

    time_limit,
    start_time,
    deadline,
    array_size,
    array_limit,
    dependency,
    dependants,
    cancel_on_invalid_dependency,
    hold,
    requeue,
    warning_signal,

    mail_addresses,
    mail_events,
    mail_on_requeue,

    cpu_time_limit,
    other_limits,
    transfers,
    sandbox,
    output_folder,
    pre_command,
    post_command,
    requeue_codes,
    job_group,
};

// The value of an aspect that is only on or off, when it is on.
constexpr std::string_view kYes = "yes";

// What a message calls the aspect: "the time limit".
std::string_view description_of(Aspect aspect);
// The aspect's value in words, such as "2h" or "16G". Empty if the request does not ask for it.
std::string value_of(Aspect aspect, const JobSpec& spec);

// In the order of their descriptions, which is the order of a report.
std::vector<Aspect> differing_aspects(const JobSpec& one, const JobSpec& other);

}  // namespace berth::translation
