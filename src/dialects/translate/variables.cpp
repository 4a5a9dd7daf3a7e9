// Each scheduler's variables, in terms of facts that any of them can give.
#include <algorithm>
#include <array>
#include <span>

#include "base/format.h"
#include "dialects/translate/prologue.h"

namespace berth::translation {
namespace {

struct OldVariable {
    std::string_view name;
    std::string_view value;  // with facts in angle brackets; left out if one is not known
    // Set for the programs that the script starts, too. The other variables are set only if the
    // script names them, since they could make a library take the job for the old scheduler's.
    bool always = false;
};

constexpr auto kSlurmVariables = std::to_array<OldVariable>({
    {"SLURM_JOB_ID", "<unique>", true},
    {"SLURM_SUBMIT_DIR", "<folder>", true},
    {"SLURM_JOB_NODELIST", "<nodes>", true},
    {"SLURM_JOB_NUM_NODES", "<node count>", true},
    {"SLURM_CPUS_PER_TASK", "<cpus per task>", true},
    {"SLURM_ARRAY_JOB_ID", "<array>", true},
    {"SLURM_ARRAY_TASK_ID", "<index>", true},
    {"SLURM_ARRAY_TASK_COUNT", "<index count>", true},
    {"SLURM_ARRAY_TASK_MIN", "<first index>"},
    {"SLURM_ARRAY_TASK_MAX", "<last index>"},
    {"SLURM_ARRAY_TASK_STEP", "<index step>"},
    {"SLURM_JOBID", "<unique>"},
    {"SLURM_JOB_NAME", "<name>"},
    {"SLURM_JOB_PARTITION", "<queue>"},
    {"SLURM_JOB_ACCOUNT", "<account>"},
    {"SLURM_JOB_USER", "$(id -un)"},
    {"SLURM_SUBMIT_HOST", "<submit host>"},
    {"SLURM_NODELIST", "<nodes>"},
    {"SLURM_NNODES", "<node count>"},
    {"SLURM_NTASKS", "<tasks>"},
    {"SLURM_NPROCS", "<tasks>"},
    {"SLURM_NTASKS_PER_NODE", "<tasks here>"},
    {"SLURM_CPUS_ON_NODE", "<cpus here>"},
    {"SLURM_JOB_CPUS_PER_NODE", "<cpus here>"},
    {"SLURM_GPUS", "<gpus>"},
    {"SLURM_GPUS_ON_NODE", "<gpus here>"},
    {"SLURM_GPUS_PER_NODE", "<gpus here>"},
    {"SLURM_JOB_GPUS", "${CUDA_VISIBLE_DEVICES-}"},
    {"SLURM_MEM_PER_NODE", "<memory per host>"},
    {"SLURM_MEM_PER_CPU", "<memory per cpu>"},
    {"SLURMD_NODENAME", "<first node>"},
    {"SLURM_PROCID", "0"},
    {"SLURM_LOCALID", "0"},
    {"SLURM_NODEID", "0"},
});

constexpr auto kPbsVariables = std::to_array<OldVariable>({
    {"PBS_JOBID", "<job><bracketed index>", true},
    {"PBS_JOBNAME", "<name>", true},
    {"PBS_O_WORKDIR", "<folder>", true},
    {"PBS_NODEFILE", "$job_hosts", true},
    {"PBS_ARRAY_INDEX", "<index>", true},
    {"NCPUS", "<threads>", true},
    {"OMP_NUM_THREADS", "<threads>", true},
    {"PBS_ARRAYID", "<index>"},
    {"PBS_ARRAY_ID", "<array>[]"},
    {"PBS_QUEUE", "<queue>"},
    {"PBS_O_QUEUE", "<queue>"},
    {"PBS_O_HOST", "<submit host>"},
    {"PBS_O_HOME", "$HOME"},
    {"PBS_O_PATH", "$PATH"},
    {"PBS_O_LOGNAME", "$(id -un)"},
    {"PBS_JOBDIR", "$HOME"},
    {"PBS_ACCOUNT", "<account>"},
    {"PBS_ENVIRONMENT", "PBS_BATCH"},
    {"PBS_NP", "<tasks>"},
    {"PBS_NUM_NODES", "<node count>"},
    {"PBS_NUM_PPN", "<tasks here>"},
    {"PBS_NODENUM", "0"},
    {"PBS_VNODENUM", "0"},
    {"TMPDIR", "$job_tmp"},
});

constexpr auto kLsfVariables = std::to_array<OldVariable>({
    {"LSB_JOBID", "<job>", true},
    {"LSB_JOBINDEX", "<index or 0>", true},
    {"LSB_JOBNAME", "<name><bracketed index>", true},
    {"LS_SUBCWD", "<folder>", true},
    {"LSB_DJOB_HOSTFILE", "$job_hosts", true},
    {"LSB_DJOB_NUMPROC", "<tasks>", true},
    {"LSB_DJOB_RANKFILE", "$job_hosts"},
    {"LSB_MAX_NUM_PROCESSORS", "<tasks>"},
    {"LSB_HOSTS", R"($(paste -sd ' ' "$job_hosts"))"},
    {"LSB_MCPU_HOSTS", R"($(uniq -c "$job_hosts" | awk '{ print $2, $1 }' | paste -sd ' ' -))"},
    {"LSB_JOBINDEX_END", "<last index>"},
    {"LSB_JOBINDEX_STEP", "<index step>"},
    {"LSB_BATCH_JID", "<job><bracketed index>"},
    {"LSB_QUEUE", "<queue>"},
    {"LSB_SUB_HOST", "<submit host>"},
    {"LSB_PROJECT_NAME", "<account>"},
});

constexpr auto kOwnVariables = std::to_array<OldVariable>({
    {"BERTH_JOB_ID", "<job><_index>", true},
    {"BERTH_ARRAY_INDEX", "<index>", true},
    {"PYTHONUNBUFFERED", "${PYTHONUNBUFFERED-1}", true},
});

std::span<const OldVariable> variables_of(Dialect dialect) {
    switch (dialect) {
    case Dialect::slurm: return kSlurmVariables;
    case Dialect::pbs: return kPbsVariables;
    case Dialect::lsf: return kLsfVariables;
    case Dialect::berth: break;
    }
    return kOwnVariables;
}

std::string within_quotes(std::string text) {
    for (const char* special : {"\\", "\"", "$", "`"})
        text = replaced(text, special, std::string("\\") + special);
    return text;
}

void add_array_facts(const Context& context, Environment& facts) {
    const IndexSet& array = context.portable.spec.array;
    const std::string index = own_index(context);
    facts["index or 0"] = index;
    facts["bracketed index"] = array.empty() ? "" : "[" + index + "]";
    facts["_index"] = array.empty() ? "" : "_" + index;
    if (array.empty()) return;
    facts["index"] = index;
    facts["array"] = facts["job"];
    // In Slurm each task has a number of its own, which scripts use to name things.
    facts["unique"] = formatted("$(({} * {} + {}))", facts["job"], array.last() + 1, index);
    facts["index count"] = std::to_string(array.size());
    facts["first index"] = std::to_string(array.first());
    facts["last index"] = std::to_string(array.last());
    facts["index step"] = std::to_string(array.ranges[0].step);
}

Environment facts_of(const Context& context) {
    const JobSpec& spec = context.portable.spec;
    const Resources& resources = spec.resources;
    const Chunk first = whole_pieces(resources).front();
    const auto of_scheduler = [&](const char* slurm, const char* pbs, const char* lsf) {
        return std::array{slurm, slurm, pbs, lsf}.at(
            static_cast<std::size_t>(context.goal.dialect));
    };
    const std::string here = R"x($(grep -cxF "$(head -n 1 "$job_hosts")" "$job_hosts"))x";
    const std::string job = job_number(context.goal.dialect, !context.writing.array.empty());

    Environment facts{
        {"job", job},
        {"unique", job},
        {"name", within_quotes(spec.name)},
        {"account", within_quotes(spec.account)},
        {"folder", of_scheduler("$SLURM_SUBMIT_DIR", "$PBS_O_WORKDIR", "$LS_SUBCWD")},
        {"queue", of_scheduler("$SLURM_JOB_PARTITION", "$PBS_QUEUE", "$LSB_QUEUE")},
        {"submit host", of_scheduler("$SLURM_SUBMIT_HOST", "$PBS_O_HOST", "$LSB_SUB_HOST")},
        {"nodes", R"($(awk '!seen[$0]++' "$job_hosts" | paste -sd , -))"},
        {"node count", R"($(sort -u "$job_hosts" | wc -l))"},
        {"first node", R"($(head -n 1 "$job_hosts"))"},
        {"tasks", std::to_string(resources.tasks())},
        {"tasks here", resources.hosts() ? std::to_string(first.tasks) : here},
        {"cpus here",
         resources.hosts()
             ? std::to_string(first.cpus)
             : formatted("$(({} * {}))", here, resources.cpus() / std::max(resources.tasks(), 1))},
        {"threads", std::to_string(resources.phrasing.threads.value_or(resources.chunks[0].cpus))},
    };

    for (const auto& [name, amount] :
         {std::pair<const char*, Mib>("cpus per task",
                                      resources.phrasing.cpus_per_task.value_or(0)),
          {"gpus", resources.gpus()},
          {"gpus here", first.gpus},
          {"memory per host", resources.memory_per_host},
          {"memory per cpu", resources.memory_per_cpu}}) {
        if (amount > 0) facts[name] = std::to_string(amount);
    }
    add_array_facts(context, facts);
    return facts;
}

std::optional<std::string> filled_in(std::string_view value, const Environment& facts) {
    std::string text;
    for (;;) {
        const auto [literal, rest, found] = cut(value, '<');
        text += literal;
        if (!found) return text;
        const auto [name, after, closed] = cut(rest, '>');
        if (!facts.contains(name)) return std::nullopt;
        text += variable(facts, name);
        value = after;
    }
}

}  // namespace

std::string old_variables(const Context& context) {
    const Environment facts = facts_of(context);
    std::string text;
    for (const OldVariable& old : variables_of(context.portable.spec.dialect)) {
        const auto value = filled_in(old.value, facts);
        if (value && (old.always || mentions(context.body, old.name)))
            text += formatted("export {}=\"{}\"\n", old.name, *value);
    }
    return text;
}

bool is_supplied(Dialect from, std::string_view name) {
    return std::ranges::count(variables_of(from), name, &OldVariable::name) > 0;
}

}  // namespace berth::translation
