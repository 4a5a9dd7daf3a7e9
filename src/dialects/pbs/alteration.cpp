// From qalter's settings to a change.
#include <algorithm>
#include "base/format.h"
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

bool is_limit(std::string_view name) {
    return is_among(name, {"cput", "pcput", "vmem", "pvmem", "file", "nice"});
}

// Only the site knows its resources, and one that it lacks would be passed over with a finding that
// qalter does not show. So this takes only a resource that the job has already.
bool take_site_resource(Resources& resources, const Resources& fresh, const std::string& name) {
    const auto has_name = [&](const NamedResource& resource) {
        return lower(resource.name) == name;
    };
    const auto wanted = std::ranges::find_if(fresh.named, has_name);
    if (wanted == fresh.named.end() || std::ranges::none_of(all_named(resources), has_name))
        return false;
    set_named(resources, *wanted);
    return true;
}

[[noreturn]] void refuse_to_alter(const std::string& name) {
    if (is_among(name, {"mpiprocs", "ompthreads", "host", "vnode", "pmem", "feature", "arch"}) ||
        name.starts_with("gpu")) {
        fail(Code::unsupported, "the resource " + in_quotes(name) + " cannot be changed by itself",
             "give the whole request, with -l select=");
    }
    fail({.code = Code::bad_value,
          .message = "there is no resource " + in_quotes(name) + " to change",
          .fix = "change walltime, select, place, ncpus, ngpus, mem, cput, vmem or a resource "
                 "that the job has; 'berth change' adds a licence or another resource",
          .subject = formatted("{}{}", kResourcePrefix, name),
          .cause = Code::unknown_feature});
}

// Outside select=, an amount is for the whole job.
std::optional<Resources> altered(Resources resources, const Resources& fresh, Strings names) {
    std::erase_if(names, [](const std::string& name) {
        return is_limit(name) || name.ends_with("walltime");
    });
    if (names.empty()) return std::nullopt;

    const auto named = [&](const Strings& any) { return includes(any, names); };
    if (named({"select", "nodes", "procs"})) {
        const Resources before = std::exchange(resources, fresh);
        resources.excluded_hosts = before.excluded_hosts;
        resources.named = before.named;
        for (const NamedResource& resource : fresh.named) set_named(resources, resource);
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
    if (named({"ngpus", "gpus"})) {
        const std::optional<GpuShare> share = resources.gpu_share;
        set_gpus_per_node(resources, 0, GpuKind(resources.chunks.front().gpu_kind));
        resources.gpu_share = share;
    }
    if (named({"mem"})) take_memory(resources, {});
    if (named({"ncpus"})) resources.cpus_are_named = true;
    const int pieces = resources.pieces();
    for (Chunk& chunk : resources.chunks) {
        if (named({"ngpus", "gpus"})) chunk.gpus = divide_up(fresh.gpus(), pieces);
        if (named({"mem"})) chunk.memory = (fresh.memory() + pieces - 1) / pieces;
        if (named({"ncpus"})) chunk.cpus = divide_up(fresh.cpus(), pieces);
    }

    for (const auto& name : names) {
        if (is_among(name, {"place", "ngpus", "gpus", "mem", "ncpus"}) ||
            take_site_resource(resources, fresh, name))
            continue;
        refuse_to_alter(name);
    }
    return resources;
}

// A job that is already in the queue would not show the finding.
void refuse_what_is_dropped(const Draft& fresh, const Strings& attributes) {
    for (const Finding& finding : fresh.findings) {
        if (finding.severity == Severity::error)
            fail(Code::unsupported, finding.message, finding.fix);
    }
    for (const auto& name : attributes) {
        if (!is_among(name, {"block", "umask", "group_list"})) continue;
        fail(Code::unsupported, in_quotes(name) + " can be given only at submission",
             "submit the job anew");
    }
    if (!fresh.spec.precedes.empty())
        fail(Code::unsupported, "a job can be put before another only when it is submitted",
             "give the later job depend=after");
}

Labels relabelled(Labels labels, Labels fresh, const Settings& settings, const Strings& resources) {
    if (!settings.has("P")) fresh.erase("project");
    if (includes({"select", "nodes", "procs"}, resources)) {
        for (const char* name :
             {"select", "nodes", "procs", "ncpus", "ngpus", "gpus", "mem", "mpiprocs"})
            labels.erase(formatted("{}{}", kResourcePrefix, name));
    }
    fresh.merge(labels);
    return fresh;
}

// The limits bear on each other, so they are all read again from the job's new labels.
Limits limits_from(const Labels& labels) {
    Settings options(kQsub);
    for (const auto& [attribute, value] : labels) {
        const std::string_view name = cut(attribute, '.').after;
        if (attribute.starts_with(kResourcePrefix) && (is_limit(name) || name == "select"))
            options.add("l", formatted("{}={}", name, value));
    }
    return fresh_draft(conventions(), options, {}).spec.limits;
}

std::optional<Staging> altered(Staging staging, const Staging& fresh, const Strings& attributes) {
    if (!includes({"stagein", "stageout", "sandbox"}, attributes)) return std::nullopt;

    std::erase_if(staging.transfers, [&](const FileTransfer& transfer) {
        const bool is_in = transfer.direction == FileTransfer::Direction::in;
        return is_among(is_in ? "stagein" : "stageout", attributes);
    });
    std::ranges::copy(fresh.transfers, std::back_inserter(staging.transfers));
    staging.removes_copies = staging.removes_copies || fresh.removes_copies;
    if (is_among("sandbox", attributes)) staging.uses_sandbox = fresh.uses_sandbox;
    return staging;
}

std::optional<Streams> altered(const Streams& before, const Streams& fresh,
                               const Settings& settings, const Origin& origin) {
    if (settings.last_of({"o", "e", "j", "k", "R"}) == nullptr) return std::nullopt;

    const auto path = [&](const std::string& typed) {
        return typed.empty() || contains(cut(typed, '/').before, ":")
                   ? typed
                   : resolve_path(origin.folder, typed);
    };
    Streams streams = redirected(before, path(fresh.output), path(fresh.error));
    if (settings.has("j")) {
        streams.joined = fresh.joined;
        streams.joined_into_error = fresh.joined_into_error;
    }
    if (settings.has("k")) {
        streams.output_stays_in_folder = fresh.output_stays_in_folder;
        streams.error_stays_in_folder = fresh.error_stays_in_folder;
    }
    if (settings.has("R")) {
        streams.removes_output = fresh.removes_output;
        streams.removes_error = fresh.removes_error;
    }
    return streams;
}

}  // namespace

JobChange job_change(const Settings& settings, const JobView& view, const Origin& origin) {
    const JobSpec& spec = view.spec();
    const Draft draft = fresh_draft(conventions(), settings, origin);
    const JobSpec& fresh = draft.spec;
    const Strings attributes = names_in(settings, "W");
    const Strings resources = names_in(settings, "l");
    refuse_what_is_dropped(draft, attributes);

    JobChange change{
        .time_limit = fresh.time_limit,
        .requeue = fresh.requeue,
        .resources = altered(asked_of(*view.submission).resources, fresh.resources, resources),
        .not_before = fresh.not_before,
        .streams = altered(spec.streams, fresh.streams, settings, origin),
        .staging = altered(spec.staging, fresh.staging, attributes)};
    if (settings.has("N")) change.name = fresh.name;
    // The project is charged only where the job has no account.
    if (settings.has("A") || (settings.has("P") && !spec.labels.contains("Account_Name")))
        change.account = fresh.account;
    if (is_among("depend", attributes)) change.dependency = fresh.dependency;
    if (is_among("max_run_subjobs", attributes)) change.array_limit = fresh.array_limit;
    if (settings.last_of({"m", "M"}) != nullptr) {
        MailSettings& mail = change.mail.emplace(settings.has("m") ? fresh.mail : spec.mail);
        mail.addresses = (settings.has("M") ? fresh : spec).mail.addresses;
    }

    const Labels labels = relabelled(spec.labels, fresh.labels, settings, resources);
    if (labels != spec.labels) change.labels = labels;
    const bool may_change_vmem = spec.dialect == Dialect::pbs && is_among("select", resources);
    if (may_change_vmem || std::ranges::any_of(resources, is_limit))
        change.limits = limits_from(labels);
    return change;
}

}  // namespace berth::pbs
