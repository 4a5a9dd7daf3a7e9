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
// The share that a request asks for, in the words that it used: "6G", "0.25", "shard:2" or
// "mps:25". Empty if it asks for none.
std::string asked_share_text(const Resources& resources);

// "matlab:2,ansys@server", in which a count that is left out is 1. Any text is read, since a site
// that has no licences accepts any.
NamedResources licenses_in(std::string_view list);
// The same list as berth's own options and the submit hook give it. Refuses what is not one.
NamedResources parse_amounts(std::string_view list, NamedResource::Scope scope);

// Whether scripts could write the name, which stands between colons and commas there.
bool is_countable_name(std::string_view name);
// Whether some dialect has a meaning of its own for the name, so that no script could ask for it.
bool is_built_in_resource(std::string_view name);
// Of those, the ones by which LSF's rusage[] reserves a host's load, or says for how long.
bool is_load_index(std::string_view name);

// Empty unless the amount is a whole number.
std::optional<std::int64_t> as_count(const NamedResource& resource);
// Empty unless the amount is a size.
std::optional<Mib> as_size(const NamedResource& resource);
// What `factor` such requests come to. An amount that is neither a count nor a size stays as it is.
NamedResource multiplied(NamedResource resource, int factor);

// Whether a refusal or a finding with this code has a countable resource's name as its subject. A
// finding has it in quotes.
bool is_about_countable(Code code);
bool is_license(const NamedResource& resource);
// Whether it is a licence at a site that has one of that name.
bool may_be_license(const NamedResource& resource);
bool is_scratch(const NamedResource& resource);
// Those of the job, and then those of each chunk.
NamedResources all_named(const Resources& resources);
// The nodes' resources that an admitted request counts against, on `hosts` nodes in all.
Counts node_counts_of(const Resources& resources, int hosts);
// "matlab:2,ansys:1".
std::string counts_text(const Counts& counts);
std::string named_text(const NamedResources& named);
// Takes the place of whatever the request has under that name. An amount of 0 only removes.
void set_named(Resources& resources, const NamedResource& resource);

}  // namespace berth
