// From bmod's settings to a change.
#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "dialects/common/revision.h"
#include "dialects/lsf/lsf.h"

namespace berth::lsf {
namespace {

// Whether bsub could have made these chunks, of slots that each have one CPU and the same GPUs.
bool is_in_slots(const Resources& resources) {
    const Chunk& first = resources.chunks.front();
    return std::ranges::all_of(resources.chunks, [&](const Chunk& chunk) {
        return chunk.tasks > 0 && chunk.cpus == chunk.tasks && chunk.memory == 0 &&
               chunk.host.empty() && chunk.gpus == chunk.tasks * (first.gpus / first.tasks);
    });
}

// The span[] that gives slots this layout.
std::string span_of(const Resources& resources) {
    const int size = resources.chunks.front().tasks;
    if (resources.spread == Spread::scatter && resources.pieces() > 1)
        return formatted("span[ptile={}]", size);
    if (resources.spread != Spread::free || resources.most_hosts == 1) return "span[hosts=1]";
    return formatted("span[block={}:hosts={}]", size, resources.most_hosts);
}

// `fresh` has the new slots, laid out by the new span[] or else by the old one.
void take_slots(Resources& resources, const Resources& fresh) {
    const Chunk old = resources.chunks.front();
    resources.chunks = fresh.chunks;
    resources.spread = fresh.spread;
    resources.most_hosts = fresh.most_hosts;
    for (Chunk& chunk : resources.chunks) {
        chunk.gpus = multiply_counts(chunk.tasks, old.gpus / old.tasks);
        chunk.gpu_kind = old.gpu_kind;
    }
}

// For a job of another shape, whose GPUs and memory stay with its nodes.
void cut_into_slots(Resources& resources, const Resources& fresh, const Settings& settings) {
    NewShape shape{.tasks = fresh.tasks(), .cpus_per_task = 1};
    if (fresh.spread == Spread::scatter) {
        shape.tasks_per_node = fresh.chunks.front().tasks;
    } else if (fresh.most_hosts == 1) {
        shape.nodes = 1;
    } else if (!settings.has("n")) {
        return;
    } else if (resources.spread == Spread::scatter && resources.pieces() > 1) {
        shape.tasks_per_node = resources.chunks.front().tasks;
    }
    reshape(resources, shape);
}

bool has_section(const Settings& settings, std::string_view opening) {
    return contains(lower(join(settings.list("R", " "), " ")), opening);
}

// A new -R replaces only the sections that it has.
std::optional<Resources> modified(Resources resources, const Resources& fresh,
                                  const Settings& settings, bool keeps_slots) {
    if (settings.last_of({"n", "R", "M", "Mn", "gpu", "gpun", "m", "mn", "x", "xn"}) == nullptr)
        return std::nullopt;

    if (!keeps_slots) {
        cut_into_slots(resources, fresh, settings);
    } else if (settings.has("n") || has_section(settings, "span[")) {
        take_slots(resources, fresh);
        resources.cpus_are_named = resources.cpus_are_named || settings.has("n");
    }

    if (settings.last_of({"gpu", "gpun"}) != nullptr || fresh.gpus() > 0)
        take_gpus(resources, fresh);
    if (settings.has("Mn") || fresh.names_memory()) take_memory(resources, fresh);
    if (!fresh.features.empty() || has_section(settings, "select["))
        resources.features = fresh.features;
    if (settings.last_of({"m", "mn"}) != nullptr) resources.candidate_hosts = fresh.candidate_hosts;
    if (settings.last_of({"x", "xn"}) != nullptr) resources.exclusive = settings.has("x");
    return resources;
}

std::optional<MailSettings> modified(MailSettings mail, const MailSettings& fresh,
                                     const Settings& settings) {
    if (settings.last_of({"B", "Bn", "N", "Nn", "u", "un"}) == nullptr) return std::nullopt;

    if (settings.last_of({"B", "Bn"}) != nullptr) mail.on_begin = fresh.on_begin;
    if (settings.last_of({"N", "Nn"}) != nullptr) mail.on_end = fresh.on_end;
    if (settings.last_of({"u", "un"}) != nullptr) mail.addresses = fresh.addresses;
    return mail;
}

}  // namespace

JobChange job_change(const Settings& settings, const JobView& view, const Origin& origin) {
    const JobSpec& spec = view.spec();
    const Resources asked = asked_of(*view.submission).resources;
    Settings options = settings.as_given_to(kBsub);
    // span[ptile=] is read against the number of slots.
    if (!options.has("n")) options.add("n", std::to_string(asked.cpus()));
    const bool keeps_slots = spec.dialect == Dialect::lsf && is_in_slots(asked);
    if (keeps_slots && !has_section(settings, "span[")) options.add("R", span_of(asked));
    const JobSpec fresh = fresh_draft(conventions(), options, origin).spec;
    const auto given = [&](std::initializer_list<std::string_view> names) {
        return settings.last_of(names) != nullptr;
    };

    JobChange change{.requeue = fresh.requeue,
                     .mail = modified(spec.mail, fresh.mail, settings),
                     .resources = modified(asked, fresh.resources, settings, keeps_slots)};
    if (const auto name = settings.text("J"); name && name->starts_with('%')) {
        change.array_limit = parse_count(name->substr(1));
    } else if (name) {
        change.name = fresh.name;
    }
    if (given({"Jd", "Jdn"})) change.comment = fresh.comment;
    if (given({"q"})) change.queue = fresh.queue;
    if (given({"P", "Pn"})) change.account = fresh.account;
    if (given({"W", "Wn"})) change.time_limit = fresh.time_limit.value_or(Seconds{0});
    if (given({"w", "wn"})) change.dependency = fresh.dependency;
    if (given({"b", "bn"})) change.not_before = fresh.not_before.value_or(origin.now);

    if (!given({"o", "oo", "e", "eo"})) return change;
    const auto path = [&](const std::string& typed) {
        return typed.empty() ? typed : resolve_path(spec.program.folder, typed);
    };
    Streams& streams = change.streams.emplace(
        redirected(spec.streams, path(fresh.streams.output), path(fresh.streams.error)));
    if (given({"o", "oo"})) streams.append_output = fresh.streams.append_output;
    if (given({"e", "eo"})) streams.append_error = fresh.streams.append_error;
    return change;
}

}  // namespace berth::lsf
