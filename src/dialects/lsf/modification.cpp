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

// Whether the option, or the option that clears it, was given.
bool is_named(const Settings& settings, std::string_view option) {
    const std::string clearing = formatted("{}n", option);
    return settings.has_if_known(option) || settings.has_if_known(clearing);
}

// For a job whose labels no longer tell how it was asked for. The layout of its slots is worked out
// from the request itself.
void reshape_by_guess(Resources& resources, Dialect dialect, const Settings& settings,
                      const Origin& origin) {
    Settings options = settings.as_given_to(kBsub);
    // span[ptile=] is read against the number of slots.
    if (!is_named(settings, "n")) options.add("n", std::to_string(resources.cpus()));
    const bool keeps_slots = dialect == Dialect::lsf && is_in_slots(resources);
    const bool has_span = has_section(settings, "span[") || settings.has("Rn");
    if (keeps_slots && !has_span) options.add("R", span_of(resources));
    const Resources fresh = fresh_draft(conventions(), options, origin).spec.resources;

    if (!keeps_slots) {
        cut_into_slots(resources, fresh, settings);
    } else if (is_named(settings, "n") || has_span) {
        take_slots(resources, fresh);
        if (is_named(settings, "n")) resources.cpus_are_named = settings.has("n");
    }
    if (fresh.gpus() > 0) take_gpus(resources, fresh);
    if (settings.has("Rn")) resources.named.clear();
    for (const NamedResource& named : fresh.named) set_named(resources, named);
    if (fresh.names_memory() || settings.has("Rn")) take_memory(resources, fresh);
    if (!fresh.features.empty() || has_section(settings, "select[") || settings.has("Rn"))
        resources.features = fresh.features;
}

// What bsub makes of the options that the labels hold.
Resources resources_from(const Labels& labels, const Origin& origin) {
    Settings options(kBsub);
    for (const std::string_view option : kResourceLabels) {
        const auto label = labels.find(formatted("-{}", option));
        if (label != labels.end()) options.add(option, label->second);
    }
    return fresh_draft(conventions(), options, origin).spec.resources;
}

// A new -R replaces only the sections that it has.
Labels relabelled(Labels labels, const Labels& fresh, const Settings& settings) {
    const std::string requirements = settings.has("Rn") ? "" : variable(labels, "-R");
    const auto replace = [&](std::string_view option) {
        if (!is_named(settings, option)) return;
        const std::string key = formatted("-{}", option);
        labels.erase(key);
        if (fresh.contains(key)) labels[key] = fresh.at(key);
    };
    std::ranges::for_each(kResourceLabels, replace);
    std::ranges::for_each(kOtherLabels, replace);
    if (settings.has("R")) labels["-R"] = merged_requirements(requirements, variable(fresh, "-R"));
    return labels;
}

std::optional<Resources> modified(const JobView& view, const Labels& labels, const Resources& fresh,
                                  const Settings& settings, const Origin& origin) {
    if (std::ranges::none_of(kResourceLabels,
                             [&](std::string_view option) { return is_named(settings, option); }))
        return std::nullopt;

    const JobSpec& spec = view.spec();
    Resources resources = asked_of(*view.submission).resources;
    if (spec.dialect == Dialect::lsf &&
        is_same_request(resources_from(spec.labels, origin), resources)) {
        resources = resources_from(labels, origin);
    } else {
        reshape_by_guess(resources, spec.dialect, settings, origin);
    }

    // These win over what the job's rusage[] has asked for.
    if (is_named(settings, "gpu") && (fresh.gpus() == 0 || resources.gpus() == 0))
        take_gpus(resources, fresh);
    if (is_named(settings, "M") && !has_section(settings, "rusage[")) take_memory(resources, fresh);
    if (is_named(settings, "m")) resources.candidate_hosts = fresh.candidate_hosts;
    if (is_named(settings, "x")) resources.exclusive = settings.has("x");
    return resources;
}

std::optional<Limits> modified(Limits limits, const Limits& fresh, const Settings& settings) {
    bool is_changed = false;
    const auto take = [&](std::string_view option, auto& field, const auto& value) {
        if (!is_named(settings, option)) return;
        field = value;
        is_changed = true;
    };
    ProcessLimits& each = limits.each_process;
    take("c", limits.cpu_time, fresh.cpu_time);
    take("c", each.cpu_seconds, fresh.each_process.cpu_seconds);
    take("C", each.core_bytes, fresh.each_process.core_bytes);
    take("D", each.data_bytes, fresh.each_process.data_bytes);
    take("F", each.file_bytes, fresh.each_process.file_bytes);
    take("S", each.stack_bytes, fresh.each_process.stack_bytes);
    take("v", limits.virtual_memory, fresh.virtual_memory);
    take("p", limits.processes, fresh.processes);
    take("T", limits.threads, fresh.threads);
    return is_changed ? std::optional(limits) : std::nullopt;
}

std::optional<Staging> modified(Staging staging, const Staging& fresh, const Settings& settings) {
    if (settings.last_of({"E", "En", "Ep", "Epn", "f", "fn", "outdir", "outdirn"}) == nullptr)
        return std::nullopt;

    if (is_named(settings, "E")) staging.pre_command = fresh.pre_command;
    if (is_named(settings, "Ep")) staging.post_command = fresh.post_command;
    if (is_named(settings, "outdir")) staging.output_folder = fresh.output_folder;
    if (is_named(settings, "f")) {
        staging.transfers = fresh.transfers;
        staging.removes_copies = false;
    }
    return staging;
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
    const JobSpec fresh = fresh_draft(conventions(), settings.as_given_to(kBsub), origin).spec;
    const Labels labels = relabelled(spec.labels, fresh.labels, settings);
    const auto given = [&](std::initializer_list<std::string_view> names) {
        return settings.last_of(names) != nullptr;
    };

    JobChange change{.requeue = fresh.requeue,
                     .mail = modified(spec.mail, fresh.mail, settings),
                     .resources = modified(view, labels, fresh.resources, settings, origin),
                     .limits = modified(spec.limits, fresh.limits, settings),
                     .staging = modified(spec.staging, fresh.staging, settings)};
    if (labels != spec.labels) change.labels = labels;
    if (given({"Q", "Qn"})) change.requeue_codes = fresh.requeue_codes;
    if (const auto name = settings.text("J"); name && name->starts_with('%')) {
        change.array_limit = parse_count(name->substr(1));
    } else if (name) {
        change.name = fresh.name;
    }
    if (given({"Jd", "Jdn"})) change.comment = fresh.comment;
    if (given({"q"})) change.queue = fresh.queue;
    if (given({"P", "Pn"})) change.account = fresh.account;
    if (given({"W", "Wn"})) change.time_limit = fresh.time_limit.value_or(kDefaultTimeLimit);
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
