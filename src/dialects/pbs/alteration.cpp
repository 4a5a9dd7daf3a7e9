// From qalter's settings to a change.
#include "base/paths.h"
#include "dialects/common/exports.h"
#include "dialects/common/revision.h"
#include "dialects/pbs/pbs.h"

namespace berth::pbs {
namespace {

// The NAMEs of an option's NAME=VALUE items.
Strings names_in(const Settings& settings, std::string_view option) {
    Strings names;
    settings.each(option, [&](std::string_view list, const Setting&) {
        for (const auto& item : split_quoted_list(list))
            names.push_back(lower(cut(item, '=').before));
    });
    return names;
}

// Outside select=, an amount is for the whole job.
std::optional<Resources> altered(Resources resources, const Resources& fresh, Strings names) {
    std::erase(names, "walltime");
    if (names.empty()) return std::nullopt;

    const auto named = [&](const Strings& any) { return includes(any, names); };
    if (named({"select", "nodes", "procs"})) {
        const Resources before = std::exchange(resources, fresh);
        resources.excluded_hosts = before.excluded_hosts;
        if (named({"select"}) && !named({"place"})) {
            resources.spread = before.spread;
            resources.exclusive = before.exclusive;
        }
        return resources;
    }

    if (named({"place"})) {
        resources.spread = fresh.spread;
        resources.exclusive = fresh.exclusive;
    }
    if (named({"ngpus", "gpus"}))
        set_gpus_per_node(resources, 0, GpuKind(resources.chunks.front().gpu_kind));
    if (named({"mem"})) take_memory(resources, {});
    if (named({"ncpus"})) resources.cpus_are_named = true;
    const int pieces = resources.pieces();
    for (Chunk& chunk : resources.chunks) {
        if (named({"ngpus", "gpus"})) chunk.gpus = divide_up(fresh.gpus(), pieces);
        if (named({"mem"})) chunk.memory = (fresh.memory() + pieces - 1) / pieces;
        if (named({"ncpus"})) chunk.cpus = divide_up(fresh.cpus(), pieces);
    }

    for (const auto& name : names) {
        if (is_among(name, {"place", "ngpus", "gpus", "mem", "ncpus"})) continue;
        fail(Code::unsupported, "the resource " + in_quotes(name) + " cannot be changed by itself",
             "give the whole request, with -l select=");
    }
    return resources;
}

}  // namespace

JobChange job_change(const Settings& settings, const JobView& view, const Origin& origin) {
    const JobSpec& spec = view.spec();
    const JobSpec fresh = fresh_draft(conventions(), settings, origin).spec;
    const Strings attributes = names_in(settings, "W");
    JobChange change{.time_limit = fresh.time_limit,
                     .requeue = fresh.requeue,
                     .resources = altered(asked_of(*view.submission).resources, fresh.resources,
                                          names_in(settings, "l")),
                     .not_before = fresh.not_before};
    if (settings.has("N")) change.name = fresh.name;
    if (settings.last_of({"A", "P"}) != nullptr) change.account = fresh.account;
    if (is_among("depend", attributes)) change.dependency = fresh.dependency;
    if (is_among("max_run_subjobs", attributes)) change.array_limit = fresh.array_limit;
    if (!fresh.precedes.empty())
        fail(Code::unsupported, "a job can be put before another only when it is submitted",
             "give the later job depend=after");
    if (settings.last_of({"m", "M"}) != nullptr) {
        MailSettings& mail = change.mail.emplace(settings.has("m") ? fresh.mail : spec.mail);
        mail.addresses = (settings.has("M") ? fresh : spec).mail.addresses;
    }

    if (settings.last_of({"o", "e", "j"}) == nullptr) return change;
    const auto path = [&](const std::string& typed) {
        return typed.empty() || contains(cut(typed, '/').before, ":")
                   ? typed
                   : resolve_path(origin.folder, typed);
    };
    Streams& streams = change.streams.emplace(
        redirected(spec.streams, path(fresh.streams.output), path(fresh.streams.error)));
    if (settings.has("j")) {
        streams.joined = fresh.streams.joined;
        streams.joined_into_error = fresh.streams.joined_into_error;
    }
    return change;
}

}  // namespace berth::pbs
