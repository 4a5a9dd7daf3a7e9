// A request as #BSUB lines. LSF has no tasks, so each CPU becomes a slot.
#include <algorithm>

#include "base/format.h"
#include "base/signal_names.h"
#include "dialects/translate/portable_spec.h"

namespace berth::translation {
namespace {

struct Slots {
    int count = 0;
    std::string span;
    std::string gpus;
    std::string memory;
};

// Scopes are always written out, since what a bare amount is for differs from site to site.
Slots open_slots(const Resources& resources) {
    const Chunk& chunk = resources.chunks.front();
    Slots slots{resources.cpus(), chunk.cpus > 1 ? formatted("block={}", chunk.cpus) : ""};
    if (resources.most_hosts > 0) slots.span = formatted("hosts={}", resources.most_hosts);
    if (chunk.gpus > 0) slots.gpus = formatted("{}/task", chunk.gpus);
    if (resources.gpus_per_host > 0) slots.gpus = formatted("{}/host", resources.gpus_per_host);

    const Mib per_slot = (resources.memory() + slots.count - 1) / slots.count;
    if (resources.memory_per_host > 0) {
        slots.memory = exact_size(resources.memory_per_host, "MB", "GB") + "/host";
    } else if (per_slot > 0) {
        slots.memory = exact_size(per_slot, "MB", "GB") + "/task";
    }
    return slots;
}

Slots tiled_slots(const Resources& resources) {
    Chunk most{.count = 0};
    for (const Chunk& piece : whole_pieces(resources)) {
        most.count += piece.count;
        most.cpus = std::max(most.cpus, piece.cpus);
        most.gpus = std::max(most.gpus, piece.gpus);
        most.memory = std::max(most.memory, piece.memory);
    }

    // Only the last host may have fewer slots than the others.
    const bool fills_all = divide_up(resources.cpus(), most.cpus) == most.count;
    Slots slots{fills_all ? resources.cpus() : multiply_counts(most.count, most.cpus),
                most.count == 1 ? "hosts=1" : formatted("ptile={}", most.cpus)};
    if (most.gpus > 0) slots.gpus = formatted("{}/host", most.gpus);
    if (resources.memory_per_cpu > 0 &&
        resources.memory() == resources.memory_per_cpu * resources.cpus()) {
        slots.memory = exact_size(resources.memory_per_cpu, "MB", "GB") + "/task";
    } else if (most.memory > 0) {
        slots.memory = exact_size(most.memory, "MB", "GB") + "/host";
    }
    return slots;
}

bool may_stay_open(const Resources& resources) {
    const Chunk& first = resources.chunks.front();
    return !resources.hosts() && first.cpus > 0 &&
           std::ranges::all_of(resources.chunks, [&](const Chunk& chunk) {
               return chunk.cpus == first.cpus && chunk.gpus == first.gpus &&
                      (chunk.gpus == 0 || chunk.cpus == 1);
           });
}

// The profile "3g" is "3", and "1c.3g" is "3/1".
std::string mig_sizes(std::string_view profile) {
    const auto [first, second, has_both] = cut(profile, '.');
    if (!has_both) return std::string(trim_end(first, "g"));
    return formatted("{}/{}", trim_end(second, "g"), trim_end(first, "c"));
}

std::string gpu_request(const Resources& resources, const std::string& count) {
    const GpuKind kind = gpu_kind_of(resources);
    const Phrasing& phrasing = resources.phrasing;
    const bool is_shared = phrasing.share && phrasing.share->unit == PhrasedShare::Unit::mib;

    std::string text = formatted("num={}:{}", count, is_shared ? "mode=shared" : "j_exclusive=yes");
    if (!kind.model.empty()) text += ":gmodel=" + kind.model;
    if (kind.least_memory > 0) text += ":gmem=" + exact_size(kind.least_memory, "M", "G");
    if (!phrasing.slice.empty()) text += ":mig=" + mig_sizes(phrasing.slice);
    return text;
}

void write_lsf_site_resources(const JobSpec& spec, Writing& out) {
    using Scope = NamedResource::Scope;
    Strings amounts;
    for (const NamedResource& named : carried_resources(spec, Dialect::lsf)) {
        std::string& amount = amounts.emplace_back(formatted("{}={}", named.name, named.amount));
        if (named.scope == Scope::task) amount += "/task";
        if (named.scope == Scope::host) amount += "/host";
        if (named.scope == Scope::job) amount += "/job";
    }
    if (!amounts.empty())
        out.add(Topic::site_resources, "-R", formatted("rusage[{}]", join(amounts, ":")));
}

void write_lsf_resources(const Resources& resources, Writing& out) {
    const Slots slots = may_stay_open(resources) ? open_slots(resources) : tiled_slots(resources);
    out.add(Topic::resources, "-n", std::to_string(slots.count));
    if (!slots.span.empty() && slots.count > 1)
        out.add(Topic::resources, "-R", formatted("span[{}]", slots.span));
    if (!slots.memory.empty())
        out.add(Topic::resources, "-R", formatted("rusage[mem={}]", slots.memory));
    if (!slots.gpus.empty()) out.add(Topic::resources, "-gpu", gpu_request(resources, slots.gpus));

    Expression<std::string> wanted;
    if (!resources.features.empty()) wanted.operands.push_back(resources.features);
    for (const auto& host : resources.excluded_hosts)
        wanted.operands.push_back(Expression<std::string>::of(formatted("hname!='{}'", host)));
    if (!wanted.empty())
        out.add(Topic::resources, "-R",
                formatted("select[{}]", infix(wanted, " && ", " || ", std::identity{})));

    const Strings named = named_hosts(resources);
    out.add_given(
        Topic::resources, "-m",
        join(std::ssize(named) == resources.pieces() ? named : resources.candidate_hosts, " "));
    if (resources.exclusive || resources.all_memory) out.add(Topic::resources, "-x");
}

// An array's indices are part of the name, and start at 1.
void write_lsf_name(const JobSpec& spec, Writing& out) {
    const std::string name = replaced(replaced(spec.name, "[", "("), "]", ")");
    if (spec.array.empty()) {
        out.add_given(Topic::name, "-J", name);
        return;
    }

    out.array = spec.array;
    const int shift = spec.array.first() == 0 ? 1 : 0;
    for (IndexRange& range : out.array.ranges)
        range = {range.first + shift, range.last + shift, range.step};
    out.add(Topic::name, "-J",
            formatted("{}[{}]{}", name, out.array.text(),
                      spec.array_limit > 0 ? formatted("%{}", spec.array_limit) : ""));
}

std::string hours_and_minutes(Seconds time) {
    const auto minutes = std::chrono::ceil<std::chrono::minutes>(time).count();
    return formatted("{}:{:02}", minutes / 60, minutes % 60);
}

void write_lsf_timing(const JobSpec& spec, Writing& out) {
    if (spec.time_limit > Seconds{0})
        out.add(Topic::time_limit, "-W", hours_and_minutes(spec.time_limit.value_or(Seconds{0})));
    if (spec.not_before)
        out.add(Topic::start_time, "-b", format_time(*spec.not_before, "%Y:%m:%d:%H:%M"));

    const Dependency sayable = substitute(spec.dependency, [](Condition condition) {
        condition.delay = {};
        return condition.job.id == 0 && condition.name.empty()
                   ? Dependency{}
                   : Dependency::of(std::move(condition));
    });
    out.add_given(Topic::dependency, "-w", infix(sayable, " && ", " || ", condition_text));

    if (spec.cancel_if_hopeless) out.add(Topic::invalid_dependency, "-ti");
    if (spec.hold) out.add(Topic::hold, "-H");
    if (spec.requeue) out.add(Topic::requeue, *spec.requeue ? "-r" : "-rn");
    if (const auto& warning = spec.stopping.warning) {
        out.add(Topic::warning, "-wa", signal_name(warning->signal).substr(3));
        out.add(Topic::warning, "-wt", hours_and_minutes(warning->before_limit));
    }
}

void write_lsf_streams(const PortableSpec& portable, const Goal& goal, Writing& out) {
    const Streams& streams = portable.spec.streams;
    const auto output = respelt(streams.output, "%J", "%I");
    const auto error = respelt(streams.error, "%J", "%I");
    // Most sites copy the files named here only when the job has ended.
    out.redirects =
        !output || !error ||
        (goal.is_followed && (streams.kept_by_berth || portable.spec.dialect != Dialect::lsf));
    if (out.redirects) {
        out.add(Topic::streams, "-o", "/dev/null");
        return;
    }

    out.add_given(Topic::streams, streams.append_output ? "-o" : "-oo", output.value_or(""));
    out.add_given(Topic::streams, streams.append_error ? "-e" : "-eo", error.value_or(""));
}

}  // namespace

std::string condition_text(const Condition& condition) {
    if (condition.milestone == Milestone::namesakes_ended) return "singleton";
    if (condition.milestone == Milestone::appointed)
        return formatted("on:{}", condition.at_least.value_or(1));
    std::string job = condition.name.empty() ? std::to_string(condition.job.id) : condition.name;
    if (condition.pairwise || !condition.job.tasks.empty())
        job += formatted("[{}]", condition.pairwise ? "*" : condition.job.tasks.text());
    if (condition.at_least)
        job += condition.at_most ? formatted(", <= {}", *condition.at_most)
                                 : formatted(", >= {}", *condition.at_least);
    if (condition.least_code > 0 || condition.most_code < Condition{}.most_code)
        job += formatted(", codes {} to {}", condition.least_code, condition.most_code);
    constexpr std::array kWords{"started", "done",   "exit",    "ended",
                                "",        "numrun", "numpend", "numhold"};
    return formatted("{}({}){}", kWords.at(static_cast<std::size_t>(condition.milestone)), job,
                     condition.delay > Seconds{0} ? " + " + format_duration(condition.delay) : "");
}

Writing write_lsf(const PortableSpec& portable, const Goal& goal) {
    const JobSpec& spec = portable.spec;
    Writing out;
    write_lsf_name(spec, out);
    out.add_given(Topic::queue, "-q", replaced(spec.queue, ",", " "));
    out.add_given(Topic::account, "-P", spec.account);
    out.add_given(Topic::reservation, "-U", spec.reservation);
    out.add_given(Topic::comment, "-Jd", spec.comment);
    write_lsf_resources(spec.resources, out);
    write_lsf_site_resources(spec, out);
    write_lsf_timing(spec, out);
    write_lsf_streams(portable, goal, out);
    if (spec.mail.on_begin) out.add(Topic::mail, "-B");
    if (spec.mail.on_end || spec.mail.on_failure)
        out.add(Topic::mail, spec.mail.on_end ? "-N" : "-Ne");
    out.add_given(Topic::mail, "-u", join(spec.mail.addresses, ","));
    return out;
}

}  // namespace berth::translation
