// berth forward.
#include <algorithm>
#include <array>
#include <cerrno>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/running_job.h"
#include "apps/berth/steps.h"
#include "base/format.h"
#include "client/operations/jobs.h"
#include "client/ssh/server.h"
#include "client/views/wording.h"
#include "os/files.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"
#include "steps/client/port_forward.h"
#include "steps/client/ssh_port_route.h"

namespace berth::cli {
namespace {

constexpr std::array kForwardOptions{
    Option{"local", 'L', "PORT", "the port here (default: the same, or else a free one)"}, kNode,
    recent(kOnSite), kHelp};

// A job that is ending still counts as running for a moment, so one failure to reach it means
// little.
constexpr int kTriesAtFirst = 4;
// Long enough for a job on Slurm to end, which may take 30 s.
constexpr int kTriesBeforeComplaint = 14;
constexpr Millis kFirstRoutePause{100};
constexpr Millis kLongestRoutePause{5000};

int parse_port(std::string_view text) {
    constexpr std::int64_t kHighestPort = 65535;
    return static_cast<int>(parse_number(text, 1, kHighestPort));
}

// Keeps one local port leading to the job's port, through all of the job's runs.
class Forwarder {
public:
    Forwarder(Cluster& cluster, JobRef job, int port, const Settings& settings)
        : cluster_(cluster),
          slurm_(as_slurm(cluster, "forward")),
          job_(std::move(job)),
          port_(port),
          settings_(settings) {}

    int run() {
        const JobView first = require_own_unfinished(cluster_, job_);
        job_ = first.job.ref();
        listen(first);
        print(formatted("http://{}/\n", own_address(listener_).text()));

        for (;; pause_after_failure()) {
            try {
                const JobView view = await_running(cluster_, job_, [this] { turn_callers_away(); });
                if (view.job.finished()) return conclude(view);
                serve(view);
            } catch (const Failure& failure) {
                note_failure(failure.error());
            }
        }
    }

private:
    bool is_on_this_host(const std::string& node) const {
        return slurm_ == nullptr && exists(Home::from_environment().spool(node));
    }

    // A login node of Slurm's may be one of its compute nodes, under another name.
    bool may_run_on_this_host() const {
        if (slurm_ != nullptr) return !slurm_->shell().is_remote();
        return std::ranges::any_of(cluster_.describe().nodes, [&](const NodeView& view) {
            return !view.queues.empty() && is_on_this_host(view.node.name);
        });
    }

    // Where the job may run, the same number is its server's, or will be after a restart.
    void listen(const JobView& view) {
        const auto wanted = settings_.read("local", parse_port);
        const Allocation& allocation = view.job.attempt.allocation;
        const bool is_here = view.job.on_node() && !allocation.empty() &&
                             is_on_this_host(allocation.at(part_chosen_in(view, settings_)).node);
        if (is_here && wanted == port_)
            fail(Code::conflict, "the job is on this host, so that port is its own",
                 "leave out --local");

        listener_ = try_listen_on({kLoopback, wanted.value_or(may_run_on_this_host() ? 0 : port_)});
        if (!listener_ && wanted)
            fail(Code::system,
                 formatted("cannot listen on port {}: {}", *wanted, errno_text(errno)),
                 "choose another, or leave out --local");
        if (!listener_) listener_ = listen_on({kLoopback, 0});
    }

    void turn_callers_away() const {
        while (accept_from(listener_)) {
        }
    }

    std::unique_ptr<steps::PortRoute> open_route(std::size_t part, const std::string& node) const {
        if (slurm_ == nullptr) {
            return steps::route_through_job(enter_job(dynamic_cast<BerthCluster&>(cluster_), job_),
                                            part, port_);
        }
        return steps::route_through_ssh({.ssh = ssh_into(cluster_, job_, settings_),
                                         .command_prefix = std::string(ssh::kOnHostPrefix),
                                         .node = node,
                                         .port = port_});
    }

    // Returns when this run of the job has ended, or the connection to it is lost.
    void serve(const JobView& view) {
        const std::size_t part = part_chosen_in(view, settings_);
        const std::string node = view.job.attempt.allocation.at(part).node;
        const auto route = open_route(part, node);

        if (!served_restarts_) {
            remark(formatted("that leads to port {} of {}, until the job ends or you press Ctrl-C",
                             port_, node));
        } else {
            const bool has_restarted = *served_restarts_ != view.job.restarts;
            print_error(formatted(
                "berth: job {} {}; the same address leads to port {} of {}\n", job_.text(),
                has_restarted ? "has restarted" : "is in reach again", port_, printable(node)));
        }
        served_restarts_ = view.job.restarts;
        failures_ = 0;

        steps::forward_port(*route, listener_,
                            [](const Error& error) { print_diagnosis(error, "berth"); });
    }

    // Once the port has worked, trouble is taken to be passing, such as a laptop's lost network.
    void note_failure(const Error& error) {
        if (error.code == Code::unknown_host || error.code == Code::no_such_job) fail(error);

        ++failures_;
        if (!served_restarts_ && failures_ == kTriesAtFirst) fail(error);
        if (failures_ == kTriesBeforeComplaint)
            print_error(formatted("berth: {}; trying again\n", printable(error.message)));
    }

    void pause_after_failure() const {
        constexpr int kMostDoublings = 10;
        const Deadline deadline(std::min(
            kLongestRoutePause, kFirstRoutePause * (1 << std::min(failures_, kMostDoublings))));
        for (steps::Poller poller; !deadline.passed(); poller.wait()) {
            poller.when_readable(listener_.get(), [this] { turn_callers_away(); });
            poller.wake_by(deadline);
        }
    }

    // A server usually ends by being cancelled, or at its time limit.
    int conclude(const JobView& view) const {
        print_error(formatted("berth: job {} {}\n", job_.text(), printable(describe_ending(view))));
        const bool has_crashed = has_failed(view.job) && view.job.state != JobState::timed_out;
        const bool has_run = view.job.attempt.started || view.job.run_number() > 1;
        return has_crashed || !has_run ? 1 : 0;
    }

    Cluster& cluster_;
    remote::ForeignCluster* slurm_;
    JobRef job_;
    int port_;
    const Settings& settings_;
    Fd listener_;
    std::optional<int> served_restarts_;  // the job's count of restarts, when it was last reached
    int failures_ = 0;                    // in a row
};

int forward_command(const CommandLine& line) {
    require_operands(line, 2, 2);
    const int port = parse_port(line.operands[1]);
    const auto cluster = open_cluster(line.settings);
    as_slurm(*cluster, "forward");
    return Forwarder(*cluster, operations::resolve_job(*cluster, line.operands[0]), port,
                     line.settings)
        .run();
}

}  // namespace

const Command kForwardCommand{
    "forward",
    {.command = "berth forward",
     .operands = "JOB PORT",
     .summary = "Bring a port of a job to this host's loopback.\n"
                "JOB is an id, or the name of a job of yours. Prints the address, waits for the\n"
                "job to start, and follows it across restarts until it ends. Only you can connect.",
     .options = kForwardOptions,
     .examples = "berth forward 12 8888\nberth forward notebook 8888\n"
                 "berth forward 12 6006 --local 16006"},
    forward_command};

}  // namespace berth::cli
