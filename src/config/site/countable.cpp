// [licenses], and the `resources` of [[nodes]].

#include <algorithm>

#include "config/site/parts.h"
#include "config/site/values.h"
#include "model/site_resources.h"

namespace berth {
namespace {

// Some dialects ignore the case of these names.
std::string countable_name(const Section& section, const std::string& key, const Counts& earlier) {
    if (!is_countable_name(key)) {
        section.refuse_key(key, in_quotes(key) + " cannot be a name",
                           "start with a letter, and use up to 64 letters, digits and - _ . @");
    }

    std::string name = lower(key);
    if (is_built_in_resource(name)) {
        section.refuse_key(key, in_quotes(key) + " means something else in job scripts",
                           "choose another name; CPUs, memory and GPUs have keys of their own");
    }
    if (earlier.contains(name))
        section.refuse_key(key, in_quotes(key) + " is declared twice", "remove one of them");
    return name;
}

void check_kind(const Section& section, const std::string& key, bool is_size, const Site& site) {
    const std::string name = lower(key);
    if (site.licenses.contains(name))
        section.refuse_key(key, in_quotes(key) + " is a licence already", "rename one of them");
    if (name == kScratch && !is_size)
        section.refuse_key(key, "tmp is a size, and has no unit", R"(write it like "500G")");

    const auto has_it = [&](const DeclaredNode& node) { return node.counts.contains(name); };
    if (std::ranges::any_of(site.nodes, has_it) && is_among(name, site.sized_counts) != is_size) {
        section.refuse_key(key, in_quotes(key) + " is a size on some nodes, and a count on others",
                           "give it a unit on all of them, or on none");
    }
}

}  // namespace

void read_licenses(const Section& top, Site& site) {
    const toml::node* table = top.get("licenses");
    if (table == nullptr) return;

    const Section section(*table, "[licenses]", keys_of(*table));
    for (const std::string& key : keys_of(*table)) {
        if (section.get(key)->is_table()) {
            section.refuse_key(key, in_quotes(key) + " is a table, and not a count",
                               R"(put a name that has dots in quotes: "ansys@lm.example" = 4)");
        }
        if (lower(key) == kScratch)
            section.refuse_key(key, "tmp is a node's scratch space", "rename the licence");
        const std::string name = countable_name(section, key, site.licenses);
        site.licenses[name] = section.read(key, parse_count).value_or(0);
    }
}

Counts read_node_resources(const Section& nodes, Site& site) {
    const toml::node* table = nodes.get("resources");
    if (table == nullptr) return {};

    const Section section(*table, "resources", keys_of(*table));
    Counts counts;
    for (const std::string& key : keys_of(*table)) {
        const std::string name = countable_name(section, key, counts);
        const std::string text = section.read(key, parse_text).value_or("");
        const bool is_size = std::ranges::any_of(text, is_letter);
        check_kind(section, key, is_size, site);

        counts[name] = is_size ? section.read(key, parse_memory).value_or(0)
                               : section.read(key, parse_count).value_or(0);
        if (is_size && !is_among(name, site.sized_counts)) site.sized_counts.push_back(name);
    }
    return counts;
}

}  // namespace berth
