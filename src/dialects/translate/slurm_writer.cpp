// A request as #SBATCH lines.
#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "base/signal_names.h"
#include "dialects/translate/portable_spec.h"

namespace berth::translation {
namespace {

template <class Amount>
auto largest(const std::vector<Chunk>& pieces, const Amount& amount) {
    return std::invoke(amount, *std::ranges::max_element(pieces, {}, amount));
}

template <class Amount>
bool is_even(const std::vector<Chunk>& pieces, const Amount& amount) {
    return std::ranges::all_of(pieces, [&](const Chunk& piece) {
        return std::invoke(amount, piece) == largest(pieces, amount);
    });
}

// Slurm leaves the nodes open only for equal tasks, so other pieces each get a node.
bool needs_nodes(const Resources& resources) {
    const Chunk& first = resources.chunks.front();
    return resources.hosts() || std::ranges::any_of(resources.chunks, [&](const Chunk& chunk) {
               return chunk.tasks != 1 || chunk.cpus != first.cpus || chunk.gpus != first.gpus;
           });
}

// Slurm takes only one --gres, so it has the site's resources as well as the GPUs on each node.
void write_gres(const JobSpec& spec, const std::string& model, int gpus, Writing& out) {
    const std::optional<PhrasedShare>& share = spec.resources.phrasing.share;
    Strings parts;
    if (share && share->unit != PhrasedShare::Unit::mib && gpus == 1) {
        parts.push_back(asked_share_text(spec.resources));
    } else if (gpus > 0) {
        parts.push_back(formatted("gpu:{}{}", model, gpus));
    }
    for (const NamedResource& named : carried_resources(spec, Dialect::slurm)) {
        if (!is_license(named) && !is_scratch(named)) parts.push_back(named_text({named}));
    }
    out.add_given(Topic::resources, "--gres=", join(parts, ","));
}

void write_licenses_and_scratch(const JobSpec& spec, Writing& out) {
    NamedResources licenses;
    for (const NamedResource& named : carried_resources(spec, Dialect::slurm)) {
        if (is_license(named)) licenses.push_back(named);
        if (is_scratch(named)) out.add(Topic::site_resources, "--tmp=", named.amount);
    }
    out.add_given(Topic::site_resources, "--licenses=", named_text(licenses));
}

void write_by_task(const JobSpec& spec, const std::string& model, Writing& out) {
    const Resources& resources = spec.resources;
    const Chunk& task = resources.chunks.front();
    if (resources.most_hosts > 0)
        out.add(Topic::resources, "--nodes=", formatted("1-{}", resources.most_hosts));
    out.add(Topic::resources, "--ntasks=", std::to_string(resources.tasks()));
    if (task.cpus > 1) out.add(Topic::resources, "--cpus-per-task=", std::to_string(task.cpus));
    if (task.gpus > 0)
        out.add(Topic::resources, "--gpus-per-task=", formatted("{}{}", model, task.gpus));
    write_gres(spec, model, resources.gpus_per_host, out);

    const Mib per_cpu =
        resources.memory_per_cpu +
        ((largest(resources.chunks, &Chunk::memory) + task.cpus - 1) / std::max(task.cpus, 1));
    if (resources.memory_per_host > 0) {
        out.add(Topic::resources, "--mem=", exact_size(resources.memory_per_host, "M", "G"));
    } else if (per_cpu > 0) {
        out.add(Topic::resources, "--mem-per-cpu=", exact_size(per_cpu, "M", "G"));
    }
}

void write_by_node(const JobSpec& spec, const std::string& model, Writing& out) {
    const Resources& resources = spec.resources;
    std::vector<Chunk> pieces = whole_pieces(resources);
    Resources whole;
    for (Chunk& piece : pieces) piece.tasks = std::max(piece.tasks, 1);
    whole.chunks = pieces;
    out.add(Topic::resources, "--nodes=", std::to_string(whole.pieces()));

    const int per_node = largest(pieces, &Chunk::tasks);
    if (!is_even(pieces, &Chunk::tasks))
        out.add(Topic::resources, "--ntasks=", std::to_string(whole.tasks()));
    out.add(Topic::resources, "--ntasks-per-node=", std::to_string(per_node));

    // Rounding up could ask for more CPUs than a node has, so --mincpus asks for the remainder.
    const int node_cpus = largest(pieces, &Chunk::cpus);
    const int cpus = std::max(node_cpus / per_node, 1);
    if (cpus > 1) out.add(Topic::resources, "--cpus-per-task=", std::to_string(cpus));
    if (std::ranges::any_of(pieces,
                            [&](const Chunk& piece) { return piece.tasks * cpus < piece.cpus; }))
        out.add(Topic::resources, "--mincpus=", std::to_string(node_cpus));
    write_gres(spec, model, largest(pieces, &Chunk::gpus), out);

    if (resources.memory_per_cpu > 0 &&
        resources.memory() == resources.memory_per_cpu * resources.cpus()) {
        out.add(Topic::resources, "--mem-per-cpu=", exact_size(resources.memory_per_cpu, "M", "G"));
    } else if (const Mib memory = largest(pieces, &Chunk::memory); memory > 0) {
        out.add(Topic::resources, "--mem=", exact_size(memory, "M", "G"));
    }
}

void write_slurm_resources(const JobSpec& spec, Writing& out) {
    const Resources& resources = spec.resources;
    const std::string model = gpu_kind_of(resources).model;
    const std::string model_prefix = model.empty() ? "" : model + ":";
    if (needs_nodes(resources)) {
        write_by_node(spec, model_prefix, out);
    } else {
        write_by_task(spec, model_prefix, out);
    }
    if (resources.all_memory) out.add(Topic::resources, "--mem=", "0");
    if (resources.exclusive) out.add(Topic::resources, "--exclusive");

    const std::string features = infix(resources.features, "&", "|", std::identity{});
    if (!contains(features, "!")) out.add_given(Topic::resources, "--constraint=", features);
    // --nodelist asks for every host that it names, so it can only say a single candidate.
    const Strings& candidates = resources.candidate_hosts;
    out.add_given(
        Topic::resources, "--nodelist=",
        compress_hosts(candidates.size() == 1 && resources.hosts() == 1 ? candidates
                                                                        : named_hosts(resources)));
    out.add_given(Topic::resources, "--exclude=", compress_hosts(resources.excluded_hosts));
}

std::string slurm_dependency(const Dependency& dependency) {
    const auto either = flat_leaves(dependency, Junction::any);
    const bool is_any = either.size() > 1;
    Strings terms;
    for (const Condition& condition : is_any ? either : flat_leaves(dependency, Junction::all)) {
        std::string word = after_word(condition);
        if (condition.pairwise && word == "afterok") word = "aftercorr";
        if (condition.milestone == Milestone::namesakes_ended) terms.emplace_back("singleton");
        if (word.empty()) continue;
        const auto minutes = condition.delay.count() / 60;
        terms.push_back(formatted("{}:{}{}", word, condition.job.text(),
                                  minutes > 0 ? formatted("+{}", minutes) : ""));
    }
    return join(terms, is_any ? "?" : ",");
}

void write_slurm_mail(const JobSpec& spec, Writing& out) {
    const MailSettings& mail = spec.mail;
    Strings events;
    for (const auto& [wanted, name] :
         {std::pair(mail.on_begin, "BEGIN"),
          {mail.on_end, "END"},
          {mail.on_failure, "FAIL"},
          {mail.on_requeue, "REQUEUE"},
          {mail.is_wanted() && mail.each_task && !spec.array.empty(), "ARRAY_TASKS"}}) {
        if (wanted) events.emplace_back(name);
    }
    out.add_given(Topic::mail, "--mail-type=", join(events, ","));
    out.add_given(Topic::mail, "--mail-user=", join(mail.addresses, ","));
}

void write_slurm_timing(const JobSpec& spec, Writing& out) {
    if (spec.time_limit)
        out.add(Topic::time_limit, "--time=",
                *spec.time_limit == Seconds{0} ? "UNLIMITED" : format_clock(*spec.time_limit));
    if (spec.not_before) out.add(Topic::start_time, "--begin=", format_iso_time(*spec.not_before));
    out.add_given(Topic::dependency, "--dependency=", slurm_dependency(spec.dependency));
    if (spec.cancel_if_hopeless)
        out.add(Topic::invalid_dependency, "--kill-on-invalid-dep=", "yes");
    if (spec.hold) out.add(Topic::hold, "--hold");
    if (spec.requeue) out.add(Topic::requeue, *spec.requeue ? "--requeue" : "--no-requeue");
    if (const auto& warning = spec.stopping.warning) {
        out.add(Topic::warning, "--signal=",
                formatted("{}{}@{}", warning->target == SignalTarget::steps ? "" : "B:",
                          signal_name(warning->signal).substr(3), warning->before_limit.count()));
    }
}

}  // namespace

Writing write_slurm(const PortableSpec& portable) {
    const JobSpec& spec = portable.spec;
    Writing out{.array = spec.array};
    out.add_given(Topic::name, "--job-name=", spec.name);
    out.add_given(Topic::queue, "--partition=", spec.queue);
    out.add_given(Topic::account, "--account=", spec.account);
    out.add_given(Topic::qos, "--qos=", spec.qos);
    out.add_given(Topic::reservation, "--reservation=", spec.reservation);
    out.add_given(Topic::comment, "--comment=", spec.comment);
    if (spec.nice != 0) out.add(Topic::nice, "--nice=", std::to_string(spec.nice));

    write_slurm_resources(spec, out);
    write_licenses_and_scratch(spec, out);
    write_slurm_timing(spec, out);
    if (!spec.array.empty())
        out.add(
            Topic::array, "--array=",
            spec.array.text() + (spec.array_limit > 0 ? formatted("%{}", spec.array_limit) : ""));

    const auto pattern = [&](const std::string& path) {
        return spec.array.empty() && !contains(path, "%%") ? replaced(path, "%A", "%j") : path;
    };
    // Slurm would open the files before the prologue has made their folder.
    out.redirects =
        spec.program.make_folder && portable.names_output && !spec.streams.output.empty();
    out.add_given(Topic::streams,
                  "--output=", out.redirects ? "/dev/null" : pattern(spec.streams.output));
    if (!out.redirects) out.add_given(Topic::streams, "--error=", pattern(spec.streams.error));
    if (spec.streams.append_output) out.add(Topic::streams, "--open-mode=", "append");

    write_slurm_mail(spec, out);
    return out;
}

}  // namespace berth::translation
