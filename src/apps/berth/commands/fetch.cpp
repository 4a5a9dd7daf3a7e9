// berth fetch.
#include <array>
#include <limits>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/operations/fetch.h"
#include "client/operations/jobs.h"

namespace berth::cli {
namespace {

constexpr std::array kFetchOptions{
    Option{"to", 0, "FOLDER", "where to put them (default: where the job was submitted from)"},
    Option{"site", 0, "NAME", "the job's site (default: the one that it was sent to)"}, kHelp};

int fetch_command(const CommandLine& line) {
    require_operands(line, 1, std::numeric_limits<std::size_t>::max());
    const JobRef job = operations::parse_job(line.operands.front());
    const Strings paths(line.operands.begin() + 1, line.operands.end());

    const operations::Fetched fetched = operations::fetch(job, paths, line.settings);
    print(formatted("fetched {} of job {} into {}{}\n",
                    fetched.only_logs ? "the logs" : "the files", job.text(),
                    printable(fetched.folder),
                    fetched.job_has_finished ? "" : "; it has not finished"));
    return 0;
}

}  // namespace

const Command kFetchCommand{
    "fetch",
    {.command = "berth fetch",
     .operands = "JOB [PATH...]",
     .summary = "Bring a job's folder and logs back from a site behind ssh.\nNothing is deleted, "
                "and a file that is replaced is kept with ~ after its name.",
     .options = kFetchOptions,
     .examples = "berth fetch 12\nberth fetch 12 checkpoints/last.pt --to results"},
    fetch_command};

}  // namespace berth::cli
