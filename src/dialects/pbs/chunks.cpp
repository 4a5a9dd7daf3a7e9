// The two ways of listing chunks: select=, and the older nodes=.
#include "base/format.h"
#include "dialects/pbs/pbs.h"

namespace berth::pbs {
namespace {

void add_feature(std::string_view name, Resources& resources) {
    resources.features.operands.push_back(Expression<std::string>::of(std::string(name)));
}

// A resource that chunks do not have. A true boolean may be a node feature.
void set_other(std::string_view name, std::string_view value, Chunk& chunk, Place place,
               Draft& draft) {
    if (name == "walltime" || name == "place" || name == "cput") {
        fail({.code = Code::bad_value,
              .message = formatted("{} is for the whole job, not for a chunk", name),
              .fix = formatted("put a comma before {}, not a colon", name),
              .cause = Code::conflict});
    }
    if (lower(value) == "true") {
        add_feature(name, draft.spec.resources);
        return;
    }
    if (!set_limit(name, value, draft.spec.limits))
        read_other_resource(name, value, &chunk, place, draft);
}

// The job's limit is the sum of its chunks'.
void add_virtual_memory(Mib amount, Limits& limits) {
    constexpr Mib kMost = Mib{1} << 40U;
    limits.virtual_memory = std::min(limits.virtual_memory + amount, kMost);
    if (limits.virtual_memory > 0)
        limits.each_process.address_space_bytes = limits.virtual_memory * 1024 * 1024;
}

void set_in_chunk(std::string_view name, std::string_view value, Chunk& chunk, Phrasing& phrasing,
                  Place place, Draft& draft) {
    try {
        if (name == "vmem") {
            add_virtual_memory(chunk.count * parse_size(value, SizeUnit::bytes), draft.spec.limits);
        } else if (!set_chunk_resource(name, value, chunk, phrasing)) {
            set_other(name, value, chunk, place, draft);
        }
    } catch (const Failure& failure) {
        failure.error().subject = formatted("select.{}", name);
        throw;
    }
}

Chunk parse_chunk(std::string_view text, Place place, Draft& draft) {
    Chunk chunk{.tasks = -1};
    Phrasing phrasing;
    bool first = true;
    for (const auto part : split(text, ":")) {
        const auto [name, value, has_value] = cut(part, '=');
        const bool is_count = first && !has_value;
        first = false;
        if (is_count) {
            chunk.count = parse_positive(part);
        } else if (!has_value) {
            fail(Code::bad_value, in_quotes(part) + " is not NAME=VALUE",
                 "write it like select=1:ncpus=4:mem=8gb");
        } else {
            set_in_chunk(name, value, chunk, phrasing, place, draft);
        }
    }

    if (chunk.tasks < 0) chunk.tasks = chunk.cpus > 0 ? 1 : 0;
    if (draft.spec.resources.chunks.empty()) draft.spec.resources.phrasing = phrasing;
    return chunk;
}

Chunk parse_node(std::string_view text, Place place, Draft& draft) {
    const auto [head, properties, has_properties] = cut(text, ':');
    const bool named = !head.empty() && is_letter(head.front());
    Chunk chunk{.count = named ? 1 : parse_positive(head), .host = std::string(named ? head : "")};
    for (const auto& part : items(properties, ":")) {
        const auto [name, value, has_value] = cut(part, '=');
        if (!has_value) {
            add_feature(name, draft.spec.resources);
        } else if (name == "ppn") {
            chunk.tasks = parse_positive(value);
        } else {
            set_in_chunk(name, value, chunk, draft.spec.resources.phrasing, place, draft);
        }
    }
    // Here ncpus counts for each process.
    chunk.cpus = multiply_counts(chunk.cpus, chunk.tasks);
    return chunk;
}

void check_site_resource_name(std::string_view name) {
    if (name.empty() || !is_letter(name.front())) {
        fail(Code::bad_value, in_quotes(name) + " is not a resource's name",
             "write it like walltime=1:00:00");
    }
    for (const auto& [slip, meant] : {std::pair("memory", "mem"), {"time", "walltime"}}) {
        if (name != slip) continue;
        fail(Code::bad_value, "there is no resource " + in_quotes(name),
             formatted("did you mean '{}'?", meant));
    }
    if (name == "ppn")
        fail(Code::bad_value,
             "ppn belongs inside nodes=", "write nodes=1:ppn=4, or select=1:ncpus=4");
    refuse_misspelt_resource(name, {"walltime", "select", "place", "nodes", "ncpus", "ngpus", "mem",
                                    "mpiprocs", "ompthreads"});
}

}  // namespace

bool set_chunk_resource(std::string_view name, std::string_view value, Chunk& chunk,
                        Phrasing& phrasing) {
    if (name == "ncpus") {
        chunk.cpus = parse_count(value);
    } else if (name == "ngpus" || name == "gpus" || (name == "gpu" && all_digits(value))) {
        chunk.gpus = parse_count(value);
    } else if (name == "gres" && cut(value, ':').before == "gpu") {
        chunk.gpus = value == "gpu" ? 1 : parse_count(value.substr(value.rfind(':') + 1));
    } else if (name == "mem") {
        chunk.memory = parse_size(value, SizeUnit::bytes);
    } else if (name == "mpiprocs") {
        chunk.tasks = parse_count(value);
    } else if (name == "ompthreads") {
        phrasing.threads = parse_positive(value);
    } else if (name == "host" || name == "vnode") {
        chunk.host = value;
    } else if (name == "gpu_mem") {
        chunk.gpu_kind.least_memory = parse_size(value, SizeUnit::bytes);
    } else if (is_among(name, {"gpu_model", "gpu_type", "gputype", "accelerator_model"})) {
        chunk.gpu_kind.model = lower(value) == "any" ? "" : value;
    } else {
        return false;
    }
    return true;
}

void read_other_resource(std::string_view name, std::string_view value, Chunk* chunk, Place place,
                         Draft& draft) {
    if (name == "arch") {
        // PBS's name for the operating system, which some sites use for the kind of CPU.
        if (!lower(value).starts_with("linux")) add_feature(value, draft.spec.resources);
        return;
    }
    if (is_among(name, {"software", "soft_walltime"})) {
        draft.note_no_effect(formatted("the resource '{}'", name), place);
        return;
    }

    try {
        check_site_resource_name(name);
    } catch (const Failure& failure) {
        failure.error().cause = Code::unknown_feature;
        throw;
    }
    draft.name_resource(
        chunk == nullptr ? draft.spec.resources.named : chunk->named,
        {.name = std::string(name),
         .amount = std::string(value),
         .scope = chunk == nullptr ? NamedResource::Scope::job : NamedResource::Scope::host,
         .bare_unit = SizeUnit::bytes},
        place);
}

void read_select(std::string_view text, Place place, Draft& draft) {
    for (const auto part : split(text, "+")) {
        Chunk chunk = parse_chunk(part, place, draft);
        draft.spec.resources.chunks.push_back(std::move(chunk));
    }
}

void read_node_spec(std::string_view text, Place place, Draft& draft) {
    Resources& resources = draft.spec.resources;
    const auto [nodes, sharing, has_sharing] = cut(text, '#');
    for (const auto part : split(nodes, "+")) {
        Chunk chunk = parse_node(part, place, draft);
        resources.chunks.push_back(std::move(chunk));
    }
    resources.spread = Spread::scatter;
    resources.exclusive = sharing == "excl";
}

}  // namespace berth::pbs
