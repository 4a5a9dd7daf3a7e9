// berth change and move.
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/change.h"
#include "client/operations/jobs.h"
#include "client/views/findings.h"
#include "client/views/json.h"
#include "dialects/native/native.h"

namespace berth::cli {
namespace {

constexpr std::array kMoveOptions{
    Option{"outright", 0, "", "leave its own queue, though it could be a guest"}, kJson, kHelp};

int report_change(const CommandLine& line, const Findings& findings, const std::string& news) {
    if (line.settings.has("json")) {
        print(json::findings(findings));
    } else {
        print_error(views::render_findings(findings, "berth", {}));
        print(printable(news) + "\n");
    }
    return 0;
}

int change_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    if (line.settings.last_of({"time", "gpus", "cpus", "mem", "nodes", "gpu-share", "tmp",
                               "license", "resource", "account", "qos", "nice"}) == nullptr)
        fail(Code::usage, "berth change needs something to change",
             "for example: berth change 12 --time 2h");
    const JobRef job = operations::parse_job(line.operands[0]);

    const Findings findings =
        operations::change(*local_cluster(Home::from_environment()), job, line.settings);
    return report_change(line, findings, formatted("changed job {}", job.text()));
}

std::string describe_move(const JobRef& job, const operations::Move& move) {
    if (!move.as_guest) return formatted("moved job {} to queue {}", job.text(), move.queue);
    return formatted(
        "job {} may now run as a guest of queue {}, and is {} if it must give way there",
        job.text(), move.queue, move.may_requeue ? "requeued" : "cancelled");
}

int move_command(const CommandLine& line) {
    require_operands(line, 1, 2);
    const JobRef job = operations::parse_job(line.operands[0]);
    operations::Destination destination{.outright = line.settings.has("outright")};
    if (line.operands.size() > 1) destination.queue = line.operands[1];

    const operations::Move move =
        operations::move_job(*local_cluster(Home::from_environment()), job, destination);
    return report_change(line, move.findings, describe_move(job, move));
}

}  // namespace

const Command kChangeCommand{
    "change",
    {.command = "berth change",
     .operands = "JOB",
     .summary = "Change what a waiting job asks for.\nIt keeps the age that it has gained.",
     .options = native::change_options(),
     .shared_options = kPlainOptions,
     .examples =
         "berth change 12 --time 2h\nberth change 12 --gpus 1\nberth change 12 --nice=-10000"},
    change_command};

const Command kMoveCommand{
    "move",
    {.command = "berth move",
     .operands = "JOB [QUEUE]",
     .summary = "Move a waiting job to another queue.\nWithout QUEUE, it is one in which the job "
                "would start now. Where that takes guests,\nthe job is one: it stays in its own "
                "queue too, and is requeued if it must give way.",
     .options = kMoveOptions,
     .examples = "berth move 12\nberth move 12 short"},
    move_command};

}  // namespace berth::cli
