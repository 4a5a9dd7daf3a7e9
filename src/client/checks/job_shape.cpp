// Scripts that do not match what they ask for: arrays, several nodes, GPUs, another scheduler's
// variables.
#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/commands.h"
#include "client/checks/inspection.h"
#include "dialects/common/listings.h"
#include "dialects/common/phrases.h"
#include "dialects/dispatch/dispatch.h"
#include "os/files.h"

namespace berth::checks {
namespace {

const Strings& index_variables() {
    static const Strings kNames{"SLURM_ARRAY_TASK_ID", "PBS_ARRAY_INDEX", "PBS_ARRAYID",
                                "LSB_JOBINDEX", "BERTH_ARRAY_INDEX"};
    return kNames;
}

// The variables that the word uses with no default value.
Strings bare_variables(const std::string& word) {
    Strings names;
    bool quoted = false;
    for (std::size_t at = 0; at < word.size(); ++at) {
        if (word[at] == '"') quoted = !quoted;
        if (word[at] == '\\' || (word[at] == '\'' && !quoted)) {
            at = end_of_piece(word, at) - 1;
        } else if (word[at] == '$') {
            const std::string_view before = std::string_view(word).substr(0, at);
            const bool braced = word[at + 1] == '{';
            const std::size_t start = at + (braced ? 2 : 1);
            const std::string_view name = leading_name(std::string_view(word).substr(start));
            if (!name.empty() && (!braced || word[start + name.size()] == '}') &&
                !before.ends_with(":-"))
                names.emplace_back(name);
        }
    }
    return names;
}

// The scheduler's variables that the command needs. It does not need one that it copies to a
// variable which is later used with a default, as in ${TASK:-0}.
Strings needed_variables(const Inspection& job, const Invocation& call) {
    Strings names;
    for (const std::string& word : call.source->words) {
        Strings found = bare_variables(word);
        std::erase_if(found, [](const auto& name) {
            return !dialect_of_variable(name) && !is_among(name, index_variables());
        });
        const std::string_view copy = assigned_name(word);
        if (found.empty() ||
            (!copy.empty() && contains(job.script.text, formatted("${{{}:", copy))))
            continue;
        for (auto& name : found) {
            if (!is_among(name, names) && names.size() < 10) names.push_back(std::move(name));
        }
    }
    return names;
}

void check_unset(Inspection& job, const Invocation& call) {
    if (call.is_nested || call.is({"echo", "printf", "[", "[[", "test", "case"})) return;
    for (const auto& name : needed_variables(job, call)) {
        const auto owner = dialect_of_variable(name);
        const bool is_index = is_among(name, index_variables());
        if (owner && *owner != job.spec.dialect && !job.shell.value(name)) {
            job.warn(RuleId::foreign_variable, call.source->line,
                     formatted("${} is empty in a {} job", name, name_of(job.spec.dialect)),
                     formatted("use this dialect's variable, or submit the script as a {} job",
                               name_of(*owner)));
        } else if (is_index && job.spec.array.empty() && !contains(job.script.text, name + "=")) {
            job.warn(RuleId::not_an_array, call.source->line,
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
    // A job's GPUs are numbered from 0 on a node where it sees no others.
    const bool counts_from_zero = job.target.hides_other_gpus || held >= job.target.gpu.count;
    const bool are_own =
        std::ranges::all_of(indices, [&](const auto& index) { return to_number(index) < held; });
    if ((job.target.gpu.count == 0 && held == 0) || (counts_from_zero && are_own)) return;
    job.warn(RuleId::fixed_gpus, call.source->line,
             formatted("CUDA_VISIBLE_DEVICES={} may name GPUs that the job was not given", chosen),
             "remove it: berth sets it to the job's own");
}

bool names_launcher(const std::string& text) {
    return std::ranges::any_of(items(text, " \t\n\"'`();=|&"), [](const std::string& word) {
        return reaches_other_nodes(base_name(word)) || word.ends_with(".sh");
    });
}

bool may_launch(const Inspection& job) {
    bool names_nodes = false;
    bool runs_one_rank = false;
    for (const ShellCommand& command : job.text.commands) {
        if (is_listed(command.words[0], " echo cd source . ")) continue;
        const Strings words = innermost_words(command);
        const std::string text = join(command.words, " ");
        const bool is_computed =
            !words.empty() &&
            (contains(base_name(words[0]), "$") ||
             (words[0] == "eval" && !contains(text, " hook")) || words[0].starts_with('$'));
        if (is_computed || names_launcher(text) || names_launcher(command.document)) return true;
        names_nodes = names_nodes || contains(text, "NODE") || contains(text, "HOST");
        runs_one_rank =
            runs_one_rank ||
            (!words.empty() && is_listed(tool_of(words), " torchrun torch.distributed.run "));
    }
    // A program that is told the nodes may reach them itself, but torchrun does not.
    return !job.text.is_whole || (names_nodes && !runs_one_rank);
}

void check_nodes(Inspection& job) {
    const Resources& resources = job.spec.resources;
    const bool has_one_node = job.target.nodes.size() < 2 && !resources.hosts();
    if (job.spec.session || job.text.commands.empty() || has_one_node ||
        resources.most_hosts == 1 || resources.hosts() == 1 || may_launch(job))
        return;
    if (resources.hosts() || (resources.pieces() > 1 && resources.gpus() > job.target.gpu.count)) {
        job.warn(RuleId::no_launcher, 0,
                 formatted("the job has {}, but the script starts nothing beyond the first",
                           counted(resources.pieces(), "node")),
                 "start the program with srun or mpirun, or ask for one node");
        return;
    }
    job.warn(
        RuleId::no_launcher, 0,
        formatted("the job's {} may be on several nodes, but the script can use only the first",
                  counted(resources.cpus(), "CPU")),
        formatted("start the program with srun or mpirun or, if one node can hold them, keep them "
                  "together with {}",
                  one_node_option(job.spec.dialect)));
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
        job.warn(RuleId::shared_log, 0, "every task of the array writes to the same file",
                 formatted("put {} in its name", index_pattern(job.spec.dialect)));

    const auto mentioned = [&](const std::string& name) {
        return contains(job.script.text, name) || contains(job.script.command, name);
    };
    if (std::ranges::none_of(index_variables(), mentioned))
        job.add(RuleId::index_unused, Severity::note, 0,
                "the script never mentions the array's index, so unless its program reads that, "
                "every task does the same work",
                "");
}

void check_installation(Inspection& job, const Invocation& call) {
    if (job.spec.array.size() < 2 || job.spec.array_limit == 1 || call.words.empty() ||
        !installs_packages(call.words))
        return;
    // A destination that is not known until the job runs is most likely the task's own.
    Strings places =
        option_values(call.words, {"--target", "-t", "--prefix", "-p", "--name", "-n", "--python"});
    places.push_back(call.words[0]);
    for (const Strings& wrapper : call.wrappers) places.push_back(wrapper.back());
    if (job.shell.is_in_unknown_environment() || !std::ranges::all_of(places, is_known) ||
        contains(job.script.text, "TMPDIR"))
        return;

    job.warn_once("installs", RuleId::install_in_array, call.source->line,
                  "the array's tasks will install into one environment at the same time",
                  "install once, beforehand: berth run --build{queue} -- COMMAND");
}

}  // namespace

void check_job_variables(Inspection& job, const Invocation& call) {
    if (call.source->conditional) return;
    check_unset(job, call);
    check_chosen_gpus(job, call);
    check_installation(job, call);
}

void check_job_shape(Inspection& job) {
    check_nodes(job);
    check_array(job);
}

}  // namespace berth::checks
