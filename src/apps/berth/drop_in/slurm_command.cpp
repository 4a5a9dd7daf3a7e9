#include "apps/berth/drop_in/slurm_command.h"

#include <array>

#include "apps/berth/console.h"
#include "apps/berth/steps.h"
#include "base/format.h"
#include "client/views/json.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/queue.h"
#include "os/environment.h"

namespace berth::cli {
namespace {

// src/CMakeLists.txt makes a link for each, so that a real one further along PATH, which would
// speak to another cluster, is not run in its place.
constexpr auto kMissingCommands = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"scrontab", "have cron run sbatch, or have the job queue itself again with --begin"},
    {"scrun", "name an image with: srun --container"},
    {"sdiag", "'berth doctor' checks the cluster, and 'berth web' serves its metrics"},
    {"sgather", "copy the files with: srun --ntasks-per-node=1 cp"},
    {"sh5util", "'berth show JOB' says what a job used"},
    {"sjobexitmod", "'sacct -o JobID,DerivedExitCode' shows a job's worst step"},
    {"sjstat", "use squeue and sinfo"},
    {"smap", "use 'berth top'"},
    {"strigger", "'berth events --follow' reports each event, and the site's hooks run programs"},
    {"sview", "use 'berth top' or 'berth web'"},
});

Refusal submit_refusal(std::string_view command, const Error& error) {
    Refusal refusal = slurm::refusal(command, error);
    refusal.exit_code = failure_code_for(error, refusal.exit_code);
    return refusal;
}

}  // namespace

int run_slurm_command(const DropIn& command, const Strings& arguments,
                      const std::function<int(const CommandLine&, BerthCluster&)>& body) {
    return command.run(arguments, [&](CommandLine line, BerthCluster& cluster) {
        line.settings = slurm::with_input_variables(line.settings, own_environment());
        const Settings& settings = line.settings;
        for (const char* name : {"clusters", "cluster"}) {
            if (settings.has_if_known(name) && !settings.has_if_known("allclusters"))
                slurm::check_clusters(cluster.site().site, settings.list(name));
        }
        return body(line, cluster);
    });
}

DropIn slurm_lister(const Grammar& grammar) {
    return {grammar, slurm::kVersionLine, slurm::queue_refusal};
}

int failure_code_for(const Error& error, int usual) {
    const auto chosen = to_number(own_variable("SLURM_EXIT_IMMEDIATE")).value_or(0);
    return error.code == Code::wrong_state && chosen > 0 ? static_cast<int>(chosen % 256)
                                                         : own_failure_code(usual);
}

DropIn slurm_submitter(const Grammar& grammar) {
    return {grammar, slurm::kVersionLine, submit_refusal, true};
}

bool wants_json(const Settings& settings) {
    const auto parser = settings.text("json");
    // These versions differ from the one that berth prints only in which keys they have.
    if (parser && !is_among(*parser, {"", "latest", "v0.0.41", "v0.0.42", "v0.0.43", "v0.0.44"})) {
        fail(Code::unsupported, formatted("berth cannot print the JSON of {}", in_quotes(*parser)),
             "use --json=v0.0.44, or plain --json");
    }
    return parser.has_value();
}

void print_json_list(const std::string& key, const Strings& items, const Viewpoint& from) {
    json::Writer writer = json::Writer::for_slurm(key, from);
    std::string text;
    for (const std::string& item : items) text += writer.add_item(item);
    print(text + writer.finish());
}

void refuse_missing_slurm_command(std::string_view program) {
    for (const auto& [name, instead] : kMissingCommands) {
        if (name == program)
            fail(Code::unsupported, formatted("berth has no {}", name), std::string(instead));
    }
}

}  // namespace berth::cli
