// From bmod's settings to a change.
#include "base/format.h"
#include "base/paths.h"
#include "dialects/common/revision.h"
#include "dialects/lsf/lsf.h"

namespace berth::lsf {
namespace {

// A new -R replaces only the sections that it has.
std::optional<Resources> modified(Resources resources, const Resources& fresh,
                                  const Settings& settings) {
    if (settings.last_of({"n", "R", "M", "Mn", "gpu", "gpun", "m", "mn", "x", "xn"}) == nullptr)
        return std::nullopt;

    const std::string requirement = join(settings.list("R", " "), " ");
    const int slots = settings.has("n") ? fresh.tasks() : resources.cpus();
    const int cpus_per_slot = 1;
    if (fresh.spread == Spread::scatter) {
        reshape(resources, {.tasks = slots,
                            .tasks_per_node = fresh.chunks.front().tasks,
                            .cpus_per_task = cpus_per_slot});
    } else if (fresh.most_hosts == 1) {
        reshape(resources, {.nodes = 1, .tasks = slots, .cpus_per_task = cpus_per_slot});
    } else if (settings.has("n")) {
        const bool is_tiled = resources.spread == Spread::scatter && resources.pieces() > 1;
        reshape(resources,
                {.tasks = slots,
                 .tasks_per_node =
                     is_tiled ? std::optional(resources.chunks.front().tasks) : std::nullopt,
                 .cpus_per_task = cpus_per_slot});
    }

    if (settings.last_of({"gpu", "gpun"}) != nullptr || fresh.gpus() > 0)
        take_gpus(resources, fresh);
    if (settings.has("Mn") || fresh.names_memory()) take_memory(resources, fresh);
    if (!fresh.features.empty() || contains(requirement, "select["))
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
    Settings options = settings.as_given_to(kBsub);
    // span[ptile=] is read against the number of slots.
    if (!options.has("n")) options.add("n", std::to_string(spec.resources.cpus()));
    const JobSpec fresh = fresh_draft(conventions(), options, origin).spec;
    const auto given = [&](std::initializer_list<std::string_view> names) {
        return settings.last_of(names) != nullptr;
    };

    JobChange change{.requeue = fresh.requeue,
                     .mail = modified(spec.mail, fresh.mail, settings),
                     .resources = modified(spec.resources, fresh.resources, settings)};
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
