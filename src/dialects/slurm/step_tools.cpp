// The options and the wording of sattach and sbcast.
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "base/suggest.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

constexpr auto kSattachOptions = std::to_array<Option>({
    {"error-filter", 0, "TASK", "show only this task's stderr"},
    {"help", 'h', "", "show this help"},
    {"input-filter", 0, "TASK", "send input only to this task"},
    {"label", 'l', "", "start each line of output with its task's number"},
    {"layout", 0, "", "only print which tasks are on which nodes"},
    {"output-filter", 0, "TASK", "show only this task's stdout"},
    {"pty", 0, "", "pass every key to the first task, which srun --pty has started"},
    {"quiet", 'Q', "", "print no messages of its own, as is the default"},
    {"usage", 'u', "", "show this help"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    ignored("verbose", "", 'v'),
});

constexpr auto kSbcastOptions = std::to_array<Option>({
    {"exclude", 0, "FOLDERS", "with --send-libs, leave out the libraries in these; or NONE"},
    {"force", 'f', "", "replace DEST if it is there"},
    {"help", 'h', "", "show this help"},
    {"jobid", 'j', "JOB[.STEP]", "copy to the nodes of this job of yours, or of its step"},
    {"nodelist", 'w', "HOSTS", "copy only to these of the job's nodes"},
    {"preserve", 'p', "", "keep the file's times"},
    {"send-libs", 0, "[yes|no]", "also copy the program's libraries, to DEST_libs"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    alias("usage", "help"),
    alias("fanout", "treewidth"),
    ignored("compress", "[X]", 'C'),
    ignored("size", "X", 's'),
    ignored("timeout", "X", 't'),
    ignored("treewidth", "X", 'F'),
    ignored("verbose", "", 'v'),
    refused("no-allocation", "", "copy to a job's nodes, with --jobid", 'Z'),
});

}  // namespace

const Grammar kSattach{
    .command = "sattach",
    .operands = "JOB.STEP",
    .summary = "Show the output of a running step, and pass input to it.",
    .options = kSattachOptions,
    .examples = "sattach 12.0\nsattach --label --output-filter 3 12.0",
};

const Grammar kSbcast{
    .command = "sbcast",
    .operands = "SOURCE DEST",
    .summary = "Copy a file to each node of a running job.",
    .options = kSbcastOptions,
    .examples = "sbcast solver $TMPDIR/solver\nsbcast --force --jobid 12 input.dat /tmp/input.dat",
};

bool parse_yes_or_no(std::string_view text) {
    const std::string word = lower(text.empty() ? "yes" : text);
    require_one_of(word, {"yes", "y", "1", "no", "n", "0"}, "yes or no");
    return word.starts_with('y') || word == "1";
}

Settings with_sbcast_variables(const Settings& command_line, const Environment& environment) {
    Settings settings(kSbcast);
    for (const auto& [name, option] : {std::pair("SBCAST_EXCLUDE", "exclude"),
                                       {"SBCAST_FORCE", "force"},
                                       {"SBCAST_PRESERVE", "preserve"},
                                       {"SBCAST_SEND_LIBS", "send-libs"}}) {
        if (environment.contains(name)) settings.add(option, variable(environment, name));
    }
    settings.override_with(command_line);
    return settings;
}

std::string describe_layout(const Grant& grant, const Allocation& allocation) {
    Strings hosts;
    std::size_t tasks = 0;
    std::string lines;
    for (const StepShare& share : grant.nodes) {
        const std::string& host = allocation.at(share.part).node;
        lines += formatted("\tNode {} ({}), {} task(s): ", hosts.size(), host, share.ranks.size());
        for (const int rank : share.ranks) lines += formatted("{} ", rank);
        lines += "\n";

        hosts.push_back(host);
        tasks += share.ranks.size();
    }
    return formatted("Job step layout:\n\t{} tasks, {} nodes ({})\n\n{}", tasks, hosts.size(),
                     compress_hosts(hosts), lines);
}

}  // namespace berth::slurm
