#include "model/site_resources.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"

namespace berth {

GpuShare parse_gpu_share(std::string_view text) {
    const std::string fix = "give a size such as 6G, or a fraction of one card such as 0.25";
    const bool is_percentage = text.ends_with('%');
    const auto number = to_decimal(is_percentage ? text.substr(0, text.size() - 1) : text);
    if (!number) {
        const Mib memory = as_size({.amount = std::string(text)}).value_or(0);
        if (memory > 0) return {.memory = memory};
        fail(Code::bad_value, in_quotes(text) + " is not a share of a GPU", fix);
    }

    const double fraction = is_percentage ? *number / 100 : *number;
    if (fraction > 1) {
        fail(Code::bad_value, in_quotes(text) + " is more than one whole GPU",
             is_percentage ? fix : formatted("for that much memory, write {0}G or {0}M", text));
    }
    if (fraction < 0.001)
        fail(Code::bad_value, in_quotes(text) + " is less than a thousandth of a GPU", fix);
    // Rounded down, so that six shares of 0.1666 fit.
    return {.thousandths = static_cast<int>(std::floor((fraction * 1000) + 1e-6))};
}

std::string asked_share_text(const Resources& resources) {
    const auto size_text = [](Mib size) {
        return size % 1024 == 0 ? formatted("{}G", size / 1024) : formatted("{}M", size);
    };
    if (const auto& phrased = resources.phrasing.share) {
        if (phrased->unit == PhrasedShare::Unit::mib) return size_text(phrased->amount);
        return formatted("{}:{}{}{}", phrased->unit == PhrasedShare::Unit::shards ? "shard" : "mps",
                         phrased->model, phrased->model.empty() ? "" : ":", phrased->amount);
    }

    const std::optional<GpuShare>& share = resources.gpu_share;
    if (!share) return {};
    return share->memory > 0 ? size_text(share->memory)
                             : formatted("{:g}", share->thousandths / 1000.0);
}

NamedResources licenses_in(std::string_view list) {
    const Strings listed = items(list, ",;");
    NamedResources licenses;
    licenses.reserve(listed.size());
    for (const std::string& item : listed) {
        const std::size_t end = item.find_first_of(":=*");
        licenses.push_back({.name = item.substr(0, end),
                            .amount = end == std::string::npos ? "1" : item.substr(end + 1),
                            .scope = NamedResource::Scope::license});
    }
    return licenses;
}

NamedResources parse_amounts(std::string_view list, NamedResource::Scope scope) {
    NamedResources resources = licenses_in(list);
    for (NamedResource& resource : resources) resource.scope = scope;

    const auto is_readable = [](const NamedResource& resource) {
        return is_countable_name(resource.name) &&
               (is_license(resource) ? as_count(resource) : as_size(resource));
    };
    if (!resources.empty() && std::ranges::all_of(resources, is_readable)) return resources;
    fail(Code::bad_value, in_quotes(list) + " is not a list of names and amounts",
         "write it like NAME:2, or NAME:2,OTHER:1");
}

bool is_countable_name(std::string_view name) {
    const auto is_allowed = [](char c) {
        return is_letter(c) || is_digit(c) || contains("-_.@", {&c, 1});
    };
    return !name.empty() && name.size() <= 64 && is_letter(name.front()) &&
           std::ranges::all_of(name, is_allowed);
}

bool is_built_in_resource(std::string_view name) {
    return contains(name, "gpu") || is_load_index(name) ||
           is_among(name,
                    items("cpu ncpus mem pmem vmem pvmem shard mps none select place nodes "
                          "procs walltime cput pcput file nice mpiprocs ompthreads host vnode "
                          "arch feature software",
                          " "));
}

bool is_load_index(std::string_view name) {
    return is_among(name, items("duration decay swp swap r15s r1m r15m ut pg io ls it", " "));
}

std::optional<std::int64_t> as_count(const NamedResource& resource) {
    return to_number(resource.amount);
}

std::optional<Mib> as_size(const NamedResource& resource) {
    try {
        return parse_size(resource.amount, std::min(resource.bare_unit, SizeUnit::pib));
    } catch (const Failure&) {
        return std::nullopt;
    }
}

NamedResource multiplied(NamedResource resource, int factor) {
    if (factor == 1) return resource;
    if (const auto count = as_count(resource)) {
        resource.amount = std::to_string(*count * factor);
    } else if (const auto size = as_size(resource); size && !to_decimal(resource.amount)) {
        resource.amount = formatted("{}MB", *size * factor);
    }
    return resource;
}

bool is_about_countable(Code code) {
    return code == Code::bad_license || code == Code::short_of_scratch ||
           code == Code::bad_resource;
}

bool is_license(const NamedResource& resource) {
    return resource.scope == NamedResource::Scope::license;
}

bool may_be_license(const NamedResource& resource) {
    using Scope = NamedResource::Scope;
    return resource.scope != Scope::host && resource.scope != Scope::task && !is_scratch(resource);
}

bool is_scratch(const NamedResource& resource) {
    return resource.name == kScratch && !is_license(resource);
}

NamedResources all_named(const Resources& resources) {
    NamedResources all = resources.named;
    for (const Chunk& chunk : resources.chunks)
        all.insert(all.end(), chunk.named.begin(), chunk.named.end());
    return all;
}

Counts node_counts_of(const Resources& resources, int hosts) {
    Counts totals;
    for (const auto& [name, amount] : resources.counts_per_host) totals[name] = amount * hosts;
    for (const Chunk& chunk : resources.chunks) {
        for (const auto& [name, amount] : chunk.counts) totals[name] += amount * chunk.count;
    }
    return totals;
}

std::string counts_text(const Counts& counts) {
    Strings parts;
    parts.reserve(counts.size());
    for (const auto& [name, amount] : counts) parts.push_back(formatted("{}:{}", name, amount));
    return join(parts, ",");
}

std::string named_text(const NamedResources& named) {
    Strings parts;
    parts.reserve(named.size());
    for (const NamedResource& one : named)
        parts.push_back(formatted("{}:{}", one.name, one.amount));
    return join(parts, ",");
}

void set_named(Resources& resources, const NamedResource& resource) {
    const std::string name = lower(resource.name);
    // "matlab" also stands for Slurm's "matlab@server".
    const auto is_namesake = [&](const NamedResource& other) {
        return lower(other.name) == name || lower(cut(other.name, '@').before) == name;
    };
    std::erase_if(resources.named, is_namesake);
    for (Chunk& chunk : resources.chunks) std::erase_if(chunk.named, is_namesake);
    if (resource.amount != "0") resources.named.push_back(resource);
}

}  // namespace berth
