// A request as #PBS lines.
#include <algorithm>

#include "base/format.h"
#include "dialects/translate/portable_spec.h"

namespace berth::translation {
namespace {

// Replaces the characters that PBS bars from a name, which include the colon between resources.
std::string pbs_word(std::string text) {
    std::ranges::replace_if(
        text, [](char c) { return !is_letter(c) && !is_digit(c) && !contains("-_+.", {&c, 1}); },
        '_');
    return text;
}

std::string chunk_text(const Chunk& piece, const Resources& resources) {
    std::string text = formatted("{}:ncpus={}", piece.count, piece.cpus);
    const auto add = [&](std::string_view name, const std::string& value) {
        text += formatted(":{}={}", name, value);
    };
    if (piece.tasks > 1) add("mpiprocs", std::to_string(piece.tasks));
    // Without ompthreads, each task would start a thread for every CPU of the chunk.
    const int threads =
        resources.phrasing.threads.value_or(std::max(piece.cpus / std::max(piece.tasks, 1), 1));
    if (threads != piece.cpus && piece.cpus > 0) add("ompthreads", std::to_string(threads));
    if (piece.gpus > 0) add("ngpus", std::to_string(piece.gpus));
    if (piece.memory > 0) add("mem", exact_size(piece.memory, "mb", "gb"));

    const GpuKind& kind = piece.gpu_kind;
    if (piece.gpus > 0 && !kind.model.empty())
        add("gpu_model", replaced(pbs_word(kind.model), "+", "_"));
    if (piece.gpus > 0 && kind.least_memory > 0)
        add("gpu_mem", exact_size(kind.least_memory, "mb", "gb"));

    for (const NamedResource& named : piece.named) add(named.name, named.amount);

    const Strings& candidates = resources.candidate_hosts;
    const std::string host =
        candidates.size() == 1 && resources.hosts() == 1 ? candidates[0] : piece.host;
    if (!host.empty()) add("host", host);
    for (const auto& feature : flat_leaves(resources.features, Junction::all)) {
        if (is_letter(feature[0]) && !contains(feature, "+")) add(pbs_word(feature), "True");
    }
    return text;
}

void write_pbs_resources(const JobSpec& spec, Writing& out) {
    const Resources& resources = spec.resources;
    NamedResources on_each_host;
    for (const NamedResource& named : carried_resources(spec, Dialect::pbs)) {
        if (named.scope == NamedResource::Scope::host) {
            on_each_host.push_back(named);
        } else {
            out.add(Topic::site_resources, "-l", formatted("{}={}", named.name, named.amount));
        }
    }

    Strings chunks;
    for (Chunk& piece : whole_pieces(resources)) {
        piece.named.insert(piece.named.end(), on_each_host.begin(), on_each_host.end());
        chunks.push_back(chunk_text(piece, resources));
    }
    out.add(Topic::resources, "-l", "select=" + join(chunks, "+"));

    Strings place;
    if (resources.hosts() > 1) place.emplace_back("scatter");
    if (resources.exclusive || resources.all_memory) place.emplace_back("excl");
    if (!place.empty()) out.add(Topic::resources, "-l", "place=" + join(place, ":"));
}

void write_pbs_dependency(const JobSpec& spec, const Goal& goal, Writing& out) {
    Strings terms;
    for (const Condition& condition : flat_leaves(spec.dependency, Junction::all)) {
        const std::string word = after_word(condition);
        const bool is_array = std::ranges::count(goal.arrays, condition.job.id) > 0;
        if (!word.empty())
            terms.push_back(formatted("{}:{}{}", word, condition.job.id, is_array ? "[]" : ""));
    }
    if (!terms.empty()) out.add(Topic::dependency, "-W", "depend=" + join(terms, ","));
}

// -J takes one range of two indices or more.
void write_pbs_array(const JobSpec& spec, Writing& out) {
    if (spec.array.size() < 2) return;
    out.array = spec.array.ranges.size() == 1 ? spec.array : IndexSet{{{1, spec.array.size(), 1}}};
    const IndexRange& range = out.array.ranges[0];
    out.add(Topic::array, "-J",
            formatted("{}-{}{}{}", range.first, range.last,
                      range.step > 1 ? formatted(":{}", range.step) : "",
                      spec.array_limit > 0 ? formatted("%{}", spec.array_limit) : ""));
}

void write_pbs_streams(const PortableSpec& portable, const Goal& goal, Writing& out) {
    const Streams& streams = portable.spec.streams;
    const std::string index = out.array.empty() ? "" : "^array_index^";
    const auto output = respelt(streams.output, "", index);
    const auto error = respelt(streams.error, "", index);
    out.redirects =
        portable.names_output && !streams.output.empty() &&
        (!output || !error || portable.spec.program.make_folder || streams.append_output ||
         streams.append_error || contains(streams.output + streams.error, ":"));

    if (portable.names_output && !out.redirects) {
        out.add_given(Topic::streams, "-o", output.value_or(""));
        out.add_given(Topic::streams, "-e", error.value_or(""));
    }
    if (streams.joined || out.redirects) out.add(Topic::streams, "-j", "oe");
    if (goal.is_followed) out.add(Topic::live_output, "-k", "oed");
}

}  // namespace

Writing write_pbs(const PortableSpec& portable, const Goal& goal) {
    const JobSpec& spec = portable.spec;
    Writing out;
    out.add_given(Topic::name, "-N", pbs_word(spec.name));
    out.add_given(Topic::queue, "-q", std::string(cut(spec.queue, ',').before));
    // Some sites charge by account, and others by project.
    out.add_given(Topic::account, "-A", spec.account);
    out.add_given(Topic::account, "-P", spec.account);

    write_pbs_resources(spec, out);
    if (spec.time_limit > Seconds{0})
        out.add(Topic::time_limit, "-l",
                "walltime=" + format_clock(spec.time_limit.value_or(Seconds{0})));
    if (spec.not_before)
        out.add(Topic::start_time, "-a", format_time(*spec.not_before, "%Y%m%d%H%M.%S"));
    write_pbs_dependency(spec, goal, out);
    if (spec.hold) out.add(Topic::hold, "-h");

    write_pbs_array(spec, out);
    // PBS refuses an array that may not be run again, and at some sites that is the default.
    if (spec.requeue || !out.array.empty())
        out.add(Topic::requeue, "-r", spec.requeue == false && out.array.empty() ? "n" : "y");
    write_pbs_streams(portable, goal, out);

    const MailSettings& mail = spec.mail;
    out.add_given(
        Topic::mail, "-m",
        formatted("{}{}{}{}", mail.is_wanted() && mail.each_task && !out.array.empty() ? "j" : "",
                  mail.on_failure ? "a" : "", mail.on_begin ? "b" : "", mail.on_end ? "e" : ""));
    out.add_given(Topic::mail, "-M", join(mail.addresses, ","));
    if (portable.inherits) out.add(Topic::environment, "-V");
    return out;
}

}  // namespace berth::translation
