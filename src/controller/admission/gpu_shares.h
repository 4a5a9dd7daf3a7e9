// Settles how much of each GPU a request gets.
#pragma once

#include "model/finding.h"
#include "model/job_spec.h"
#include "model/site.h"

namespace berth::admission {

// Turns a dialect's words for a share into Resources::gpu_share, where the site has turned those
// words on, and its words for a MIG slice into a GPU model, where some node has slices.
void settle_gpu_words(JobSpec& spec, const Site& site, const std::vector<Node>& nodes,
                      Findings& findings);

// Refuses a share that no card of the queue could hold. If all the queue's jobs share GPUs, the GPU
// memory that a job asks for becomes its share.
void fit_share_to(const Queue& queue, Resources& resources, const std::vector<Node>& nodes);

// The part of a whole card that a job with this share has on this GPU, from 0 to 1. A share that is
// no limit counts as all of the GPU.
double part_of_card(const Gpu& gpu, const std::optional<GpuShare>& share);
// The largest such part among the GPUs of the queue that the request may get.
double largest_part_of_card(const Resources& resources, const Queue& queue,
                            const std::vector<Node>& nodes);
// False for a share that is all of a card.
bool asks_for_part_of_card(const Resources& resources);

}  // namespace berth::admission
