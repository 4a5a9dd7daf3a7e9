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

std::string gpu_share_text(const GpuShare& share) {
    if (share.memory == 0) return formatted("{:g}", share.thousandths / 1000.0);
    return share.memory % 1024 == 0 ? formatted("{}G", share.memory / 1024)
                                    : formatted("{}M", share.memory);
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

bool is_scratch(const NamedResource& resource) {
    return resource.name == kScratch && !is_license(resource);
}

NamedResources all_named(const Resources& resources) {
    NamedResources all = resources.named;
    for (const Chunk& chunk : resources.chunks)
        all.insert(all.end(), chunk.named.begin(), chunk.named.end());
    return all;
}

void set_named(Resources& resources, const NamedResource& resource) {
    const std::string name = lower(resource.name);
    const auto is_namesake = [&](const NamedResource& other) { return lower(other.name) == name; };
    std::erase_if(resources.named, is_namesake);
    for (Chunk& chunk : resources.chunks) std::erase_if(chunk.named, is_namesake);
    if (resource.amount != "0") resources.named.push_back(resource);
}

}  // namespace berth
