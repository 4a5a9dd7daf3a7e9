#include "dialects/translate/aspects.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "base/signal_names.h"
#include "dialects/translate/portable_spec.h"
#include "model/job_fields.h"

namespace berth::translation {
namespace {

struct AspectRow {
    Aspect aspect;
    std::string_view field;  // of JobSpec
    std::string_view description;
};

constexpr auto kAspects = std::to_array<AspectRow>({
    {Aspect::name, "name", "the name"},
    {Aspect::queue, "queue", "the queue"},
    {Aspect::account, "account", "the account"},
    {Aspect::comment, "comment", "the comment"},
    {Aspect::qos, "qos", "the QOS"},
    {Aspect::reservation, "reservation", "the reservation"},
    {Aspect::nice, "nice", "the nice value"},
    {Aspect::cpus, "resources", "the number of CPUs"},
    {Aspect::gpus, "resources", "the number of GPUs"},
    {Aspect::tasks, "resources", "the number of tasks"},
    {Aspect::nodes, "resources", "the number of nodes"},
    {Aspect::most_nodes, "resources", "the most nodes"},
    {Aspect::memory, "resources", "the memory"},
    {Aspect::all_memory, "resources", "asking for all the memory"},
    {Aspect::gpu_model, "resources", "the GPU model"},
    {Aspect::gpu_memory, "resources", "the GPUs' memory"},
    {Aspect::gpu_share, "resources", "the share of a GPU"},
    {Aspect::gpu_slice, "resources", "the MIG slice"},
    {Aspect::whole_nodes, "resources", "having whole nodes"},
    {Aspect::features, "resources", "the choice of nodes by feature or exclusion"},
    {Aspect::node_list, "resources", "the list of nodes"},
    {Aspect::time_limit, "time_limit", "the time limit"},
    {Aspect::start_time, "not_before", "the start time"},
    {Aspect::deadline, "deadline", "the deadline"},
    {Aspect::array_size, "array", "the size of the array"},
    {Aspect::array_limit, "array_limit", "the limit on running tasks"},
    {Aspect::dependency, "dependency", "the dependency"},
    {Aspect::dependants, "precedes", "the jobs that wait for this one"},
    {Aspect::cancel_on_invalid_dependency, "cancel_if_hopeless",
     "cancelling it if its dependency fails"},
    {Aspect::hold, "hold", "the hold"},
    {Aspect::requeue, "requeue", "requeueing"},
    {Aspect::warning_signal, "stopping", "the signal before the time limit"},
    {Aspect::mail_addresses, "mail", "the mail's addresses"},
    {Aspect::mail_events, "mail", "the mail's events"},
    {Aspect::mail_on_requeue, "mail", "mail on a requeue"},
    {Aspect::cpu_time_limit, "limits", "the limit on CPU time"},
    {Aspect::other_limits, "limits", "the limit on its processes"},
    {Aspect::transfers, "staging", "the staging of files"},
    {Aspect::sandbox, "staging", "the private start folder"},
    {Aspect::output_folder, "staging", "the output folder"},
    {Aspect::pre_command, "staging", "the pre-execution command"},
    {Aspect::post_command, "staging", "the post-execution command"},
    {Aspect::requeue_codes, "requeue_codes", "requeueing for an exit code"},
    {Aspect::job_group, "labels", "the job group"},
});

// Holds the aspects to the table of JobSpec's fields, so that no field is lost in silence. The
// compiler's message names the field's index in that table.
constexpr bool compares_every_field() {
    std::ptrdiff_t matched = 0;
    each_field<kSpecFields>([&](auto at) {
        constexpr auto kField = decltype(at)::kField;
        constexpr auto kCount = std::ranges::count(kAspects, kField.name, &AspectRow::field);
        constexpr bool kIsCompared =
            kField.translation == Translation::carried || kField.translation == Translation::lost;
        static_assert(!kIsCompared || kCount > 0, "add an Aspect for this field");
        static_assert(kIsCompared || kCount == 0, "declare this field as carried, or as lost");
        matched += kCount;
    });
    return matched == std::ssize(kAspects);
}
static_assert(compares_every_field(), "an Aspect names a field that JobSpec lacks");

std::string count_or_none(std::int64_t count) { return count > 0 ? std::to_string(count) : ""; }
std::string size_or_none(Mib size) { return size > 0 ? format_size(size) : ""; }
std::string yes_or_none(bool flag) { return std::string(flag ? kYes : ""); }

// LSF counts no finer, so less than a minute is not a difference.
std::string whole_minutes(Seconds time) {
    return format_duration(std::chrono::ceil<std::chrono::minutes>(time));
}

std::string time_limit_text(std::optional<Seconds> limit) {
    if (!limit) return {};
    return *limit == Seconds{0} ? "unlimited" : whole_minutes(*limit);
}

// LSF excludes a host by asking for the absence of a feature, so the two are compared together.
std::string features_text(const Resources& resources) {
    std::string wanted = infix(resources.features, "&", "|", std::identity{});
    for (const auto& host : resources.excluded_hosts) wanted += "&!" + host;

    Strings terms = items(replaced(replaced(wanted, "(", ""), ")", ""), "&");
    std::ranges::sort(terms);
    terms.erase(std::ranges::unique(terms).begin(), terms.end());
    return join(terms, "&");
}

std::string node_list_text(const Resources& resources) {
    Strings hosts = named_hosts(resources);
    std::ranges::copy(resources.candidate_hosts, std::back_inserter(hosts));
    return compress_hosts(hosts);
}

// PBS needs every array to be rerunnable, so an array's "yes" is not a difference.
std::string requeue_text(const JobSpec& spec) {
    if (spec.requeue == false) return "no";
    return yes_or_none(spec.requeue && spec.array.empty());
}

std::string warning_text(const std::optional<Warning>& warning) {
    if (!warning) return {};
    return formatted("{}, {} before", signal_name(warning->signal),
                     whole_minutes(warning->before_limit));
}

std::string mail_events_text(const MailSettings& mail) {
    Strings events;
    if (mail.on_begin) events.emplace_back("begin");
    if (mail.on_end) events.emplace_back("end");
    if (mail.on_failure && !mail.on_end) events.emplace_back("failure");
    return join(events, " ");
}

std::string other_limits_text(const Limits& limits) {
    const ProcessLimits& each = limits.each_process;
    Strings names;
    const auto add_if = [&](bool is_set, const char* name) {
        if (is_set) names.emplace_back(name);
    };
    add_if(each.cpu_seconds && limits.cpu_time == Seconds{0}, "CPU time");
    add_if(each.address_space_bytes || limits.virtual_memory > 0, "virtual memory");
    add_if(each.data_bytes.has_value(), "data size");
    add_if(each.stack_bytes.has_value(), "stack size");
    add_if(each.file_bytes.has_value(), "file size");
    add_if(each.core_bytes.has_value(), "core size");
    add_if(each.niceness > 0, "niceness");
    add_if(limits.processes > 0, "number of processes");
    add_if(limits.threads > 0, "number of threads");
    return join(names, ", ");
}

std::string transfers_text(const Staging& staging) {
    Strings paths;
    for (const FileTransfer& transfer : staging.transfers) paths.push_back(transfer.job_path);
    return join(paths, ", ");
}

}  // namespace

std::string_view description_of(Aspect aspect) {
    return std::ranges::find(kAspects, aspect, &AspectRow::aspect)->description;
}

std::string value_of(Aspect aspect, const JobSpec& spec) {
    const Resources& resources = spec.resources;
    const std::optional<int> nodes = resources.hosts();
    switch (aspect) {
    case Aspect::name: return spec.name;
    case Aspect::queue: return spec.queue;
    case Aspect::account: return spec.account;
    case Aspect::comment: return spec.comment;
    case Aspect::qos: return spec.qos;
    case Aspect::reservation: return spec.reservation;
    case Aspect::nice: return count_or_none(spec.nice);

    case Aspect::cpus: return std::to_string(resources.cpus());
    case Aspect::gpus: return count_or_none(resources.gpus());
    case Aspect::tasks: return std::to_string(std::max(resources.tasks(), 1));
    case Aspect::nodes: return nodes ? std::to_string(*nodes) : "any";
    case Aspect::most_nodes: return nodes ? "" : count_or_none(resources.most_hosts);
    case Aspect::memory: return size_or_none(resources.memory());
    case Aspect::all_memory: return yes_or_none(resources.all_memory);
    case Aspect::gpu_model: return gpu_kind_of(resources).model;
    case Aspect::gpu_memory: return size_or_none(gpu_kind_of(resources).least_memory);
    case Aspect::gpu_share: return asked_share_text(resources);
    case Aspect::gpu_slice: return resources.phrasing.slice;
    case Aspect::whole_nodes: return yes_or_none(resources.exclusive);
    case Aspect::features: return features_text(resources);
    case Aspect::node_list: return node_list_text(resources);

    case Aspect::time_limit: return time_limit_text(spec.time_limit);
    case Aspect::start_time:
        return spec.not_before ? format_time(*spec.not_before, "%F %H:%M") : "";
    case Aspect::deadline: return spec.deadline ? format_time(spec.deadline->at, "%F %H:%M") : "";
    // The indices themselves may change, since the prologue maps them back.
    case Aspect::array_size: return spec.array.size() > 1 ? std::to_string(spec.array.size()) : "";
    case Aspect::array_limit: return spec.array.size() > 1 ? count_or_none(spec.array_limit) : "";
    case Aspect::dependency: return infix(spec.dependency, " && ", " || ", condition_text);
    case Aspect::dependants: return count_or_none(std::ssize(spec.precedes));
    case Aspect::cancel_on_invalid_dependency: return yes_or_none(spec.cancel_if_hopeless);
    case Aspect::hold: return yes_or_none(spec.hold);
    case Aspect::requeue: return requeue_text(spec);
    case Aspect::warning_signal: return warning_text(spec.stopping.warning);

    case Aspect::mail_addresses: return join(spec.mail.addresses, ",");
    case Aspect::mail_events: return mail_events_text(spec.mail);
    case Aspect::mail_on_requeue: return yes_or_none(spec.mail.on_requeue);

    case Aspect::cpu_time_limit:
        return spec.limits.cpu_time > Seconds{0} ? format_duration(spec.limits.cpu_time) : "";
    case Aspect::other_limits: return other_limits_text(spec.limits);
    case Aspect::transfers: return transfers_text(spec.staging);
    case Aspect::sandbox: return yes_or_none(spec.staging.uses_sandbox);
    case Aspect::output_folder: return spec.staging.output_folder;
    case Aspect::pre_command: return spec.staging.pre_command;
    case Aspect::post_command: return spec.staging.post_command;
    case Aspect::requeue_codes: return IndexSet::of(spec.requeue_codes).text();
    case Aspect::job_group: return variable(spec.labels, "-g");
    }
    return {};
}

std::vector<Aspect> differing_aspects(const JobSpec& one, const JobSpec& other) {
    std::vector<Aspect> aspects;
    for (const AspectRow& row : kAspects) {
        if (value_of(row.aspect, one) != value_of(row.aspect, other)) aspects.push_back(row.aspect);
    }
    std::ranges::sort(aspects, {}, description_of);
    return aspects;
}

}  // namespace berth::translation
