// berth forward.
#include <array>
#include <cerrno>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/steps.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/jobs.h"
#include "protocol/wire/tcp.h"
#include "steps/client/port_forward.h"

namespace berth::cli {
namespace {

constexpr std::array kForwardOptions{
    Option{"local", 'L', "PORT", "the port here (default: the same, or else a free one)"}, kNode,
    kHelp};

int parse_port(std::string_view text) {
    constexpr std::int64_t kHighestPort = 65535;
    return static_cast<int>(parse_number(text, 1, kHighestPort));
}

int forward_command(const CommandLine& line) {
    require_operands(line, 2, 2);
    const JobRef job = operations::parse_job(line.operands[0]);
    const int port = parse_port(line.operands[1]);
    const auto wanted = line.settings.read("local", parse_port);
    steps::JobConnection job_connection = enter_job(*local_cluster(Home::from_environment()), job);
    const std::size_t part = chosen_part(job_connection, line.settings);

    // On the job's own host, the same number is the server's, or soon will be.
    const bool is_here = job_connection.is_local(part);
    if (is_here && wanted == port)
        fail(Code::conflict, "the job is on this host, so that port is its own",
             "leave out --local");
    Fd listener = try_listen_on({kLoopback, wanted.value_or(is_here ? 0 : port)});
    if (!listener && wanted)
        fail(Code::system, formatted("cannot listen on port {}: {}", *wanted, errno_text(errno)),
             "choose another, or leave out --local");
    if (!listener) listener = listen_on({kLoopback, 0});

    print(formatted("http://{}/\n", own_address(listener).text()));
    remark(formatted("that leads to port {} of {}, until the job ends or you press Ctrl-C", port,
                     job_connection.view().job.attempt.allocation.at(part).node));
    steps::forward_port(job_connection, part, port, listener,
                        [](const Error& error) { print_diagnosis(error, "berth"); });

    if (!job_connection.ending())
        fail(Code::unreachable, "the connection to the job was lost",
             "see: berth show " + job.text());
    remark(formatted("job {} has ended", job.text()));
    return 0;
}

}  // namespace

const Command kForwardCommand{
    "forward",
    {.command = "berth forward",
     .operands = "JOB PORT",
     .summary = "Bring a port of a running job to this host's loopback.\n"
                "Prints the address, and goes on until the job ends. Only you can connect.",
     .options = kForwardOptions,
     .examples = "berth forward 12 8888\nberth forward 12 6006 --local 16006"},
    forward_command};

}  // namespace berth::cli
