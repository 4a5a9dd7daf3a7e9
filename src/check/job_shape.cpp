// Scripts that do not match what they ask for: arrays, several nodes, GPUs, another scheduler's
// variables.
#include <algorithm>

#include "base/format.h"
#include "check/commands.h"
#include "check/inspection.h"
#include "dialect/listings.h"
#include "dialect/phrasebook.h"
#include "dialect/runtime.h"

namespace berth {
namespace {

const Strings& index_variables() {
    static const Strings kNames{"SLURM_ARRAY_TASK_ID", "PBS_ARRAY_INDEX", "PBS_ARRAYID",
                                "LSB_JOBINDEX", "BERTH_ARRAY_INDEX"};
    return kNames;
}

// Those that are used with nothing to fall back on.
Strings bare_variables(const std::string& word) {
    Strings names;
    if (word.starts_with('\'')) return names;
    for (auto at = word.find('$'); at != std::string::npos; at = word.find('$', at + 1)) {
        const bool braced = word[at + 1] == '{';
        const std::size_t start = at + (braced ? 2 : 1);
        const std::size_t end = std::min(
            word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789", start), word.size());
        const bool is_fallback = word.substr(0, at).ends_with(":-");
        if (end > start && (!braced || word[end] == '}') && !is_fallback &&
            !(at > 0 && word[at - 1] == '\\'))
            names.push_back(word.substr(start, end - start));
    }
    return names;
}

void check_unset(Inspection& job, const Invocation& call) {
    if (call.is({"echo", "printf", "[", "[[", "test", "case"})) return;
    for (const auto& name : bare_variables(join(call.source->words, " "))) {
        const auto owner = dialect_of_variable(name);
        const bool is_index = is_among(name, index_variables());
        if (owner && *owner != job.spec.dialect && !job.shell.value(name)) {
            job.warn("foreign-variable", call.source->line,
                     formatted("${} is empty in a {} job", name, name_of(job.spec.dialect)),
                     formatted("use this dialect's variable, or submit the script as a {} job",
                               name_of(*owner)));
        } else if (is_index && job.spec.array.empty() && !contains(job.script.text, name + "=")) {
            job.warn("not-an-array", call.source->line,
                     formatted("the script uses ${}, but the job is not an array", name),
                     "give the indices, in a directive or on the command line");
        }
    }
}

void check_chosen_gpus(Inspection& job, const Invocation& call) {
    const std::string chosen = variable(call.assigned, "CUDA_VISIBLE_DEVICES");
    const Strings indices = items(chosen);
    if (indices.empty() || !std::ranges::all_of(indices, all_digits)) return;
    const Resources& resources = job.spec.resources;
    const int held = resources.exclusive ? job.target.gpu.count
                                         : resources.gpus() / resources.hosts().value_or(1);
    // The job's own are numbered from 0 where it sees no others.
    const bool counts_from_zero = job.target.hides_other_gpus || held >= job.target.gpu.count;
    const bool are_own =
        std::ranges::all_of(indices, [&](const auto& index) { return to_number(index) < held; });
    if (job.target.gpu.count == 0 || (counts_from_zero && are_own)) return;
    job.warn("fixed-gpus", call.source->line,
             formatted("CUDA_VISIBLE_DEVICES={} may name GPUs that the job was not given", chosen),
             "remove it: berth sets it to the job's own");
}

bool may_launch(const Inspection& job) {
    const auto launches = [](const std::string& word) {
        const std::string name = base_name(trim(word, "\"'"));
        return reaches_other_nodes(name) || name.ends_with(".sh") || word.starts_with("$") ||
               word.starts_with("\"$") || contains(word, "NODE") || contains(word, "HOST");
    };
    return std::ranges::any_of(job.text.commands, [&](const ShellCommand& command) {
        return !is_among(command.words[0], {"echo", "cd", "source", "."}) &&
               std::ranges::any_of(command.words, [&](const auto& word) {
                   return (&word == command.words.data() || !contains(word, "$") ||
                           contains(word, "NODE") || contains(word, "HOST")) &&
                          launches(word);
               });
    });
}

void check_nodes(Inspection& job) {
    const Resources& resources = job.spec.resources;
    if (job.spec.session || job.text.commands.empty() || job.target.nodes.size() < 2 ||
        resources.most_hosts == 1 || resources.hosts() == 1 || may_launch(job))
        return;
    if (resources.hosts()) {
        return job.warn("no-launcher", 0,
                        formatted("the job has {}, but the script starts nothing beyond the first",
                                  counted(resources.pieces(), "node")),
                        "start the program with srun or mpirun, or ask for one node");
    }
    job.warn(
        "no-launcher", 0,
        formatted("the job's {} may be on several nodes, but the script can use only the first",
                  counted(resources.cpus(), "CPU")),
        formatted("keep them together with {}", one_node_option(job.spec.dialect)));
}

void check_array(Inspection& job) {
    const IndexSet& array = job.spec.array;
    if (array.size() < 2) return;
    const auto submission = std::make_shared<Submission>(Submission{.spec = job.spec});
    const auto log_of = [&](JobId id, int index) {
        return expected_logs({{.id = id, .tasks = IndexSet::of({index})}, submission}, {})
            .output.path;
    };
    const std::string log = log_of(1, array.first());
    if (!log.empty() && log == log_of(2, array.last()) && !log.starts_with("/dev/") &&
        !log.ends_with('/') && !is_folder(log))
        job.warn("shared-log", 0, "every task of the array writes to the same file",
                 formatted("put {} in its name", index_pattern(job.spec.dialect)));

    const auto mentioned = [&](const std::string& name) {
        return contains(job.script.text, name) || contains(job.script.command, name);
    };
    if (std::ranges::none_of(index_variables(), mentioned))
        job.add("index-unused", Severity::note, 0,
                "the script never mentions the array's index, so unless its program reads that, "
                "every task does the same work",
                "");
    for (const ShellCommand& command : job.text.commands) {
        if (command.conditional || !installs_packages(command.words) ||
            contains(job.script.text, "TMPDIR") || job.spec.array_limit == 1)
            continue;
        return job.warn("install-in-array", command.line,
                        "the array's tasks will install into one environment at the same time",
                        "install once, beforehand: berth run --build -- COMMAND");
    }
}

}  // namespace

void check_job_variables(Inspection& job, const Invocation& call) {
    if (call.source->conditional) return;
    check_unset(job, call);
    check_chosen_gpus(job, call);
}

void check_job_shape(Inspection& job) {
    check_nodes(job);
    check_array(job);
}

}  // namespace berth
