// [gpus], [hung], and the `gpus` of [[nodes]].

#include <algorithm>
#include "config/site/parts.h"
#include "config/site/values.h"
#include "model/emulation.h"
#include "model/site_resources.h"

namespace berth {
namespace {

int parse_card_count(std::string_view text) {
    return static_cast<int>(parse_number(text, 0, kMostGpusOnNode));
}

Strings parse_slices(std::string_view text) {
    Strings names = items(lower(text));
    int units = 0;
    for (const std::string& name : names) {
        const auto profile = to_slice_profile(name);
        if (!profile)
            fail(Code::bad_value, in_quotes(name) + " is not a MIG profile",
                 R"(write it like "3g.20gb")");
        units += profile->units;
        if (units > kUnitsInCard) {
            fail(Code::bad_value,
                 formatted("these have more than the {} compute units of a card", kUnitsInCard),
                 "list the slices of one card");
        }
    }
    return names;
}

void read_slices(const Section& section, DeclaredGpus& gpus) {
    gpus.slices = section.read("slices", parse_slices).value_or(Strings{});
    gpus.sliced_cards =
        section.read("sliced", parse_card_count).value_or(gpus.slices.empty() ? 0 : gpus.count);
    if (gpus.sliced_cards > 0 && gpus.slices.empty())
        section.refuse_key("sliced", "sliced cards need slices",
                           R"(add slices = ["3g.20gb", "3g.20gb"])");
    if (gpus.sliced_cards > gpus.count)
        section.refuse_key("sliced", "more cards are sliced than there are",
                           "lower it, or raise count");
    if (gpus.count + (gpus.sliced_cards * (std::ssize(gpus.slices) - 1)) > kMostGpusOnNode) {
        section.refuse_key(
            "slices",
            formatted("the node would have more than {} GPUs and slices", kMostGpusOnNode),
            "declare fewer");
    }
}

// "gpu_share" is free, but PBS scripts have a meaning for the other names with "gpu" listed here.
std::string parse_pbs_resource(std::string_view text) {
    std::string name = lower(parse_name(text));
    const bool is_taken = contains(name, "gpu")
                              ? is_among(name, {"gpu", "gpus", "ngpus", "gpu_mem", "gpu_model",
                                                "gpu_type", "gputype"})
                              : is_built_in_resource(name) || name == kScratch;
    if (is_letter(name.front()) && !is_taken) return name;
    fail(Code::bad_value, in_quotes(text) + " cannot be the resource that asks for a share",
         R"(choose a name that PBS scripts do not use yet, such as "gpu_share")");
}

void read_gpu_keys(const Section& section, Site& site) {
    const auto shards = [](std::string_view text) {
        return static_cast<int>(parse_number(text, 0, 1000));
    };
    site.gpu_sharing = {
        .among =
            section.read("share", choice_of<GpuSharing::Among>({"same_user", "everyone", "nobody"}))
                .value_or(GpuSharing::Among::same_user),
        .shards = section.read("shards", shards).value_or(0),
        .mps = section.flag("mps"),
        .lsf_gmem = section.flag("lsf_gmem"),
        .pbs_resource = section.read("pbs_resource", parse_pbs_resource).value_or("")};
    site.rules.gpu_timeout =
        section.read("timeout", at_least(Seconds{1})).value_or(site.rules.gpu_timeout);

    const std::string& name = site.gpu_sharing.pbs_resource;
    const auto counts_it = [&](const DeclaredNode& node) { return node.counts.contains(name); };
    if (site.licenses.contains(name) || std::ranges::any_of(site.nodes, counts_it)) {
        section.refuse_key("pbs_resource", in_quotes(name) + " is a countable resource already",
                           "rename one of them");
    }
}

void read_hung(const Section& section, Site& site) {
    site.if_hung =
        section.read("action", choice_of<HangAction>({"report", "restart"})).value_or(site.if_hung);
    site.rules.hang_window =
        section.read("window", at_least(Seconds{1})).value_or(site.rules.hang_window);
}

}  // namespace

DeclaredGpus read_node_gpus(const Section& nodes) {
    if (!nodes.get("gpus")->is_table())
        return {.count = nodes.read("gpus", parse_card_count).value_or(0)};

    const Section section(*nodes.get("gpus"), "gpus",
                          {"model", "count", "memory", "capability", "slices", "sliced"});
    section.require("count", "2");
    DeclaredGpus gpus{.model = section.read("model", parse_text).value_or(""),
                      .count = section.read("count", parse_card_count).value_or(0),
                      .memory = section.read("memory", parse_memory).value_or(0),
                      .capability = section.read("capability", parse_capability).value_or(0)};
    read_slices(section, gpus);
    return gpus;
}

void read_gpu_policy(const Section& top, Site& site) {
    if (const auto* node = top.get("gpus"))
        read_gpu_keys(
            {*node, "[gpus]", items("share shards mps lsf_gmem pbs_resource timeout", " ")}, site);
    if (const auto* node = top.get("hung"))
        read_hung({*node, "[hung]", {"action", "window"}}, site);
}

}  // namespace berth
