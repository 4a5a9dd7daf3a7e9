// What a request may ask for only where a site defines it: licences, the nodes' countable
// resources, and shares of a GPU. Dialects read these without knowing the site, so they keep the
// words, and admission settles what the words mean.
#pragma once

#include <string_view>

#include "base/error.h"
#include "model/resources.h"

namespace berth {

using NamedResources = std::vector<NamedResource>;

// "6G", "0.25" or "25%". A whole card is 1000 thousandths.
GpuShare parse_gpu_share(std::string_view text);
// What parse_gpu_share() reads.
std::string gpu_share_text(const GpuShare& share);

// "matlab:2,ansys@server", in which a count that is left out is 1. Any text is read, since a site
// that has no licences accepts any.
NamedResources licenses_in(std::string_view list);

// Empty unless the amount is a whole number.
std::optional<std::int64_t> as_count(const NamedResource& resource);
// Empty unless the amount is a size.
std::optional<Mib> as_size(const NamedResource& resource);
// What `factor` such requests come to. An amount that is neither a count nor a size stays as it is.
NamedResource multiplied(NamedResource resource, int factor);

// Whether a refusal or a finding with this code has a countable resource's name as its subject.
bool is_about_countable(Code code);
bool is_license(const NamedResource& resource);
bool is_scratch(const NamedResource& resource);
// Those of the job, and then those of each chunk.
NamedResources all_named(const Resources& resources);
// Takes the place of whatever the request has under that name. An amount of 0 only removes.
void set_named(Resources& resources, const NamedResource& resource);

}  // namespace berth
