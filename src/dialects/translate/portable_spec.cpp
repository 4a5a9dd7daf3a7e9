#include "dialects/translate/portable_spec.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/paths.h"

namespace berth {
namespace {

std::string literal_pattern(std::string_view path) { return replaced(path, "%", "%%"); }

// `letter` is 'o' for stdout and 'e' for stderr.
std::string pbs_pattern(const JobSpec& spec, std::string_view typed, char letter) {
    const bool is_array = !spec.array.empty();
    if (typed.empty())
        return formatted("{}.{}%A{}", literal_pattern(spec.name), letter, is_array ? ".%a" : "");
    const auto [host, rest, has_colon] = cut(typed, ':');
    const std::string path = literal_pattern(has_colon && !contains(host, "/") ? rest : typed);
    if (path.ends_with('/'))
        return formatted("{}%A{}.{}", path, is_array ? ".%a" : "", letter == 'o' ? "OU" : "ER");
    return is_array ? replaced(path, "^array_index^", "%a") : path;
}

std::string lsf_pattern(const JobSpec& spec, const std::string& typed, std::string_view suffix) {
    const bool is_array = !spec.array.empty();
    const std::string path =
        typed.ends_with('/') ? formatted("{}%J{}.{}", typed, is_array ? ".%I" : "", suffix) : typed;
    return replaced(replaced(literal_pattern(path), "%%J", "%A"), "%%I", is_array ? "%a" : "0");
}

}  // namespace

std::string translation::folder_pattern(const JobSpec& spec) {
    if (!spec.program.make_folder) return literal_pattern(spec.program.folder);
    const std::string folder =
        lsf_pattern(spec, std::string(trim_end(spec.program.folder, "/")), {});
    return replaced(replaced(folder, "%%U", "%u"), "%%P",
                    spec.account.empty() ? "default" : literal_pattern(spec.account));
}

Streams log_patterns(const JobSpec& spec) {
    Streams logs = spec.streams;
    std::string folder = translation::folder_pattern(spec);
    const std::string task = spec.array.empty() ? "" : ".%a";

    if (logs.has_slurm_codes) {
        logs.has_slurm_codes = false;
    } else if (spec.dialect == Dialect::pbs) {
        folder = literal_pattern(spec.submit_folder);
        logs.error = pbs_pattern(spec, spec.streams.error, 'e');
        logs.output =
            logs.joined_into_error ? logs.error : pbs_pattern(spec, spec.streams.output, 'o');
    } else if (spec.dialect == Dialect::lsf) {
        logs.output = lsf_pattern(spec, logs.output, "out");
        logs.error = lsf_pattern(spec, logs.error, "err");
    } else if (spec.dialect == Dialect::berth && !logs.output.empty()) {
        logs.output = literal_pattern(logs.output) + (logs.output.starts_with("/dev/") ? "" : task);
    } else if (spec.dialect == Dialect::slurm && logs.output.empty()) {
        logs.output = task.empty() ? "slurm-%j.out" : "slurm-%A_%a.out";
    }

    if (logs.joined) logs.error.clear();
    for (std::string* path : {&logs.output, &logs.error, &logs.input}) {
        if (!path->empty()) *path = resolve_path(folder, *path);
    }
    return logs;
}

namespace translation {
namespace {

std::string simplest_code(char code, const JobSpec& spec) {
    const bool is_array = !spec.array.empty();
    switch (code) {
    case 'j':
    case 'J': return is_array ? "%A_%a" : "%A";
    case 'a': return is_array ? "%a" : "4294967294";
    case 'x': return literal_pattern(spec.name);
    case 'n':
    case 't': return "0";
    case 's': return "batch";
    default: return formatted("%{}{}", contains("AuN%", {&code, 1}) ? "" : "%", code);
    }
}

std::string simplified(std::string_view pattern, const JobSpec& spec) {
    std::string path;
    for (;;) {
        const auto [literal, rest, found] = cut(pattern, '%');
        path += literal;
        const std::size_t code = rest.find_first_not_of("0123456789");
        if (code == std::string_view::npos) return found ? formatted("{}%%{}", path, rest) : path;
        path += simplest_code(rest[code], spec);
        pattern = rest.substr(code + 1);
    }
}

std::string relative_to(const std::string& path, const std::string& folder) {
    return is_inside(path, folder) ? std::string(trim(path.substr(folder.size()), "/")) : path;
}

// All three schedulers group a value by quotes, but no escape works in all of them.
std::string directive_word(std::string text) {
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == '\\'; }, '_');
    if (!text.empty() && text.find_first_of(" #'\"[]()&|!<>;*?") == std::string::npos) return text;
    return "\"" + replaced(text, "\"", R"("'"'")") + "\"";
}

}  // namespace

PortableSpec portable_spec_of(const Draft& draft, const Origin& origin, const Goal& goal) {
    PortableSpec portable{
        .spec = draft.spec,
        .names_output = !draft.spec.streams.output.empty() || !draft.spec.streams.error.empty(),
        .starts_at_home = draft.spec.program.folder == origin.home && origin.home != origin.folder,
        .inherits = draft.payload.environment.contains(kTracerVariable)};

    JobSpec& spec = portable.spec;
    // No directive says this. On Slurm the job's wrapper sends the signal.
    if (warns_handlers(spec)) spec.stopping.warning.reset();
    spec.streams = log_patterns(spec);
    Streams& streams = spec.streams;
    if (streams.kept_by_berth && !goal.own_output.empty()) {
        const std::string stem =
            literal_pattern(goal.own_output) + (spec.array.empty() ? "" : ".%a");
        streams.output = stem + ".out";
        if (!streams.joined && streams.error.empty()) streams.error = stem + ".err";
        portable.names_output = true;
    }

    for (std::string* path : {&streams.output, &streams.error, &streams.input})
        *path = simplified(relative_to(*path, literal_pattern(origin.folder)), spec);
    spec.program.folder = relative_to(spec.program.folder, origin.folder);
    spec.program.container = relative_to(spec.program.container, origin.folder);

    for (const auto& item : draft.passed) {
        // A bare name passes one variable. The only way that all three schedulers share is to pass
        // the whole environment.
        portable.inherits = portable.inherits || !contains(item, "=");
        if (contains(item, "=")) portable.exports.push_back(item);
    }
    return portable;
}

Strings Directive::words() const {
    if (option.ends_with('=')) return {option + value};
    return value.empty() ? Strings{option} : Strings{option, value};
}

std::string Directive::line(Dialect dialect) const {
    return formatted("{} {}{}{}\n", prefix_of(dialect), option,
                     option.ends_with('=') || value.empty() ? "" : " ",
                     value.empty() ? "" : directive_word(value));
}

void Writing::add(Topic topic, std::string option, std::string value) {
    directives.push_back({topic, std::move(option), std::move(value)});
}

void Writing::add_given(Topic topic, std::string option, std::string value) {
    if (!value.empty()) add(topic, std::move(option), std::move(value));
}

Writing write_for(const PortableSpec& portable, const Goal& goal) {
    if (goal.dialect == Dialect::pbs) return write_pbs(portable, goal);
    return goal.dialect == Dialect::lsf ? write_lsf(portable, goal) : write_slurm(portable);
}

std::string prefix_of(Dialect dialect) {
    if (dialect == Dialect::pbs) return "#PBS";
    return dialect == Dialect::lsf ? "#BSUB" : "#SBATCH";
}

std::vector<Chunk> whole_pieces(const Resources& resources) {
    std::vector<Chunk> pieces = resources.chunks;
    const bool has_host_amounts = resources.gpus_per_host > 0 || resources.memory_per_host > 0;
    if (resources.hosts() == 1 || (!resources.hosts() && has_host_amounts)) {
        Chunk whole{.cpus = resources.cpus(),
                    .tasks = resources.tasks(),
                    .gpu_kind = gpu_kind_of(resources),
                    .host = pieces[0].host};
        for (const Chunk& chunk : pieces) {
            whole.gpus += chunk.count * chunk.gpus;
            whole.memory += chunk.count * chunk.memory;
            for (const NamedResource& named : chunk.named)
                whole.named.push_back(multiplied(named, chunk.count));
        }
        pieces = {whole};
    }

    for (Chunk& piece : pieces) {
        piece.gpus += resources.gpus_per_host;
        piece.memory += resources.memory_per_host + (resources.memory_per_cpu * piece.cpus) +
                        (resources.memory_per_gpu * piece.gpus);
    }
    return pieces;
}

NamedResources carried_resources(const JobSpec& spec, Dialect to) {
    using Scope = NamedResource::Scope;
    if (spec.dialect == to || spec.dialect == Dialect::berth) return spec.resources.named;

    NamedResources carried;
    for (const NamedResource& named : spec.resources.named) {
        const bool is_for_each_host =
            named.scope == Scope::host || named.scope == Scope::job_or_host;
        const std::optional<Mib> size = as_size(named);
        if (to != Dialect::pbs && is_scratch(named) && is_for_each_host && size)
            carried.push_back({.name = kScratch, .amount = exact_size(*size, "M", "G")});
    }
    return carried;
}

GpuKind gpu_kind_of(const Resources& resources) {
    GpuKind kind{resources.gpu_model()};
    for (const Chunk& chunk : resources.chunks)
        kind.least_memory = std::max(kind.least_memory, chunk.gpu_kind.least_memory);
    return resources.gpus() > 0 ? kind : GpuKind{};
}

Strings named_hosts(const Resources& resources) {
    Strings hosts;
    for (const Chunk& chunk : resources.chunks) {
        if (!chunk.host.empty()) hosts.push_back(chunk.host);
    }
    return hosts;
}

std::string exact_size(Mib size, std::string_view mib, std::string_view gib) {
    return size % 1024 == 0 ? formatted("{}{}", size / 1024, gib) : formatted("{}{}", size, mib);
}

std::optional<std::string> respelt(std::string_view pattern, std::string_view job,
                                   std::string_view index) {
    std::string path;
    for (;;) {
        const auto [literal, rest, found] = cut(pattern, '%');
        path += literal;
        if (rest.empty()) return path;
        std::string_view value = rest[0] == '%' ? "%" : "";
        if (rest[0] == 'A' || rest[0] == 'a') value = rest[0] == 'A' ? job : index;
        if (value.empty()) return std::nullopt;
        path += value;
        pattern = rest.substr(1);
    }
}

std::string after_word(const Condition& condition) {
    const bool is_plain = condition.job.id != 0 && !condition.at_least && !condition.at_most &&
                          condition.least_code == 0 && condition.most_code == Condition{}.most_code;
    constexpr std::array kWords{"after", "afterok", "afternotok", "afterany"};
    return is_plain && condition.milestone <= Milestone::ended
               ? kWords.at(static_cast<std::size_t>(condition.milestone))
               : "";
}

}  // namespace translation

void mark_log_folders(JobSpec& spec, Dialect to,
                      const std::function<bool(const std::string&)>& is_folder) {
    if (spec.dialect == to || (spec.dialect != Dialect::pbs && spec.dialect != Dialect::lsf))
        return;
    for (std::string* path : {&spec.streams.output, &spec.streams.error}) {
        if (!path->empty() && !path->ends_with('/') && is_folder(*path)) *path += '/';
    }
}

Strings session_arguments(const JobSpec& spec, Dialect dialect) {
    using translation::Topic;
    constexpr std::array kTopics{Topic::resources,   Topic::time_limit,    Topic::name,
                                 Topic::queue,       Topic::account,       Topic::qos,
                                 Topic::reservation, Topic::site_resources};

    Strings words;
    for (const auto& directive : translation::write_for({spec}, {dialect}).directives) {
        if (std::ranges::count(kTopics, directive.topic) > 0)
            std::ranges::copy(directive.words(), std::back_inserter(words));
    }
    return words;
}

}  // namespace berth
